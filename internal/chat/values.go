package chat

import (
	"iter"
	"math"
	"strings"

	"github.com/ardanlabs/jinja"
)

// function is a function, filter or method of a template. The value before a filter or method is its first argument.
type function func(call) (jinja.Value, error)

type call struct {
	positional []jinja.Value
	named      map[string]jinja.Value
}

func (f function) value(name string) jinja.Value {
	return jinja.NewCallable(name, func(positional []jinja.Value, named map[string]jinja.Value) (jinja.Value, error) {
		return f(call{positional, named})
	})
}

func (c call) at(position int) jinja.Value { return c.get(position, "") }

func (c call) get(position int, name string) jinja.Value {
	if position < len(c.positional) {
		return c.positional[position]
	}
	return c.named[name]
}

func isGiven(v jinja.Value) bool { return !v.IsUndefined() && !v.IsNone() }

// text is Python's str.
func text(v jinja.Value) string {
	switch {
	case v.IsString():
		return v.AsString()
	case v.IsUndefined():
		return ""
	case v.IsFloat() && !strings.ContainsAny(v.String(), ".eIN"):
		return v.String() + ".0"
	}
	return v.String()
}

func number(v jinja.Value) float64 {
	switch {
	case v.IsInt():
		return float64(v.AsInt())
	case v.IsFloat() && !math.IsNaN(v.AsFloat()):
		return v.AsFloat()
	case v.IsBool() && v.AsBool():
		return 1
	}
	return 0
}

// members yields a dict's keys and values, or a list's items with empty keys.
func members(v jinja.Value) iter.Seq2[string, jinja.Value] {
	return func(yield func(string, jinja.Value) bool) {
		switch {
		case v.IsList():
			for _, item := range v.AsList().Items {
				if !yield("", item) {
					return
				}
			}
		case v.IsDict():
			for _, key := range v.AsDict().Keys {
				if !yield(key, v.AsDict().Data[key]) {
					return
				}
			}
		}
	}
}
