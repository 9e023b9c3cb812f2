package jinja

import (
	"fmt"
	"slices"

	"github.com/infer/infer/internal/text/chat/authored"
	"github.com/infer/infer/internal/text/jsontree"
)

// jsonStyle is the arguments of Python's json.dumps.
type jsonStyle struct {
	*run
	itemSeparator, keySeparator, indent authored.Text
	multiline, asciiOnly, sortKeys      bool
}

func toJSON(v value, c *call) value {
	style := jsonStyle{
		run: c.run, itemSeparator: authored.Own(", "), keySeparator: authored.Own(": "),
		asciiOnly: c.flag(0, "ensure_ascii"), sortKeys: c.flag(3, "sort_keys"),
	}
	width, separators := c.or(1, "indent", none{}), c.items(c.or(2, "separators", undefined("")))
	if !is[none](width) {
		style.multiline, style.indent, style.itemSeparator = true, c.padding(width), authored.Own(",")
	}
	if len(separators) == 2 {
		style.itemSeparator, style.keySeparator = mustBeText(separators[0]), mustBeText(separators[1])
	}
	return str{style.write(v, authored.Own("\n"))}
}

// padding is a text, or a number of spaces.
func (r *run) padding(width value) authored.Text {
	if is[str](width) {
		return mustBeText(width)
	}
	return mustBeText(r.operate(literal(" "), "*", width))
}

func (s jsonStyle) write(v value, newLine authored.Text) authored.Text {
	defer s.descend()()
	s.spend(itemBytes)
	deeper := s.concat(newLine, s.indent)
	switch v := plain(v).(type) {
	case none:
		return authored.Own("null")
	case boolean:
		return authored.Own(fmt.Sprint(v))
	case integer, hugeInteger, float:
		return s.repr(v)
	case str:
		s.reserve(float64(v.Size()))
		return enclosed(`"`, v.Convert(s.escape), `"`)
	case *list:
		if v.kind != plainList && v.kind != tuple {
			fail("tojson takes no generator, range or view of a dict")
		}
		items := convertAll(v.items, func(item value) authored.Text { return s.write(item, deeper) })
		return enclosed("[", s.layOut(items, newLine, deeper), "]")
	case *dict:
		return enclosed("{", s.layOut(s.members(v, deeper), newLine, deeper), "}")
	}
	fail("tojson cannot write %s", v.typeName())
	return authored.Text{}
}

func (s jsonStyle) escape(text string) string {
	quoted := jsontree.Quote(text, s.asciiOnly)
	return quoted[1 : len(quoted)-1]
}

func (s jsonStyle) members(d *dict, newLine authored.Text) []authored.Text {
	keys := d.keys
	if s.sortKeys {
		keys = slices.SortedFunc(slices.Values(keys), s.order)
	}
	return convertAll(keys, func(key value) authored.Text {
		name := s.write(key, newLine)
		if !is[str](key) {
			name = enclosed(`"`, name, `"`)
		}
		return s.concat(name, s.keySeparator, s.write(d.get(key), newLine))
	})
}

func (s jsonStyle) layOut(parts []authored.Text, newLine, deeper authored.Text) authored.Text {
	if !s.multiline || len(parts) == 0 {
		return s.joined(s.itemSeparator, parts)
	}
	return authored.Concat(deeper, s.joined(authored.Concat(s.itemSeparator, deeper), parts), newLine)
}
