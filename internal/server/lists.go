package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// rawItems takes from 1 to limit items, and reads none beyond that. A value that is not an array is a list of one.
func (p *params) rawItems(name, what string, limit int) (items []json.RawMessage) {
	p.require(name, what)
	raw := p.take(name)
	if raw == nil {
		return nil
	}
	if raw[0] != '[' {
		return []json.RawMessage{raw}
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	_, _ = decoder.Token() // the body is known to be JSON
	for decoder.More() && len(items) < limit {
		var item json.RawMessage
		_ = decoder.Decode(&item)
		items = append(items, item)
	}
	if items == nil || decoder.More() {
		p.mustBe(name, "a list of 1 to %d items", limit)
		return nil
	}
	return items
}

func (p *params) refuseItem(name, what string, index int) {
	p.mustBe(name, "%s, and its item %d is not", what, index)
}

func list[T any](p *params, name, what string, limit int) (items []T) {
	for i, raw := range p.rawItems(name, what, limit) {
		var item *T
		err := json.Unmarshal(raw, &item)
		if err != nil || item == nil {
			p.refuseItem(name, what, i)
			return nil
		}
		items = append(items, *item)
	}
	return items
}

// hasItems reports whether a list is neither missing nor empty. It takes an empty one.
func (p *params) hasItems(name string) bool {
	raw := p.values[name]
	if raw != nil && raw[0] == '[' && len(bytes.TrimSpace(raw[1:len(raw)-1])) == 0 {
		p.take(name)
	}
	return p.has(name)
}

// optionalList is list for a parameter that may be missing or empty.
func optionalList[T any](p *params, name, what string, limit int) []T {
	if !p.hasItems(name) {
		return nil
	}
	return list[T](p, name, what, limit)
}

// objects takes a list of objects, one at a time, up to the first mistake.
func (p *params) objects(name, what string, limit int) iter.Seq[*params] {
	return func(yield func(*params) bool) {
		for i, raw := range p.rawItems(name, what, limit) {
			if p.err != nil || !yield(p.item(name, what, i, raw)) {
				return
			}
		}
	}
}

// optionalObjects is objects for a parameter that may be missing or empty.
func (p *params) optionalObjects(name, what string, limit int) iter.Seq[*params] {
	if !p.hasItems(name) {
		return func(func(*params) bool) {}
	}
	return p.objects(name, what, limit)
}

// item reads a list's item as an object.
func (p *params) item(name, what string, index int, raw json.RawMessage) *params {
	item := p.inner(name)
	item.path += fmt.Sprintf("[%d]", index)
	err := item.read(raw)
	if err != nil || item.values == nil {
		p.refuseItem(name, what, index)
	}
	return item
}

// input is a text, or its token ids.
type input struct {
	text   string
	tokens []int
}

func (in *input) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &in.text)
	}
	err := json.Unmarshal(data, &in.tokens)
	if err != nil || len(in.tokens) == 0 || bytes.Contains(data, []byte("null")) {
		return errors.New("not token ids")
	}
	return nil
}

// inputs takes a string, token ids, or a list of either.
func (p *params) inputs(name string, limit int) []input {
	first := bytes.TrimLeft(bytes.TrimPrefix(p.values[name], []byte("[")), " \t\r\n")
	if len(first) > 0 && bytes.ContainsAny(first[:1], "-0123456789") {
		p.values[name] = slices.Concat([]byte("["), p.values[name], []byte("]"))
	}
	return list[input](p, name, "a string, token ids, or a list of either", limit)
}
