package chat

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ardanlabs/jinja"
)

// isSpace is Python's, which adds four ASCII separators to Unicode's.
func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

func strip(left, right bool) function {
	return func(c call) (jinja.Value, error) {
		s, stripped := text(c.at(0)), isSpace
		if characters := c.get(1, "chars"); isGiven(characters) {
			set := map[rune]bool{}
			for _, r := range text(characters) {
				set[r] = true
			}
			stripped = func(r rune) bool { return set[r] }
		}
		if left {
			s = strings.TrimLeftFunc(s, stripped)
		}
		if right {
			s = strings.TrimRightFunc(s, stripped)
		}
		return jinja.NewString(s), nil
	}
}

func (b *budget) numbers(c call) (jinja.Value, error) {
	start, stop, step := 0.0, number(c.at(0)), 1.0
	if len(c.positional) > 1 {
		start, stop = stop, number(c.at(1))
	}
	if len(c.positional) > 2 {
		step = number(c.at(2))
	}
	count := max(math.Ceil((stop-start)/step), 0)
	if step == 0 || math.IsNaN(count) || count > maxRange {
		return jinja.Undefined(), fmt.Errorf("a range is over the limit of %d numbers", maxRange)
	}
	list := make([]jinja.Value, int(count))
	for i := range list {
		list[i] = jinja.NewInt(int64(start) + int64(i)*int64(step))
	}
	return jinja.NewList(list), b.spend(len(list))
}

func (b *budget) times(c call) (jinja.Value, error) {
	v, factor := c.at(0), c.at(1)
	if factor.IsString() || factor.IsList() {
		v, factor = factor, v
	}
	if v.IsInt() && factor.IsInt() {
		return jinja.NewInt(v.AsInt() * factor.AsInt()), nil
	}
	if !v.IsString() && !v.IsList() {
		return jinja.NewFloat(number(v) * number(factor)), nil
	}
	_, size, err := measure(v, 0)
	if err != nil || size == 0 {
		return v, err
	}
	count := max(number(factor), 0)
	if err := checkSize(float64(size) * count); err != nil {
		return v, err
	}
	if v.IsString() {
		return jinja.NewString(strings.Repeat(v.AsString(), int(count))), b.spend(size * int(count))
	}
	return jinja.NewList(slices.Repeat(v.AsList().Items, int(count))), b.spend(size * int(count))
}

// slice is Python's value[start:stop:step]. The library's would visit every index up to a bound, however large.
func slice(c call) (jinja.Value, error) {
	switch v := c.at(0); {
	case isGiven(c.at(3)) && int(number(c.at(3))) == 0:
		return v, errors.New("a slice's step is zero")
	case v.IsString():
		return jinja.NewString(string(sliceOf([]rune(v.AsString()), c))), nil
	case v.IsList():
		return jinja.NewList(sliceOf(v.AsList().Items, c)), nil
	}
	return jinja.Undefined(), nil
}

func sliceOf[T rune | jinja.Value](items []T, c call) (out []T) {
	length := float64(len(items))
	start, stop, step := 0.0, length, 1.0
	if isGiven(c.at(3)) {
		step = number(c.at(3))
	}
	if step < 0 {
		start, stop = length-1, -1
	}
	low, high := min(start, stop), max(start, stop)
	bound := func(given jinja.Value, otherwise float64) float64 {
		switch {
		case !isGiven(given):
			return otherwise
		case number(given) < 0:
			return max(number(given)+length, low)
		}
		return min(number(given), high)
	}
	for at, end := bound(c.at(1), start), bound(c.at(2), stop); (end-at)*step > 0; at += step {
		out = append(out, items[int(at)])
	}
	return out
}

func replace(c call) (jinja.Value, error) {
	s, old, replacement := text(c.at(0)), text(c.at(1)), text(c.at(2))
	count := float64(strings.Count(s, old))
	if limit := c.get(3, "count"); isGiven(limit) && number(limit) >= 0 {
		count = min(count, number(limit))
	}
	if err := checkSize(count * float64(len(replacement))); err != nil {
		return jinja.Undefined(), err
	}
	return jinja.NewString(strings.Replace(s, old, replacement, int(count))), nil
}

func joinFilter(c call) (jinja.Value, error) {
	return join(c.at(0), text(c.get(1, "d")), c.get(2, "attribute"))
}

func joinMethod(c call) (jinja.Value, error) { return join(c.at(1), text(c.at(0)), jinja.Undefined()) }

func join(items jinja.Value, separator string, attribute jinja.Value) (jinja.Value, error) {
	if items.IsString() {
		return jinja.Undefined(), errors.New("joining the characters of a string is not supported")
	}
	var parts []string
	for key, item := range members(items) {
		switch {
		case items.IsDict():
			item = jinja.NewString(key)
		case isGiven(attribute) && item.IsDict():
			item = item.AsDict().Data[text(attribute)]
		}
		parts = append(parts, text(item))
	}
	if err := checkSize(float64(len(parts)) * float64(len(separator))); err != nil {
		return jinja.Undefined(), err
	}
	return jinja.NewString(strings.Join(parts, separator)), nil
}

// padding reads an indent that is a string or a number of spaces.
func padding(width jinja.Value) string {
	if width.IsString() {
		return width.AsString()
	}
	return strings.Repeat(" ", int(min(max(number(width), 0), maxValueBytes+1)))
}

func indent(c call) (jinja.Value, error) {
	s, pad := text(c.at(0)), "    "
	if width := c.get(1, "width"); isGiven(width) {
		pad = padding(width)
	}
	if err := checkSize(float64(strings.Count(s, "\n")+1) * float64(len(pad))); err != nil {
		return jinja.Undefined(), err
	}
	var out strings.Builder
	if c.get(2, "first").IsTruthy() {
		out.WriteString(pad)
	}
	separator := ""
	for line := range strings.SplitSeq(s, "\n") {
		out.WriteString(separator)
		if separator != "" && (line != "" || c.get(3, "blank").IsTruthy()) {
			out.WriteString(pad)
		}
		out.WriteString(line)
		separator = "\n"
	}
	return jinja.NewString(out.String()), nil
}

var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'B': "January", 'b': "Jan", 'd': "02", 'A': "Monday", 'a': "Mon", 'j': "002",
	'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", '%': "%",
}

// strftimeNow formats each directive alone: in one Go layout, digits and words of the plain text would change too.
func strftimeNow(c call) (jinja.Value, error) {
	now := time.Now()
	var out strings.Builder
	for format := text(c.at(0)); format != ""; {
		plain, directive, _ := strings.Cut(format, "%")
		out.WriteString(plain)
		directive, unpadded := strings.CutPrefix(directive, "-")
		if directive == "" {
			break
		}
		layout, ok := timeLayouts[directive[0]]
		if !ok {
			return jinja.Undefined(), fmt.Errorf("strftime_now does not support %%%.1s", directive)
		}
		field := now.Format(layout)
		for unpadded && len(field) > 1 && field[0] == '0' {
			field = field[1:]
		}
		out.WriteString(field)
		format = directive[1:]
	}
	return jinja.NewString(out.String()), nil
}
