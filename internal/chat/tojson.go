package chat

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/ardanlabs/jinja"
)

// jsonWriter writes what Python's json.dumps does: keys keep their order, and HTML is not escaped.
type jsonWriter struct {
	out                         strings.Builder
	itemSeparator, keySeparator string
	indent                      string
	multiline                   bool
	asciiOnly, sortKeys         bool
}

func toJSON(c call) (jinja.Value, error) {
	w := jsonWriter{
		itemSeparator: ", ",
		keySeparator:  ": ",
		asciiOnly:     c.get(1, "ensure_ascii").IsTruthy(),
		sortKeys:      c.get(4, "sort_keys").IsTruthy(),
	}
	if width := c.get(2, "indent"); isGiven(width) {
		w.multiline, w.indent, w.itemSeparator = true, padding(width), ","
	}
	if separators := c.get(3, "separators"); separators.IsList() && separators.AsList().Len() == 2 {
		w.itemSeparator, w.keySeparator = text(separators.AsList().Get(0)), text(separators.AsList().Get(1))
	}
	err := w.write(c.at(0), 0)
	return jinja.NewString(w.out.String()), err
}

func (w *jsonWriter) write(v jinja.Value, depth int) error {
	switch {
	case v.IsNone():
		w.out.WriteString("null")
	case v.IsBool():
		w.out.WriteString(strconv.FormatBool(v.AsBool()))
	case v.IsFloat() && !strings.ContainsAny(v.String(), ".eIN"):
		w.out.WriteString(v.String() + ".0")
	case v.IsNumber():
		w.out.WriteString(v.String())
	case v.IsString():
		w.writeString(v.AsString())
	case v.IsList():
		return w.writeMembers(v, "[", "]", depth)
	case v.IsDict() && w.sortKeys:
		sorted := jinja.NewDict()
		*sorted.AsDict() = jinja.Dict{Keys: slices.Sorted(maps.Keys(v.AsDict().Data)), Data: v.AsDict().Data}
		return w.writeMembers(sorted, "{", "}", depth)
	case v.IsDict():
		return w.writeMembers(v, "{", "}", depth)
	default:
		return fmt.Errorf("tojson cannot write %s", v)
	}
	return nil
}

func (w *jsonWriter) writeMembers(v jinja.Value, opening, closing string, depth int) error {
	w.out.WriteString(opening)
	separator := ""
	for key, item := range members(v) {
		w.out.WriteString(separator)
		w.breakLine(depth + 1)
		if v.IsDict() {
			w.writeString(key)
			w.out.WriteString(w.keySeparator)
		}
		if err := checkSize(float64(w.out.Len())); err != nil {
			return err
		}
		if err := w.write(item, depth+1); err != nil {
			return err
		}
		separator = w.itemSeparator
	}
	if v.IsTruthy() {
		w.breakLine(depth)
	}
	w.out.WriteString(closing)
	return nil
}

func (w *jsonWriter) breakLine(depth int) {
	if w.multiline {
		w.out.WriteString("\n" + strings.Repeat(w.indent, depth))
	}
}

func (w *jsonWriter) writeString(s string) {
	const special, escapes = "\"\\\b\f\n\r\t", `"\bfnrt`
	w.out.WriteByte('"')
	for _, r := range s {
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			w.out.WriteString(`\` + escapes[i:i+1])
		case r < ' ' || w.asciiOnly && r > '~':
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&w.out, `\u%04x`, unit)
			}
		default:
			w.out.WriteRune(r)
		}
	}
	w.out.WriteByte('"')
}
