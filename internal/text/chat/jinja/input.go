package jinja

import (
	"github.com/infer/infer/internal/text/chat/authored"
	"github.com/infer/infer/internal/text/jsontree"
)

// Value is something to give a template.
type Value = value

// None is Python's.
var None Value = none{}

// Field is a variable, or an entry of a dict.
type Field struct {
	Name  string
	Value Value
}

// Text is a string.
func Text(text authored.Text) Value { return str{text} }

// Flag is a boolean.
func Flag(on bool) Value { return boolean(on) }

// List is a list.
func List(items ...Value) Value { return &list{items: items} }

// Dict is a dict, whose keys count as the template's.
func Dict(fields ...Field) Value {
	d := &dict{}
	for _, field := range fields {
		d.set(literal(field.Name), field.Value)
	}
	return d
}

// JSON is a value whose strings, keys included, an author wrote.
func JSON(n *jsontree.Node, author authored.Author) Value {
	switch n.Kind {
	case jsontree.Bool:
		return boolean(n.Text == "true")
	case jsontree.Number:
		return parseNumber(n.Text)
	case jsontree.String:
		return str{authored.By(author, n.Text)}
	case jsontree.Array:
		return &list{items: convertAll(n.Items, func(item *jsontree.Node) value { return JSON(item, author) })}
	case jsontree.Object:
		d := &dict{}
		for i, key := range n.Keys {
			d.set(str{authored.By(author, key)}, JSON(n.Items[i], author))
		}
		return d
	}
	return none{}
}
