package jinja

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/infer/infer/internal/text/chat/authored"
)

func (c *call) filter(name string, v value) value {
	defer c.descend()()
	c.spend(1)
	result := cmp.Or(c.textFilter(name, v), c.sequenceFilter(name, v), c.otherFilter(name, v))
	if result == nil {
		unsupported("the filter " + name)
	}
	c.finish()
	return result
}

// textFilter and its like are nil for a name that is not theirs.
func (c *call) textFilter(name string, v value) value {
	switch name {
	case "string":
		return keepingMark(v, c.text(v))
	case "safe":
		return markup{c.text(v)}
	case "e", "escape":
		c.reserve(5 * float64(c.text(v).Size()))
		return markup{escaped(keepingMark(v, c.text(v)))}
	case "trim":
		return keepingMark(v, mustBeText(textMethods["strip"](c.text(v), c)))
	case "lower", "upper", "capitalize":
		return keepingMark(v, mustBeText(textMethods[name](c.text(v), c)))
	case "replace":
		return replace(c.text(v), c)
	case "format":
		return c.percentFormat(c.text(v), &list{c.rest(0).positional, tuple})
	case "indent":
		return keepingMark(v, c.indent(mustBeText(v)))
	}
	return nil
}

func (c *call) indent(text authored.Text) authored.Text {
	if strings.ContainsAny(text.String(), "\v\f\x1c\x1d\x1e\u0085\u2028\u2029") {
		unsupported("indenting a text with unusual line breaks")
	}
	padding, padsFirst, padsBlank := c.padding(c.or(0, "width", integer(4))), c.flag(1, "first"), c.flag(2, "blank")
	lines := c.splitAt(text.Convert(lineEnds.Replace), "\n", -1)
	c.reserve(float64(len(lines)) * float64(padding.Size()))
	for i, line := range lines {
		if i == 0 && padsFirst || i > 0 && (line.Len() > 0 || padsBlank) {
			lines[i] = authored.Concat(padding, line)
		}
	}
	return c.joined(authored.Own("\n"), lines)
}

func (c *call) sequenceFilter(name string, v value) value {
	switch name {
	case "length", "count":
		if is[str](plain(v)) {
			c.spend(mustBeText(v).Len() / itemBytes)
			return integer(utf8.RuneCountInString(mustBeString(v)))
		}
		return integer(len(c.itemsAtNoCost(v)))
	case "list":
		return &list{items: c.items(v)}
	case "first":
		return c.item(&list{items: c.itemsAtNoCost(v)}, integer(0))
	case "last":
		return c.item(&list{items: c.itemsAtNoCost(v)}, integer(-1))
	case "reverse":
		if !is[str](v) {
			v = &list{c.items(v), generator}
		}
		return c.slice(v, none{}, none{}, integer(-1))
	case "join":
		separator, attribute := c.text(c.or(0, "d", str{})), c.or(1, "attribute", none{})
		parts := convertAll(c.items(v), func(item value) authored.Text { return c.text(c.path(item, attribute)) })
		return str{c.joined(separator, parts)}
	case "items":
		if is[undefined](v) {
			return &list{kind: generator}
		}
		return &list{c.pairs(v), generator}
	case "map":
		return c.mapFilter(v)
	case "select", "reject", "selectattr", "rejectattr":
		return c.selected(v, strings.HasPrefix(name, "select"), strings.HasSuffix(name, "attr"))
	}
	return c.orderingFilter(name, v)
}

// itemsAtNoCost is for those who do not go through them.
func (c *call) itemsAtNoCost(v value) []value {
	l, isList := v.(*list)
	if isList {
		return l.items
	}
	return c.items(v)
}

// orNothing lets a false value stand for no items, as Jinja's map and select do.
func orNothing(v value) value {
	if !isTrue(v) {
		return &list{}
	}
	return v
}

func (c *call) mapFilter(v value) value {
	if len(c.positional) > 0 {
		name, arguments := mustBeString(c.positional[0]), c.rest(1)
		return c.mapped(orNothing(v), generator, func(item value) value { return new(arguments).filter(name, item) })
	}
	attribute, fallback := c.required(-1, "attribute"), c.or(-1, "default", none{})
	return c.mapped(orNothing(v), generator, func(item value) value {
		found := c.path(item, attribute)
		if is[undefined](found) && !is[none](fallback) {
			return fallback
		}
		return found
	})
}

func (c *call) selected(v value, keeps, byAttribute bool) value {
	attribute, position := value(none{}), 0
	if byAttribute {
		attribute, position = c.required(0, "the attribute"), 1
	}
	name, arguments := c.optional(position, ""), c.rest(position+1)
	items := slices.Clone(c.items(orNothing(v)))
	c.reserveItems(len(items))
	return &list{slices.DeleteFunc(items, func(item value) bool {
		if name == nil {
			return isTrue(c.path(item, attribute)) != keeps
		}
		return new(arguments).test(mustBeString(name), c.path(item, attribute)) != keeps
	}), generator}
}

// sortKey is what an item is compared by.
func (c *call) sortKey(mindsCase bool, attribute value) func(value) value {
	return func(item value) value {
		key := plain(c.path(item, attribute))
		if is[str](key) && !mindsCase {
			return converting(lower)(mustBeText(key), c)
		}
		return key
	}
}

func (c *call) sorted(items []value, key func(value) value, reversed bool) []value {
	c.reserveItems(len(items))
	return slices.SortedStableFunc(slices.Values(items), func(a, b value) int {
		if reversed {
			a, b = b, a
		}
		return c.order(key(a), key(b))
	})
}

func (c *call) orderingFilter(name string, v value) value {
	switch name {
	case "sort":
		return &list{items: c.sorted(c.items(v), c.sortKey(c.flag(1, "case_sensitive"), c.or(2, "attribute", none{})), c.flag(0, "reverse"))}
	case "dictsort":
		by := integer(slices.Index([]string{"key", "value"}, mustBeString(c.or(1, "by", literal("key")))))
		return &list{items: c.sorted(c.pairs(v), c.sortKey(c.flag(0, "case_sensitive"), by), c.flag(2, "reverse"))}
	case "min", "max":
		key := c.sortKey(c.flag(0, "case_sensitive"), c.or(1, "attribute", none{}))
		return c.item(&list{items: c.sorted(c.items(v), key, name == "max")}, integer(0))
	case "unique":
		key, seen := c.sortKey(c.flag(0, "case_sensitive"), c.or(1, "attribute", none{})), dict{}
		c.reserveItems(len(c.items(v)))
		return &list{slices.DeleteFunc(slices.Clone(c.items(v)), func(item value) bool {
			before := len(seen.keys)
			seen.set(key(item), none{})
			return len(seen.keys) == before
		}), generator}
	}
	return nil
}

func (c *call) otherFilter(name string, v value) value {
	switch name {
	case "tojson":
		return toJSON(v, c)
	case "default", "d":
		fallback, forFalse := c.or(0, "default_value", str{}), c.flag(1, "boolean")
		if is[undefined](v) || forFalse && !isTrue(v) {
			return fallback
		}
		return v
	case "abs":
		if c.holds(v, "<", integer(0)) {
			return c.operate(integer(0), "-", v)
		}
		return v
	case "sum":
		attribute, total := c.or(0, "attribute", none{}), c.or(1, "start", integer(0))
		for _, item := range c.items(v) {
			total = c.operate(total, "+", c.path(item, attribute))
		}
		return total
	case "int", "float":
		return c.converted(v, name == "float")
	}
	return nil
}

func (c *call) converted(v value, toFloat bool) value {
	fallback := c.or(0, "default", calculate(0, "+", 0, toFloat))
	number, isNumber := asNumber(v)
	if is[str](plain(v)) {
		text := strings.TrimFunc(mustBeString(v), isSpace)
		c.spend(len(text))
		parsed, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		number, isNumber = parsed, err == nil && !strings.ContainsAny(text, "xXnN")
	} else if is[undefined](v) || is[hugeInteger](v) {
		fail("%s cannot be made a number", v.typeName())
	}
	switch {
	case !isNumber:
		return fallback
	case toFloat:
		return float(number)
	}
	return calculate(math.Trunc(number), "+", 0, false)
}

var comparingTests = map[string]string{
	"eq": "==", "equalto": "==", "==": "==", "ne": "!=", "!=": "!=", "in": "in",
	"lt": "<", "lessthan": "<", "<": "<", "le": "<=", "<=": "<=", "gt": ">", "greaterthan": ">", ">": ">", "ge": ">=", ">=": ">=",
}

func (c *call) test(name string, v value) (passes bool) {
	l, isList := v.(*list)
	hasLength := is[str](plain(v)) || is[*dict](v) || is[undefined](v)
	_, isNumber := asNumber(v)
	switch name {
	case "defined", "undefined":
		passes = is[undefined](v) == (name == "undefined")
	case "none", "true", "false":
		passes = v == constants[name]
	case "boolean":
		passes = is[boolean](v)
	case "integer":
		passes = is[integer](v) || is[hugeInteger](v)
	case "float":
		passes = is[float](v)
	case "number":
		passes = isNumber || is[hugeInteger](v)
	case "string":
		passes = is[str](plain(v))
	case "mapping":
		passes = is[*dict](v)
	case "iterable":
		passes = hasLength || isList
	case "sequence":
		passes = hasLength || isList && l.kind <= tuple
	case "callable":
		passes = is[*function](v) || is[undefined](v)
	case "odd", "even":
		passes = isTrue(c.operate(v, "%", integer(2))) == (name == "odd")
	case "divisibleby":
		passes = !isTrue(c.operate(v, "%", c.required(0, "num")))
	case "sameas":
		passes = identity(v) == identity(c.required(0, "other"))
	default:
		if comparingTests[name] == "" {
			unsupported("the test " + name)
		}
		passes = c.holds(v, comparingTests[name], c.required(0, "other"))
	}
	c.finish()
	return passes
}
