package jinja

import (
	"cmp"
	"slices"
	"strings"

	"github.com/infer/infer/internal/text/chat/authored"
)

// attribute looks for a method first, and item for a key first.
func (r *run) attribute(of value, name string) value {
	return cmp.Or(r.member(of, name), r.entry(of, literal(name)), value(undefined(name)))
}

func (r *run) item(of, key value) value {
	name, _ := plain(key).(str)
	found := r.entry(of, key)
	if found != nil {
		return found
	}
	return cmp.Or(r.member(of, name.String()), value(undefined(name.String())))
}

// entry is nil if there is none.
func (r *run) entry(of, key value) value {
	r.spend(1)
	switch of := plain(of).(type) {
	case undefined:
		fail("%.40q is undefined", string(of))
	case *dict:
		return of.get(key)
	case str:
		if is[integer](key) {
			edges := r.characterEdges(of.Text)
			at := position(key, len(edges)-1)
			if at >= 0 {
				return str{of.Slice(edges[at], edges[at+1])}
			}
		}
	case *list:
		at := position(key, len(of.items))
		if at >= 0 && of.kind != generator {
			return of.items[at]
		}
	}
	return nil
}

// characterEdges lists where each character starts, and then the text's end.
func (r *run) characterEdges(text authored.Text) []int {
	r.spend(text.Size())
	edges := make([]int, 0, text.Len()+1)
	for at := range text.String() {
		edges = append(edges, at)
	}
	return append(edges, text.Len())
}

// position counts a negative index from the end, and is -1 where there is no such item.
func position(index value, length int) int {
	at, isInteger := asInteger(index)
	if at < 0 {
		at += int64(length)
	}
	if !isInteger || at < 0 || at >= int64(length) {
		return -1
	}
	return int(at)
}

// member is what Python finds as an attribute, or nil.
func (r *run) member(of value, name string) value {
	bind := func(method func(value, *call) value) value {
		if method == nil {
			return nil
		}
		return &function{func(c *call) value { return method(of, c) }}
	}
	switch of := plain(of).(type) {
	case *namespace:
		return of.get(literal(name))
	case *loop:
		return of.member(name)
	case str:
		return bind(textMethod(name))
	case *list:
		return bind(listMethods[name])
	case *dict:
		if slices.Contains([]string{"clear", "pop", "popitem", "setdefault", "update"}, name) {
			return undefined(name + ", which the sandbox forbids,")
		}
		return bind(dictMethods[name])
	}
	return nil
}

func (l *loop) member(name string) value {
	count, i := len(l.items), l.index
	neighbour := func(at int) value {
		if at < 0 || at >= count {
			return nil
		}
		return l.items[at]
	}
	switch name {
	case "first":
		return boolean(i == 0)
	case "last":
		return boolean(i == count-1)
	case "previtem":
		return neighbour(i - 1)
	case "nextitem":
		return neighbour(i + 1)
	case "cycle", "changed":
		return unsupported("loop." + name)
	}
	numbers := map[string]int{"index0": i, "index": i + 1, "revindex0": count - i - 1, "revindex": count - i, "length": count, "depth0": 0, "depth": 1}
	number, known := numbers[name]
	if !known {
		return nil
	}
	return integer(number)
}

// path follows attributes that are joined by dots.
func (r *run) path(of, attributes value) value {
	if is[none](attributes) {
		return of
	} else if is[integer](attributes) {
		return r.item(of, attributes)
	}
	for part := range strings.SplitSeq(mustBeString(attributes), ".") {
		key := value(literal(part))
		if part != "" && strings.Trim(part, "0123456789") == "" {
			key = parseNumber(part)
		}
		of = r.item(of, key)
	}
	return of
}

func (r *run) slice(of, start, stop, step value) value {
	stride := 1
	if !is[none](step) {
		stride = mustBeInteger(step)
	}
	if stride == 0 {
		fail("a slice's step is 0")
	}
	switch whole := plain(of).(type) {
	case str:
		return keepingMark(of, r.sliceText(whole.Text, start, stop, stride))
	case *list:
		return &list{r.sliceItems(whole.items, start, stop, stride), whole.kind}
	}
	fail("%s cannot be sliced", of.typeName())
	return nil
}

func (r *run) sliceText(text authored.Text, start, stop value, stride int) authored.Text {
	edges := r.characterEdges(text)
	s := newSelection(len(edges)-1, start, stop, stride)
	if stride == 1 {
		return text.Slice(edges[s.from], edges[max(s.from, s.to)])
	}
	var kept authored.Builder
	for at := s.from; s.reaches(at); at += s.stride {
		kept.Add(text.Slice(edges[at], edges[at+1]))
	}
	return kept.Text()
}

func (r *run) sliceItems(items []value, start, stop value, stride int) (kept []value) {
	s := newSelection(len(items), start, stop, stride)
	if stride == 1 {
		return items[s.from:max(s.from, s.to)]
	}
	r.reserveItems(len(items))
	for at := s.from; s.reaches(at); at += s.stride {
		kept = append(kept, items[at])
	}
	return kept
}

// selection is a slice's bounds, within a sequence.
type selection struct{ from, to, stride int }

func newSelection(length int, start, stop value, stride int) selection {
	lowest, highest := 0, length
	from, to := lowest, highest
	if stride < 0 {
		lowest, highest = -1, length-1
		from, to = highest, lowest
	}
	bound := func(given value, fallback int) int {
		if is[none](given) {
			return fallback
		}
		at := mustBeInteger(given)
		if at < 0 {
			at += length
		}
		return min(max(at, lowest), highest)
	}
	stride = min(max(stride, -length-1), length+1) // so that no sum overflows
	return selection{bound(start, from), bound(stop, to), stride}
}

func (s selection) reaches(at int) bool {
	return s.stride > 0 && at < s.to || s.stride < 0 && at > s.to
}
