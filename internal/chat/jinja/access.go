package jinja

import (
	"cmp"
	"slices"
	"strings"
)

// attribute looks for a method first, and item for a key first.
func (r *run) attribute(of value, name string) value {
	return cmp.Or(r.member(of, name), r.entry(of, str(name)), value(undefined(name)))
}

func (r *run) item(of, key value) value {
	name, _ := plain(key).(str)
	found := r.entry(of, key)
	if found != nil {
		return found
	}
	return cmp.Or(r.member(of, string(name)), value(undefined(name)))
}

// entry is nil if there is none.
func (r *run) entry(of, key value) value {
	r.spend(1)
	switch of := plain(of).(type) {
	case undefined:
		fail("%.40q is undefined", string(of))
	case *dict:
		return of.values[plain(key)]
	case str:
		if is[integer](key) {
			characters := []rune(string(of))
			r.spend(len(of))
			at := position(key, len(characters))
			if at >= 0 {
				return str(characters[at])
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
		return of.values[str(name)]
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
	for part := range strings.SplitSeq(mustBeText(attributes), ".") {
		key := value(str(part))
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
		r.spend(len(whole))
		return keepingMark(of, string(sliced([]rune(string(whole)), start, stop, stride)))
	case *list:
		if stride != 1 {
			r.reserveItems(len(whole.items))
		}
		return &list{sliced(whole.items, start, stop, stride), whole.kind}
	}
	fail("%s cannot be sliced", of.typeName())
	return nil
}

func sliced[T comparable](items []T, start, stop value, stride int) (kept []T) {
	lowest, highest := 0, len(items)
	from, to := lowest, highest
	if stride < 0 {
		lowest, highest = -1, len(items)-1
		from, to = highest, lowest
	}
	bound := func(given value, fallback int) int {
		if is[none](given) {
			return fallback
		}
		at := mustBeInteger(given)
		if at < 0 {
			at += len(items)
		}
		return min(max(at, lowest), highest)
	}
	from, to = bound(start, from), bound(stop, to)
	if stride == 1 {
		return items[from:max(from, to)]
	}
	stride = min(max(stride, -len(items)-1), len(items)+1) // so that no sum overflows
	for at := from; stride > 0 && at < to || stride < 0 && at > to; at += stride {
		kept = append(kept, items[at])
	}
	return kept
}
