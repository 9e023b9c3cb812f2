package jinja

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/infer/infer/internal/text/chat/authored"
)

func (r *run) operate(a value, operator string, b value) value {
	r.spend(1)
	x, aIsNumber := asNumber(a)
	y, bIsNumber := asNumber(b)
	switch {
	case operator == "~":
		return str{r.concat(r.text(a), r.text(b))}
	case aIsNumber && bIsNumber:
		return calculate(x, operator, y, is[float](a) || is[float](b))
	case operator == "+":
		return r.added(a, b)
	case operator == "*" && bIsNumber:
		return r.repeated(a, max(mustBeInteger(b), 0))
	case operator == "*" && aIsNumber:
		return r.repeated(b, max(mustBeInteger(a), 0))
	case operator == "%" && is[str](a):
		return r.percentFormat(mustBeText(a), b)
	}
	fail("%s %s %s is not defined", a.typeName(), operator, b.typeName())
	return nil
}

// calculate works in floats, and refuses the integers that they cannot hold.
func calculate(x float64, operator string, y float64, isFloat bool) value {
	if y == 0 && strings.ContainsAny(operator, "/%") {
		fail("it divides by zero")
	}
	var result float64
	switch operator {
	case "+":
		result = x + y
	case "-":
		result = x - y
	case "*":
		result = x * y
	case "/":
		result, isFloat = x/y, true
	case "**":
		result, isFloat = math.Pow(x, y), isFloat || y < 0
	default:
		result = math.Mod(x, y)
		if result != 0 && (result < 0) != (y < 0) {
			result += y
		}
		if operator == "//" {
			result = math.Round((x - result) / y)
		}
	}
	if isFloat {
		return float(result)
	} else if max(math.Abs(x), math.Abs(y), math.Abs(result)) >= 1<<53 {
		return unsupported("arithmetic on integers of over 53 bits")
	}
	return integer(result)
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;")

func escaped(v value) authored.Text {
	if is[markup](v) {
		return mustBeText(v)
	}
	return mustBeText(v).Convert(escaper.Replace)
}

func (r *run) added(a, b value) value {
	first, _ := a.(*list)
	second, _ := b.(*list)
	switch {
	case is[str](a) && is[str](b):
		return str{r.concat(mustBeText(a), mustBeText(b))}
	case is[str](plain(a)) && is[str](plain(b)):
		return markup{r.concat(escaped(a), escaped(b))}
	case first != nil && second != nil && first.kind == second.kind && first.kind <= tuple:
		r.reserveItems(len(first.items) + len(second.items))
		return &list{slices.Concat(first.items, second.items), first.kind}
	}
	fail("%s cannot be added to %s", b.typeName(), a.typeName())
	return nil
}

func (r *run) concat(parts ...authored.Text) authored.Text { return r.joined(authored.Text{}, parts) }

func (r *run) joined(separator authored.Text, parts []authored.Text) authored.Text {
	size := float64(separator.Size()) * float64(len(parts)-1)
	for _, part := range parts {
		size += float64(part.Size())
	}
	r.reserve(size)
	return authored.Join(separator, parts)
}

func (r *run) repeated(v value, times int) value {
	l, isList := v.(*list)
	if isList {
		r.reserve(float64(len(l.items)) * float64(times) * itemBytes)
		return &list{slices.Repeat(l.items, times), l.kind}
	}
	text := mustBeText(v)
	r.reserve(float64(text.Size()) * float64(times))
	return keepingMark(v, text.Repeat(times))
}

// keepingMark is a text that was made from another.
func keepingMark(from value, text authored.Text) value {
	if is[markup](from) {
		return markup{text}
	}
	return str{text}
}

func (r *run) holds(a value, operator string, b value) bool {
	switch operator {
	case "==", "!=":
		return r.equal(a, b) == (operator == "==")
	case "in", "not in":
		return r.contains(b, a) == (operator == "in")
	}
	order := r.order(a, b)
	return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
}

func (r *run) contains(whole, part value) bool {
	switch whole := plain(whole).(type) {
	case str:
		r.spend(whole.Len() / itemBytes)
		return strings.Contains(whole.String(), mustBeString(part))
	case *dict:
		return whole.get(part) != nil
	}
	return slices.ContainsFunc(r.items(whole), func(item value) bool { return r.equal(item, part) })
}

func (r *run) equal(a, b value) bool {
	r.spend(itemBytes)
	switch a := plain(a).(type) {
	case undefined:
		return is[undefined](b)
	case str:
		r.spend(a.Len() / itemBytes)
	case float, boolean:
		x, _ := asNumber(a)
		y, isNumber := asNumber(b)
		return isNumber && x == y
	case integer:
		if !is[integer](b) {
			return (is[float](b) || is[boolean](b)) && r.equal(b, a)
		}
	case *list:
		defer r.descend()()
		other, isList := b.(*list)
		return isList && a.kind == other.kind && slices.EqualFunc(a.items, other.items, r.equal)
	case *dict:
		defer r.descend()()
		other, isDict := b.(*dict)
		differs := func(key value) bool { return other.get(key) == nil || !r.equal(a.get(key), other.get(key)) }
		return isDict && len(a.keys) == len(other.keys) && !slices.ContainsFunc(a.keys, differs)
	}
	return identity(a) == identity(b)
}

func (r *run) order(a, b value) int {
	r.spend(1)
	x, aIsNumber := asNumber(a)
	y, bIsNumber := asNumber(b)
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Compare(x, y)
	case is[str](plain(a)) && is[str](plain(b)):
		r.spend(mustBeText(a).Len() / itemBytes)
		return strings.Compare(mustBeString(a), mustBeString(b))
	case is[*list](a) && is[*list](b):
		defer r.descend()()
		return slices.CompareFunc(r.items(a), r.items(b), r.order)
	}
	fail("%s cannot be compared with %s", a.typeName(), b.typeName())
	return 0
}
