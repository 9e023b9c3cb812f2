package chat

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

// added checks an operand of +. The library would take a missing value for an empty text.
func added(c call) (jinja.Value, error) {
	if !isGiven(c.at(0)) {
		return c.at(0), errors.New("a value that is undefined or none cannot be added")
	}
	return c.at(0), nil
}

// joined spells out an operand of ~ that the library would leave out.
func joined(c call) (jinja.Value, error) {
	if c.at(0).IsNone() {
		return jinja.NewString(text(c.at(0))), nil
	}
	return c.at(0), nil
}

func (b *budget) times(c call) (jinja.Value, error) {
	v, factor := c.at(0), c.at(1)
	if factor.IsString() || factor.IsList() {
		v, factor = factor, v
	}
	if v.IsInt() && factor.IsInt() {
		return jinja.NewInt(v.AsInt() * factor.AsInt()), nil
	}
	if !v.IsString() && !v.IsList() {
		return jinja.NewFloat(number(v) * number(factor)), nil
	}
	_, size, err := measure(v, 0)
	if err != nil || size == 0 {
		return v, err
	}
	count := max(number(factor), 0)
	if err := checkSize(float64(size) * count); err != nil {
		return v, err
	}
	if v.IsString() {
		return jinja.NewString(strings.Repeat(v.AsString(), int(count))), b.spend(size * int(count))
	}
	return jinja.NewList(slices.Repeat(v.AsList().Items, int(count))), b.spend(size * int(count))
}

func quotient(c call) (jinja.Value, error) {
	return divide(c, func(a, b float64) float64 { return math.Floor(a / b) })
}

func remainder(c call) (jinja.Value, error) {
	return divide(c, func(a, b float64) float64 { return a - b*math.Floor(a/b) })
}

func divide(c call, operation func(a, b float64) float64) (jinja.Value, error) {
	a, b := c.at(0), c.at(1)
	switch {
	case a.IsString():
		return a, errors.New("formatting a text with % is not supported")
	case number(b) == 0:
		return a, errors.New("a number is divided by zero")
	case a.IsFloat() || b.IsFloat():
		return jinja.NewFloat(operation(number(a), number(b))), nil
	}
	return jinja.NewInt(int64(operation(number(a), number(b)))), nil
}

// item is value[key]. The library would read the name of an attribute as the index 0.
func item(c call) (jinja.Value, error) {
	switch v, key := c.at(0), c.at(1); {
	case v.IsDict():
		return v.AsDict().Data[text(key)], nil
	case v.IsList() && key.IsInt():
		found, _ := elementAt(v.AsList().Items, key.AsInt())
		return found, nil
	case v.IsString() && key.IsInt():
		character, exists := elementAt([]rune(v.AsString()), key.AsInt())
		if exists {
			return jinja.NewString(string(character)), nil
		}
	}
	return jinja.Undefined(), nil
}

// elementAt counts a negative index from the end.
func elementAt[T rune | jinja.Value](items []T, index int64) (element T, exists bool) {
	if index < 0 {
		index += int64(len(items))
	}
	if index < 0 || index >= int64(len(items)) {
		return element, false
	}
	return items[index], true
}

// slice is Python's value[start:stop:step]. The library's would visit every index up to a bound, however large.
func slice(c call) (jinja.Value, error) {
	switch v := c.at(0); {
	case isGiven(c.at(3)) && int(number(c.at(3))) == 0:
		return v, errors.New("a slice's step is zero")
	case v.IsString():
		return jinja.NewString(string(sliceOf([]rune(v.AsString()), c))), nil
	case v.IsList():
		return jinja.NewList(sliceOf(v.AsList().Items, c)), nil
	}
	return jinja.Undefined(), nil
}

func sliceOf[T rune | jinja.Value](items []T, c call) (out []T) {
	length := float64(len(items))
	start, stop, step := 0.0, length, 1.0
	if isGiven(c.at(3)) {
		step = number(c.at(3))
	}
	if step < 0 {
		start, stop = length-1, -1
	}
	low, high := min(start, stop), max(start, stop)
	bound := func(given jinja.Value, otherwise float64) float64 {
		switch {
		case !isGiven(given):
			return otherwise
		case number(given) < 0:
			return max(number(given)+length, low)
		}
		return min(number(given), high)
	}
	for at, end := bound(c.at(1), start), bound(c.at(2), stop); (end-at)*step > 0; at += step {
		out = append(out, items[int(at)])
	}
	return out
}
