package jinja

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/infer/infer/internal/jsontree"
)

// text is Python's str.
func (r *run) text(v value) string {
	switch v := plain(v).(type) {
	case str:
		return string(v)
	case undefined:
		return ""
	}
	return r.repr(v)
}

func (r *run) repr(v value) string {
	defer r.descend()()
	var parts []string
	switch v := v.(type) {
	case undefined:
		return "Undefined"
	case none:
		return "None"
	case boolean:
		return map[boolean]string{false: "False", true: "True"}[v]
	case integer, hugeInteger:
		return fmt.Sprint(v)
	case float:
		return floatText(float64(v))
	case str:
		r.reserve(float64(len(v)))
		return quote(string(v))
	case *dict:
		r.reserveItems(len(v.keys))
		for _, key := range v.keys {
			parts = append(parts, r.repr(key)+": "+r.repr(v.values[key]))
		}
		return "{" + string(r.joined(", ", parts...)) + "}"
	case *list:
		return r.listText(v)
	}
	unsupported("printing " + v.typeName())
	return ""
}

func (r *run) listText(l *list) string {
	r.reserveItems(len(l.items))
	parts := make([]string, len(l.items))
	for i, item := range l.items {
		parts[i] = r.repr(item)
	}
	inner := string(r.joined(", ", parts...))
	switch {
	case l.kind > tuple:
		unsupported("printing " + l.typeName())
	case l.kind == tuple && len(parts) == 1:
		return "(" + inner + ",)"
	case l.kind == tuple:
		return "(" + inner + ")"
	}
	return "[" + inner + "]"
}

func floatText(x float64) string {
	size := math.Abs(x)
	switch {
	case math.IsInf(x, 0) || math.IsNaN(x):
		unsupported("printing a float that is not finite")
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func quote(s string) string {
	mark := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		mark = '"'
	}
	var out strings.Builder
	for _, r := range s {
		switch i := strings.IndexRune("\n\r\t", r); {
		case r == mark || r == '\\':
			out.WriteString(`\` + string(r))
		case i >= 0:
			out.WriteString(`\` + "nrt"[i:i+1])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&out, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return string(mark) + out.String() + string(mark)
}

// fill replaces each match of a pattern, within the limit on a value's size.
func (r *run) fill(pattern *regexp.Regexp, format string, replace func(field string) string) value {
	size := len(format)
	return str(pattern.ReplaceAllStringFunc(format, func(field string) string {
		text := replace(field)
		size += len(text)
		r.spend(len(text) + itemBytes)
		if size > maxValueBytes {
			r.reserve(float64(size))
		}
		return text
	}))
}

var (
	percentField = regexp.MustCompile(`(?s)%.?`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)
)

func (r *run) percentFormat(format string, arguments value) value {
	c := &call{run: r, positional: []value{arguments}}
	several, isList := arguments.(*list)
	if isList && several.kind == tuple {
		c.positional = several.items
	}
	next := -1
	return r.fill(percentField, format, func(field string) string {
		if field == "%%" {
			return "%"
		}
		next++
		argument := c.required(next, "a field")
		if field != "%s" && (field != "%d" || !is[integer](argument)) {
			unsupported("the field " + field + " for " + argument.typeName())
		}
		return r.text(argument)
	})
}

func braceFormat(format string, c *call) value {
	next := -1
	return c.fill(braceField, format, func(field string) string {
		name := strings.Trim(field, "{}")
		index, err := strconv.Atoi(name)
		switch {
		case field == "{{" || field == "}}":
			return field[1:]
		case field == "{}":
			next++
			index = next
		case name == "" || strings.ContainsAny(name, ":!.["):
			unsupported("the field " + field)
		case err != nil:
			index = -1
		}
		return c.text(c.required(index, name))
	})
}

// jsonStyle is the arguments of Python's json.dumps.
type jsonStyle struct {
	*run
	itemSeparator, keySeparator, indent string
	multiline, asciiOnly, sortKeys      bool
}

func toJSON(v value, c *call) value {
	style := jsonStyle{run: c.run, itemSeparator: ", ", keySeparator: ": ", asciiOnly: c.flag(0, "ensure_ascii"), sortKeys: c.flag(3, "sort_keys")}
	width, separators := c.or(1, "indent", none{}), c.items(c.or(2, "separators", undefined("")))
	if !is[none](width) {
		style.multiline, style.indent, style.itemSeparator = true, c.padding(width), ","
	}
	if len(separators) == 2 {
		style.itemSeparator, style.keySeparator = mustBeText(separators[0]), mustBeText(separators[1])
	}
	return str(style.write(v, "\n"))
}

// padding is a text, or a number of spaces.
func (r *run) padding(width value) string {
	if is[str](width) {
		return mustBeText(width)
	}
	return mustBeText(r.operate(str(" "), "*", width))
}

func (s jsonStyle) write(v value, newLine string) string {
	defer s.descend()()
	s.spend(itemBytes)
	deeper := string(s.joined("", newLine, s.indent))
	var parts []string
	switch v := plain(v).(type) {
	case none:
		return "null"
	case boolean:
		return fmt.Sprint(v)
	case integer, hugeInteger, float:
		return s.repr(v)
	case str:
		s.reserve(float64(len(v)))
		return jsontree.Quote(string(v), s.asciiOnly)
	case *list:
		if v.kind != plainList && v.kind != tuple {
			fail("tojson takes no generator, range or view of a dict")
		}
		for _, item := range v.items {
			parts = append(parts, s.write(item, deeper))
		}
		return s.enclose("[", parts, "]", newLine, deeper)
	case *dict:
		keys := v.keys
		if s.sortKeys {
			keys = slices.SortedFunc(slices.Values(keys), s.order)
		}
		for _, key := range keys {
			name := s.write(key, deeper)
			if !is[str](key) {
				name = `"` + name + `"`
			}
			parts = append(parts, string(s.joined(s.keySeparator, name, s.write(v.values[key], deeper))))
		}
		return s.enclose("{", parts, "}", newLine, deeper)
	}
	fail("tojson cannot write %s", v.typeName())
	return ""
}

func (s jsonStyle) enclose(opening string, parts []string, closing, newLine, deeper string) string {
	if !s.multiline || len(parts) == 0 {
		newLine, deeper = "", ""
	}
	return opening + deeper + string(s.joined(s.itemSeparator+deeper, parts...)) + newLine + closing
}
