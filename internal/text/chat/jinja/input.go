package jinja

import (
	"github.com/infer/infer/internal/text/chat/authored"
	"github.com/infer/infer/internal/text/jsontree"
)

// Value is something to give a template. The zero value is None.
type Value struct{ inner value }

func (v Value) unwrap() value {
	if v.inner == nil {
		return none{}
	}
	return v.inner
}

// Field is a variable, or an entry of a dict.
type Field struct {
	Name  string
	Value Value
}

// Text is a string.
func Text(text authored.Text) Value { return Value{str{text}} }

// Flag is a boolean.
func Flag(on bool) Value { return Value{boolean(on)} }

// List is a list.
func List(items ...Value) Value {
	l := &list{}
	for _, item := range items {
		l.items = append(l.items, item.unwrap())
	}
	return Value{l}
}

// Dict is a dict, whose keys count as the template's.
func Dict(fields ...Field) Value {
	d := &dict{}
	for _, field := range fields {
		d.set(literal(field.Name), field.Value.unwrap())
	}
	return Value{d}
}

// JSON is a value whose strings, keys included, an author wrote.
func JSON(n *jsontree.Node, author authored.Author) Value { return Value{fromJSON(n, author)} }

func fromJSON(n *jsontree.Node, author authored.Author) value {
	switch n.Kind {
	case jsontree.Bool:
		return boolean(n.Text == "true")
	case jsontree.Number:
		return parseNumber(n.Text)
	case jsontree.String:
		return str{authored.By(author, n.Text)}
	case jsontree.Array:
		l := &list{}
		for _, item := range n.Items {
			l.items = append(l.items, fromJSON(item, author))
		}
		return l
	case jsontree.Object:
		d := &dict{}
		for i, key := range n.Keys {
			d.set(str{authored.By(author, key)}, fromJSON(n.Items[i], author))
		}
		return d
	}
	return none{}
}
