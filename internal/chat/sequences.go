package chat

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
)

// isSequence is true of an undefined value too, which Jinja takes for an empty one.
func isSequence(c call) (jinja.Value, error) {
	v := c.at(0)
	return jinja.NewBool(v.IsList() || v.IsDict() || v.IsString() || v.IsUndefined()), nil
}

func textList(texts []string) jinja.Value {
	list := make([]jinja.Value, len(texts))
	for i, s := range texts {
		list[i] = jinja.NewString(s)
	}
	return jinja.NewList(list)
}

// itemsOf returns what a loop over a value would visit.
func itemsOf(v jinja.Value) ([]jinja.Value, error) {
	switch {
	case v.IsList():
		return v.AsList().Items, nil
	case v.IsDict():
		return textList(v.AsDict().Keys).AsList().Items, nil
	case v.IsString():
		err := checkSize(float64(len(v.AsString())) * itemBytes)
		if err != nil {
			return nil, err
		}
		return textList(strings.Split(v.AsString(), "")).AsList().Items, nil
	}
	return nil, nil
}

func toList(c call) (jinja.Value, error) {
	items, err := itemsOf(c.at(0))
	return jinja.NewList(items), err
}

func itemAt(index int64) function {
	return func(c call) (jinja.Value, error) {
		if !c.at(0).IsDict() {
			return item(call{positional: []jinja.Value{c.at(0), jinja.NewInt(index)}})
		}
		key, _ := elementAt(textList(c.at(0).AsDict().Keys).AsList().Items, index)
		return key, nil
	}
}

// mapItems is the filter map, which takes an attribute, or a filter's name and arguments.
func (b *budget) mapItems(c call) (jinja.Value, error) {
	items, err := itemsOf(c.at(0))
	if err != nil {
		return jinja.Undefined(), err
	}
	filter, arguments := function(attributeOf), []jinja.Value(nil)
	if len(c.positional) > 1 {
		filter, arguments = ownFilters[text(c.at(1))], c.positional[2:]
	}
	if filter == nil {
		return jinja.Undefined(), fmt.Errorf("map with the filter %.40q is not supported", text(c.at(1)))
	}
	mapped := make([]jinja.Value, len(items))
	for i, each := range items {
		mapped[i], err = filter(call{append([]jinja.Value{each}, arguments...), c.named})
		if err == nil {
			_, err = b.charge(call{positional: mapped[i : i+1]})
		}
		if err != nil {
			return jinja.Undefined(), err
		}
	}
	return jinja.NewList(mapped), nil
}

// attributeOf follows a path such as "function.name" or "parts.0".
func attributeOf(c call) (jinja.Value, error) {
	v := c.at(0)
	for name := range strings.SplitSeq(text(c.named["attribute"]), ".") {
		index, err := strconv.Atoi(name)
		switch {
		case v.IsDict() && v.AsDict().Has(name):
			v = v.AsDict().Data[name]
		case v.IsList() && err == nil && index >= 0 && index < v.AsList().Len():
			v = v.AsList().Get(index)
		default:
			return c.named["default"], nil
		}
	}
	return v, nil
}
