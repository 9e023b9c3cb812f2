package jinja

import (
	"slices"
	"unicode/utf8"

	"github.com/infer/infer/internal/jsontree"
)

// value is one of Python's. Each type here can be a map's key.
type value interface{ typeName() string }

type (
	undefined   string // what was asked for
	none        struct{}
	boolean     bool
	integer     int64
	hugeInteger string // which can only be printed
	float       float64
	str         string
	// markup is a text that has been marked safe, so that adding another to it escapes the other.
	markup    string
	namespace struct{ dict }
	function  struct{ body func(*call) value }
	loop      struct {
		items []value
		index int
	}
)

type list struct {
	items []value
	kind  listKind
}

type listKind int

const (
	plainList listKind = iota
	tuple
	view      // of a dict, or a range
	generator // which is true even if it is empty
)

type dict struct {
	keys   []value
	values map[value]value
}

func (undefined) typeName() string   { return "undefined" }
func (none) typeName() string        { return "none" }
func (boolean) typeName() string     { return "a boolean" }
func (integer) typeName() string     { return "an integer" }
func (hugeInteger) typeName() string { return "an integer of over 64 bits" }
func (float) typeName() string       { return "a float" }
func (str) typeName() string         { return "a string" }
func (markup) typeName() string      { return "a string marked safe" }
func (*namespace) typeName() string  { return "a namespace" }
func (*function) typeName() string   { return "a function" }
func (*loop) typeName() string       { return "a loop" }
func (*dict) typeName() string       { return "a dict" }
func (l *list) typeName() string {
	return [...]string{"a list", "a tuple", "a view", "a generator"}[l.kind]
}

func is[T value](v value) bool {
	_, matches := v.(T)
	return matches
}

func unsupported(what string) value {
	fail("%s is not supported", what)
	return nil
}

func (d *dict) set(key, v value) {
	if is[*list](key) || is[*dict](key) {
		unsupported(key.typeName() + " as a key")
	}
	if d.values == nil {
		d.values = map[value]value{}
	}
	if d.values[plain(key)] == nil {
		d.keys = append(d.keys, plain(key))
	}
	d.values[plain(key)] = v
}

func (d *dict) pairs() []value {
	pairs := make([]value, len(d.keys))
	for i, key := range d.keys {
		pairs[i] = &list{[]value{key, d.values[key]}, tuple}
	}
	return pairs
}

// plain takes away any mark of safety.
func plain(v value) value {
	marked, isMarked := v.(markup)
	if isMarked {
		return str(marked)
	}
	return v
}

func fromJSON(n *jsontree.Node) value {
	switch n.Kind {
	case jsontree.Bool:
		return boolean(n.Text == "true")
	case jsontree.Number:
		return parseNumber(n.Text)
	case jsontree.String:
		return str(n.Text)
	case jsontree.Array:
		l := &list{}
		for _, item := range n.Items {
			l.items = append(l.items, fromJSON(item))
		}
		return l
	case jsontree.Object:
		d := &dict{}
		for i, key := range n.Keys {
			d.set(str(key), fromJSON(n.Items[i]))
		}
		return d
	}
	return none{}
}

func isTrue(v value) bool {
	switch v := plain(v).(type) {
	case undefined, none:
		return false
	case str:
		return v != ""
	case *list:
		return len(v.items) > 0 || v.kind == generator
	case *dict:
		return len(v.keys) > 0
	}
	number, isNumber := asNumber(v)
	return !isNumber || number != 0
}

func asInteger(v value) (n int64, isInteger bool) {
	switch v := v.(type) {
	case integer:
		return int64(v), true
	case boolean:
		return int64(slices.Index([]boolean{false, true}, v)), true
	}
	return 0, false
}

func asNumber(v value) (number float64, isNumber bool) {
	fraction, isFloat := v.(float)
	if isFloat {
		return float64(fraction), true
	}
	n, isInteger := asInteger(v)
	return float64(n), isInteger
}

func mustBeInteger(v value) int {
	n, isInteger := asInteger(v)
	if !isInteger {
		fail("%s is not an integer", v.typeName())
	}
	return int(n)
}

func mustBeText(v value) string {
	text, isText := plain(v).(str)
	if !isText {
		fail("%s is not a string", v.typeName())
	}
	return string(text)
}

// items are what a loop goes over. The caller does not change them.
func (r *run) items(v value) (items []value) {
	switch v := plain(v).(type) {
	case undefined:
	case *list:
		items = v.items
	case *dict:
		items = v.keys
	case str:
		r.reserveItems(utf8.RuneCountInString(string(v)))
		for _, character := range v {
			items = append(items, str(character))
		}
	default:
		fail("%s is not iterable", v.typeName())
	}
	r.spend(len(items))
	return items
}
