package grammar

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"sync"
)

const (
	maxDigits = 24
	// With more than exactDigits, a fraction that is within an exclusive bound could round to it.
	exactDigits = 15
	maxDivisor  = 999_999_999
)

// decimal is a number with no exponent and no needless zeros. The zero value is none.
type decimal struct {
	negative        bool
	whole, fraction string
}

func parseDecimal(text string) decimal {
	if strings.ContainsAny(text, "eE") {
		number, _ := strconv.ParseFloat(text, 64) // one out of range is infinite
		text = strconv.FormatFloat(min(max(number, -math.MaxFloat64), math.MaxFloat64), 'f', -1, 64)
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	fraction = strings.TrimRight(fraction, "0")
	return decimal{text[0] == '-' && whole+fraction != "0", whole, fraction}
}

func (d decimal) String() string {
	text := strings.TrimSuffix(d.whole+"."+d.fraction, ".")
	if d.negative {
		return "-" + text
	}
	return text
}

func (d decimal) isSet() bool { return d.whole != "" }

func (d decimal) compare(other decimal) int {
	order := cmp.Or(cmp.Compare(len(d.whole), len(other.whole)), cmp.Compare(d.whole, other.whole), cmp.Compare(d.fraction, other.fraction))
	return signedOrder(d.negative, other.negative, order)
}

// signedOrder compares two numbers, given how their magnitudes compare.
func signedOrder(negative, otherNegative bool, order int) int {
	if negative != otherNegative {
		order = 1
	}
	if negative {
		return -order
	}
	return order
}

// digit counts through the whole part and on into the fraction.
func (d decimal) digit(at int) byte {
	if at < len(d.whole) {
		return d.whole[at]
	} else if at < len(d.whole)+len(d.fraction) {
		return d.fraction[at-len(d.whole)]
	}
	return '0'
}

type bound struct {
	decimal
	exclusive bool
}

// numbers describes a set of them. Each is a multiple of divisor·10^-places, if there is a divisor.
type numbers struct {
	isWhole         bool
	bounds          [2]bound // the lower, and the upper
	divisor, places int
}

// sides has the sign of a number less each bound, where it keeps within it.
var sides = [2]int{1, -1}

func (n *numbers) tighten(side int, b bound) {
	order := 1
	if n.bounds[side].isSet() {
		order = b.compare(n.bounds[side].decimal) * sides[side]
	}
	if order > 0 || order == 0 && b.exclusive {
		n.bounds[side] = b
	}
}

// divideBy makes the divisor the least multiple of both itself and another.
func (n *numbers) divideBy(d decimal) {
	divisor, err := strconv.Atoi(d.whole + d.fraction)
	if err != nil || d.negative || divisor < 1 || divisor > maxDivisor {
		refuse("multipleOf must be positive, and have at most 9 digits after any leading zeros")
	}
	places := len(d.fraction)
	if n.divisor != 0 {
		places = min(places, n.places)
		one, other := coarsen(n.divisor, n.places-places), coarsen(divisor, len(d.fraction)-places)
		divisor = one / gcd(one, other) * other
	}
	if divisor > maxDivisor {
		refuse("the values of multipleOf for one number have no common multiple of at most 9 digits")
	}
	n.divisor, n.places = divisor, places
}

// coarsen gives what a number must be a multiple of, to be one of a divisor once so many zeros follow it.
func coarsen(divisor, zeros int) int {
	for ; zeros > 0 && gcd(divisor, 10) > 1; zeros-- {
		divisor /= gcd(divisor, 10)
	}
	return divisor
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

type numberPart uint8

const (
	beforeDigits numberPart = iota
	inWhole
	afterPoint
	inFraction
	afterE
	afterExponentSign
	inExponent
	atEnd
)

// numberState is what matters of a number so far.
type numberState struct {
	part              numberPart
	negative, nonzero bool
	digits, places    int
	// orders compare the digits so far with each bound's. In the whole part, that is as if the lengths were equal.
	orders [2]int
	// mayShrink and mayGrow say which signs an exponent may have.
	mayShrink, mayGrow bool
}

var anyNumber, anyInteger = sync.OnceValue(numbers{}.unlimited), sync.OnceValue(numbers{isWhole: true}.unlimited)

func (n numbers) unlimited() *Rule { return n.build(nil) }

func (n numbers) rule(b *budget) *Rule {
	switch n {
	case numbers{}:
		return anyNumber()
	case numbers{isWhole: true}:
		return anyInteger()
	}
	return n.build(b)
}

func (n numbers) build(b *budget) *Rule {
	a, states := exploreStates(b, numberState{}, n.expand)
	r := &Rule{kind: bytesRule, automaton: a}
	if n.divisor > 1 {
		r.multiples = newMultiples(b, n, a, states)
	} else {
		r.automaton = a.minimal()
	}
	return r.checked()
}

func (n numbers) expand(s numberState, add func(lo, hi rune, to numberState)) bool {
	if s.part >= afterE {
		return expandExponent(s, add)
	}
	if s == (numberState{}) {
		add('-', '-', numberState{negative: true})
	}
	most := maxDigits
	if s.part >= afterPoint && (n.bounds[0].exclusive || n.bounds[1].exclusive) {
		most = exactDigits
	}
	if s.part == inWhole && !n.isWhole {
		add('.', '.', n.pastWhole(s))
	}
	for digit := '0'; digit <= '9' && s.digits < most && (s.part != inWhole || s.nonzero); digit++ {
		if n.divisor == 0 || s.part <= inWhole || s.places < n.places || digit == '0' {
			add(digit, digit, n.afterDigit(s, byte(digit)))
		}
	}
	complete := (s.part == inWhole || s.part == inFraction) && n.accepts(s)
	exponent := n.afterE(s.negative)
	if complete && (exponent.mayShrink || exponent.mayGrow) {
		add('E', 'E', exponent)
		add('e', 'e', exponent)
	}
	return complete
}

// afterE follows a number that fits. An exponent may move it any way in which there is no bound to cross.
func (n numbers) afterE(negative bool) numberState {
	inner, outer := n.bounds[0], n.bounds[1]
	if negative {
		inner, outer = outer, inner
	}
	if n.isWhole || n.divisor != 0 {
		return numberState{}
	}
	reachesZero := !inner.isSet() || inner.String() == "0" || inner.negative != negative
	return numberState{part: afterE, mayShrink: reachesZero, mayGrow: !outer.isSet()}
}

func expandExponent(s numberState, add func(lo, hi rune, to numberState)) bool {
	if s.mayGrow {
		add('+', '+', numberState{part: afterExponentSign})
	}
	if s.mayShrink {
		add('-', '-', numberState{part: afterExponentSign})
	}
	if s.part != atEnd && (s.part != afterE || s.mayGrow) {
		add('0', '9', numberState{part: max(s.part+1, inExponent)})
	}
	return s.part >= inExponent
}

func (n numbers) afterDigit(s numberState, digit byte) numberState {
	for side, b := range n.bounds {
		if b.isSet() && s.part <= inWhole && s.digits >= len(b.whole) {
			s.orders[side] = 1
		} else if b.isSet() && s.orders[side] == 0 {
			s.orders[side] = cmp.Compare(digit, b.digit(s.digits))
		}
	}
	if s.part >= afterPoint {
		s.part, s.places = inFraction, min(s.places+1, n.places)
	}
	s.part, s.digits, s.nonzero = max(s.part, inWhole), s.digits+1, s.nonzero || digit != '0'
	return s
}

func (n numbers) pastWhole(s numberState) numberState {
	for side, b := range n.bounds {
		if s.digits < len(b.whole) {
			s.orders[side] = -1
		}
	}
	s.part = afterPoint
	return s
}

func (n numbers) accepts(s numberState) bool {
	if s.part == inWhole {
		s = n.pastWhole(s)
	}
	for side, b := range n.bounds {
		order := s.orders[side]
		if order == 0 && s.digits < len(b.whole)+len(b.fraction) {
			order = -1
		}
		within := signedOrder(s.negative, b.negative, order) * sides[side]
		if b.isSet() && (within < 0 || within == 0 && b.exclusive) {
			return false
		}
	}
	return s.nonzero || !s.negative
}
