package jinja

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/infer/infer/internal/text/chat/authored"
)

// text is Python's str.
func (r *run) text(v value) authored.Text {
	switch v := plain(v).(type) {
	case str:
		return v.Text
	case undefined:
		return authored.Text{}
	}
	return r.repr(v)
}

func (r *run) repr(v value) authored.Text {
	defer r.descend()()
	switch v := v.(type) {
	case str:
		r.reserve(float64(v.Size()))
		return quote(v.Text)
	case *dict:
		r.reserveItems(len(v.keys))
		entry := func(key value) authored.Text {
			return authored.Concat(r.repr(key), authored.Own(": "), r.repr(v.get(key)))
		}
		return enclosed("{", r.joined(authored.Own(", "), convertAll(v.keys, entry)), "}")
	case *list:
		return r.listText(v)
	case undefined:
		return authored.Own("Undefined")
	case none:
		return authored.Own("None")
	case boolean:
		return authored.Own(map[boolean]string{false: "False", true: "True"}[v])
	case integer, hugeInteger:
		return authored.Own(fmt.Sprint(v))
	case float:
		return authored.Own(floatText(float64(v)))
	}
	unsupported("printing " + v.typeName())
	return authored.Text{}
}

func enclosed(opening string, inner authored.Text, closing string) authored.Text {
	return authored.Concat(authored.Own(opening), inner, authored.Own(closing))
}

func (r *run) listText(l *list) authored.Text {
	r.reserveItems(len(l.items))
	inner := r.joined(authored.Own(", "), convertAll(l.items, r.repr))
	switch {
	case l.kind > tuple:
		unsupported("printing " + l.typeName())
	case l.kind == tuple && len(l.items) == 1:
		return enclosed("(", inner, ",)")
	case l.kind == tuple:
		return enclosed("(", inner, ")")
	}
	return enclosed("[", inner, "]")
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

func quote(s authored.Text) authored.Text {
	mark := '\''
	if strings.Contains(s.String(), "'") && !strings.Contains(s.String(), `"`) {
		mark = '"'
	}
	inner := s.Convert(func(part string) string { return escapeWithin(mark, part) })
	return enclosed(string(mark), inner, string(mark))
}

func escapeWithin(mark rune, s string) string {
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
	return out.String()
}

// fill replaces each match of a pattern, within the limit on a value's size.
func (r *run) fill(pattern *regexp.Regexp, format authored.Text, replace func(field authored.Text) authored.Text) value {
	var filled authored.Builder
	size, done := format.Size(), 0
	r.spend(size)
	for {
		found := pattern.FindStringIndex(format.String()[done:])
		if found == nil {
			filled.Add(format.From(done))
			return str{filled.Text()}
		}
		start, end := done+found[0], done+found[1]
		text := replace(format.Slice(start, end))
		size += text.Size()
		r.spend(text.Size() + itemBytes)
		if size > maxValueBytes {
			r.reserve(float64(size))
		}
		filled.Add(format.Slice(done, start))
		filled.Add(text)
		done = end
	}
}

var (
	percentField = regexp.MustCompile(`(?s)%.?`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)
)

func (r *run) percentFormat(format authored.Text, arguments value) value {
	c := &call{run: r, positional: []value{arguments}}
	several, isList := arguments.(*list)
	if isList && several.kind == tuple {
		c.positional = several.items
	}
	next := -1
	return r.fill(percentField, format, func(match authored.Text) authored.Text {
		field := match.String()
		if field == "%%" {
			return match.From(1)
		}
		next++
		argument := c.required(next, "a field")
		if field != "%s" && (field != "%d" || !is[integer](argument)) {
			unsupported("the field " + field + " for " + argument.typeName())
		}
		return r.text(argument)
	})
}

func braceFormat(format authored.Text, c *call) value {
	next := -1
	return c.fill(braceField, format, func(match authored.Text) authored.Text {
		field := match.String()
		name := strings.Trim(field, "{}")
		index, err := strconv.Atoi(name)
		switch {
		case field == "{{" || field == "}}":
			return match.From(1)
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
