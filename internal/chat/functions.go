package chat

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ardanlabs/jinja"
)

// function is a function, filter or method of a template. The value before a filter or method is its first argument.
type function func(call) (jinja.Value, error)

type call struct {
	positional []jinja.Value
	named      map[string]jinja.Value
}

func (f function) value(name string) jinja.Value {
	return jinja.NewCallable(name, func(positional []jinja.Value, named map[string]jinja.Value) (jinja.Value, error) {
		return f(call{positional, named})
	})
}

func (c call) at(position int) jinja.Value { return c.get(position, "") }

func (c call) get(position int, name string) jinja.Value {
	if position < len(c.positional) {
		return c.positional[position]
	}
	return c.named[name]
}

func isGiven(v jinja.Value) bool { return !v.IsUndefined() && !v.IsNone() }

// text is Python's str.
func text(v jinja.Value) string {
	switch {
	case v.IsString():
		return v.AsString()
	case v.IsUndefined():
		return ""
	}
	return v.String()
}

func number(v jinja.Value) float64 {
	switch {
	case v.IsInt():
		return float64(v.AsInt())
	case v.IsFloat() && !math.IsNaN(v.AsFloat()):
		return v.AsFloat()
	case v.IsBool() && v.AsBool():
		return 1
	}
	return 0
}

// members yields a dict's keys and values, or a list's items with empty keys.
func members(v jinja.Value) iter.Seq2[string, jinja.Value] {
	return func(yield func(string, jinja.Value) bool) {
		for i := 0; v.IsList() && i < v.AsList().Len() && yield("", v.AsList().Get(i)); {
			i++
		}
		for i := 0; v.IsDict() && i < v.AsDict().Len() && yield(v.AsDict().Keys[i], v.AsDict().Data[v.AsDict().Keys[i]]); {
			i++
		}
	}
}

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
