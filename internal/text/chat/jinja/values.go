package jinja

import (
	"slices"
	"unicode/utf8"

	"github.com/infer/infer/internal/text/chat/authored"
)

// value is one of Python's. A string knows who wrote each of its bytes, so it is compared and looked up by its identity.
type value interface{ typeName() string }

type (
	undefined   string // what was asked for
	none        struct{}
	boolean     bool
	integer     int64
	hugeInteger string // which can only be printed
	float       float64
	str         struct{ authored.Text }
	// bareText is a string's identity.
	bareText string
	// markup is a text that has been marked safe, so that adding another to it escapes the other.
	markup    struct{ authored.Text }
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
	values map[value]value // by the keys' identities
}

func (undefined) typeName() string   { return "undefined" }
func (none) typeName() string        { return "none" }
func (boolean) typeName() string     { return "a boolean" }
func (integer) typeName() string     { return "an integer" }
func (hugeInteger) typeName() string { return "an integer of over 64 bits" }
func (float) typeName() string       { return "a float" }
func (str) typeName() string         { return "a string" }
func (bareText) typeName() string    { return "a string" }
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

func convertAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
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
	if d.get(key) == nil {
		d.keys = append(d.keys, plain(key))
	}
	d.values[identity(key)] = v
}

// get is nil for a key that the dict lacks.
func (d *dict) get(key value) value { return d.values[identity(key)] }

// plain takes away any mark of safety.
func plain(v value) value {
	marked, isMarked := v.(markup)
	if isMarked {
		return str(marked)
	}
	return v
}

// identity is a value in a form that Go can compare.
func identity(v value) value {
	text, isText := plain(v).(str)
	if isText {
		return bareText(text.String())
	}
	return v
}

// literal is a string that the template wrote.
func literal(text string) str { return str{authored.Own(text)} }

func isTrue(v value) bool {
	switch v := plain(v).(type) {
	case undefined, none:
		return false
	case str:
		return v.Len() > 0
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

func mustBeString(v value) string { return mustBeText(v).String() }

func mustBeText(v value) authored.Text {
	text, isText := plain(v).(str)
	if !isText {
		fail("%s is not a string", v.typeName())
	}
	return text.Text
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
		r.reserveItems(utf8.RuneCountInString(v.String()))
		for at, character := range v.String() {
			items = append(items, str{v.Slice(at, at+utf8.RuneLen(character))})
		}
	default:
		fail("%s is not iterable", v.typeName())
	}
	r.spend(len(items))
	return items
}
