package jinja

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func lacking(name string) func(value, *call) value {
	return func(value, *call) value { return unsupported("the method " + name) }
}

var listMethods = map[string]func(value, *call) value{
	"copy": lacking("copy"), "count": lacking("count"),
	"index": func(l value, c *call) value {
		wanted := c.required(0, "index")
		at := slices.IndexFunc(c.items(l), func(item value) bool { return c.equal(item, wanted) })
		if at < 0 {
			fail("index does not find its item")
		}
		return integer(at)
	},
}

var dictMethods = map[string]func(value, *call) value{
	"copy": func(d value, _ *call) value { return d }, "fromkeys": lacking("fromkeys"),
	"get": func(d value, c *call) value {
		return cmp.Or(c.entry(d, c.required(0, "get")), c.or(1, "", none{}))
	},
	"keys":  func(d value, c *call) value { return &list{c.items(d), view} },
	"items": func(d value, c *call) value { return &list{c.pairs(d), view} },
	"values": func(d value, c *call) value {
		return c.mapped(d, view, func(key value) value { return c.entry(d, key) })
	},
}

func (r *run) pairs(v value) []value {
	d, isDict := v.(*dict)
	if !isDict {
		fail("%s has no items", v.typeName())
	}
	r.reserveItems(3 * len(d.keys))
	return d.pairs()
}

func (r *run) mapped(v value, kind listKind, convert func(value) value) *list {
	items := slices.Clone(r.items(v))
	r.reserveItems(len(items))
	for i, item := range items {
		items[i] = convert(item)
	}
	return &list{items, kind}
}

const otherTextMethods = " casefold center encode expandtabs format_map index isalnum isalpha isascii isdecimal isdigit isidentifier islower " +
	"isnumeric isprintable isspace istitle isupper ljust maketrans partition rindex rjust rpartition splitlines swapcase title translate zfill "

// textMethod is nil for a name that Python's strings lack too.
func textMethod(name string) func(value, *call) value {
	method := textMethods[name]
	if method == nil && name != "" && strings.Contains(otherTextMethods, " "+name+" ") {
		return lacking(name)
	} else if method == nil {
		return nil
	}
	return func(of value, c *call) value {
		if is[markup](of) && !strings.HasSuffix(name, "with") {
			unsupported("the method " + name + " of " + of.typeName())
		}
		c.spend(len(mustBeText(of)) / itemBytes)
		return method(mustBeText(of), c)
	}
}

var textMethods = map[string]func(string, *call) value{
	"strip": stripping(strings.TrimFunc), "lstrip": stripping(strings.TrimLeftFunc), "rstrip": stripping(strings.TrimRightFunc),
	"startswith": hasAffix(strings.HasPrefix), "endswith": hasAffix(strings.HasSuffix),
	"removeprefix": without(strings.TrimPrefix), "removesuffix": without(strings.TrimSuffix),
	"find": finding(strings.Index), "rfind": finding(strings.LastIndex),
	"lower": converting(lower), "upper": converting(upper), "capitalize": converting(capitalize),
	"replace": replace, "split": split, "rsplit": splitFromEnd,
	"count":  func(s string, c *call) value { return integer(strings.Count(s, mustBeText(c.required(0, "count")))) },
	"format": func(s string, c *call) value { return braceFormat(s, new(c.rest(0))) },
	"join": func(s string, c *call) value {
		return c.joined(s, texts(c.items(c.required(0, "join")), mustBeText)...)
	},
}

func texts(items []value, convert func(value) string) []string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = convert(item)
	}
	return parts
}

func lower(s string) string { return cases.Lower(language.Und).String(s) }

func upper(s string) string { return cases.Upper(language.Und).String(s) }

func capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if s == "" {
		return ""
	}
	return string(unicode.ToTitle(first)) + lower(s[size:])
}

func converting(convert func(string) string) func(string, *call) value {
	return func(s string, c *call) value {
		c.reserve(float64(len(s)))
		return str(convert(s))
	}
}

func stripping(trim func(string, func(rune) bool) string) func(string, *call) value {
	return func(s string, c *call) value {
		characters := c.or(0, "chars", none{})
		if is[none](characters) {
			return str(trim(s, isSpace))
		}
		set := mustBeText(characters)
		return str(trim(s, func(r rune) bool {
			c.spend(len(set))
			return strings.ContainsRune(set, r)
		}))
	}
}

func hasAffix(has func(s, affix string) bool) func(string, *call) value {
	return func(s string, c *call) value {
		affixes := []value{c.required(0, "the affix")}
		if is[*list](affixes[0]) {
			affixes = c.items(affixes[0])
		}
		return boolean(slices.ContainsFunc(affixes, func(affix value) bool { return has(s, mustBeText(affix)) }))
	}
}

func without(trim func(s, affix string) string) func(string, *call) value {
	return func(s string, c *call) value { return str(trim(s, mustBeText(c.required(0, "the affix")))) }
}

func finding(index func(s, part string) int) func(string, *call) value {
	return func(s string, c *call) value {
		at := index(s, mustBeText(c.required(0, "find")))
		if at < 0 {
			return integer(at)
		}
		return integer(utf8.RuneCountInString(s[:at]))
	}
}

func replace(s string, c *call) value {
	old, replacement, count := c.text(c.required(0, "old")), c.text(c.required(1, "new")), -1
	limit := c.or(2, "count", none{})
	if !is[none](limit) {
		count = mustBeInteger(limit)
	}
	c.reserve(float64(len(s)) + float64(strings.Count(s, old))*float64(len(replacement)))
	return str(strings.Replace(s, old, replacement, count))
}

func split(s string, c *call) value {
	separator, cuts := c.or(0, "sep", none{}), mustBeInteger(c.or(1, "maxsplit", integer(-1)))
	parts := &list{}
	add := func(part string) {
		c.reserve(itemBytes)
		parts.items = append(parts.items, str(part))
	}
	if is[none](separator) {
		for s = strings.TrimLeftFunc(s, isSpace); s != ""; cuts-- {
			end := strings.IndexFunc(s, isSpace)
			if end < 0 || cuts == 0 {
				end = len(s)
			}
			add(s[:end])
			s = strings.TrimLeftFunc(s[end:], isSpace)
		}
		return parts
	}
	if mustBeText(separator) == "" {
		fail("split has an empty separator")
	}
	c.reserveItems(strings.Count(s, mustBeText(separator)))
	for found := true; found; cuts-- {
		part := s
		found = false
		if cuts != 0 {
			part, s, found = strings.Cut(s, mustBeText(separator))
		}
		add(part)
	}
	return parts
}

func splitFromEnd(s string, c *call) value {
	backwards := func(v value) value {
		if is[none](v) {
			return v
		}
		return c.slice(v, none{}, none{}, integer(-1))
	}
	mirrored := &call{run: c.run, positional: []value{backwards(c.or(0, "sep", none{})), c.or(1, "maxsplit", integer(-1))}}
	return backwards(c.mapped(split(mustBeText(backwards(str(s))), mirrored), plainList, backwards))
}
