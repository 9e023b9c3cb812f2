package jinja

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/infer/infer/internal/text/chat/authored"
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
	return convertAll(d.keys, func(key value) value { return &list{[]value{key, d.get(key)}, tuple} })
}

func (r *run) mapped(v value, kind listKind, convert func(value) value) *list {
	items := r.items(v)
	r.reserveItems(len(items))
	return &list{convertAll(items, convert), kind}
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
		c.spend(mustBeText(of).Size() / itemBytes)
		return method(mustBeText(of), c)
	}
}

// stringMethod is one of those that Python's strings have.
type stringMethod func(authored.Text, *call) value

var textMethods = map[string]stringMethod{
	"strip": stripping(authored.Text.Trim), "lstrip": stripping(authored.Text.TrimLeft), "rstrip": stripping(authored.Text.TrimRight),
	"startswith": hasAffix(strings.HasPrefix), "endswith": hasAffix(strings.HasSuffix),
	"removeprefix": removePrefix, "removesuffix": removeSuffix,
	"find": finding(strings.Index), "rfind": finding(strings.LastIndex),
	"lower": converting(lower), "upper": converting(upper), "capitalize": converting(capitalize),
	"replace": replace, "split": split, "rsplit": splitFromEnd,
	"count": func(s authored.Text, c *call) value {
		return integer(strings.Count(s.String(), mustBeString(c.required(0, "count"))))
	},
	"format": func(s authored.Text, c *call) value { return braceFormat(s, new(c.rest(0))) },
	"join": func(s authored.Text, c *call) value {
		return str{c.joined(s, convertAll(c.items(c.required(0, "join")), mustBeText))}
	},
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

func converting(convert func(string) string) stringMethod {
	return func(s authored.Text, c *call) value {
		c.reserve(float64(s.Size()))
		return str{s.Convert(convert)}
	}
}

func stripping(trim func(authored.Text, func(rune) bool) authored.Text) stringMethod {
	return func(s authored.Text, c *call) value {
		characters := c.or(0, "chars", none{})
		if is[none](characters) {
			return str{trim(s, isSpace)}
		}
		set := mustBeString(characters)
		return str{trim(s, func(r rune) bool {
			c.spend(len(set))
			return strings.ContainsRune(set, r)
		})}
	}
}

func hasAffix(has func(s, affix string) bool) stringMethod {
	return func(s authored.Text, c *call) value {
		affixes := []value{c.required(0, "the affix")}
		if is[*list](affixes[0]) {
			affixes = c.items(affixes[0])
		}
		return boolean(slices.ContainsFunc(affixes, func(affix value) bool { return has(s.String(), mustBeString(affix)) }))
	}
}

func removePrefix(s authored.Text, c *call) value {
	rest := strings.TrimPrefix(s.String(), mustBeString(c.required(0, "the affix")))
	return str{s.From(s.Len() - len(rest))}
}

func removeSuffix(s authored.Text, c *call) value {
	rest := strings.TrimSuffix(s.String(), mustBeString(c.required(0, "the affix")))
	return str{s.Slice(0, len(rest))}
}

func finding(index func(s, part string) int) stringMethod {
	return func(s authored.Text, c *call) value {
		at := index(s.String(), mustBeString(c.required(0, "find")))
		if at < 0 {
			return integer(at)
		}
		return integer(utf8.RuneCountInString(s.String()[:at]))
	}
}

func replace(s authored.Text, c *call) value {
	old, replacement := c.text(c.required(0, "old")).String(), c.text(c.required(1, "new"))
	count := strings.Count(s.String(), old)
	limit := c.or(2, "count", none{})
	if !is[none](limit) && mustBeInteger(limit) >= 0 {
		count = min(count, mustBeInteger(limit))
	}
	c.reserve(float64(s.Size()) + float64(count)*float64(replacement.Size()+authored.SpanBytes))
	var replaced authored.Builder
	done := 0
	for i := range count {
		rest := s.String()[done:]
		kept := strings.Index(rest, old)
		if old == "" && i > 0 { // it is found round each character
			_, kept = utf8.DecodeRuneInString(rest)
		}
		replaced.Add(s.Slice(done, done+kept))
		replaced.Add(replacement)
		done += kept + len(old)
	}
	replaced.Add(s.From(done))
	return str{replaced.Text()}
}

func split(s authored.Text, c *call) value {
	separator, cuts := c.or(0, "sep", none{}), mustBeInteger(c.or(1, "maxsplit", integer(-1)))
	var parts []authored.Text
	if is[none](separator) {
		parts = c.splitAtSpaces(s, cuts)
	} else {
		parts = c.splitAt(s, mustBeString(separator), cuts)
	}
	return &list{items: convertAll(parts, func(part authored.Text) value { return str{part} })}
}

// splitAt makes up to so many cuts, or all if that is negative. So does splitAtSpaces.
func (r *run) splitAt(s authored.Text, separator string, cuts int) (parts []authored.Text) {
	if separator == "" {
		fail("split has an empty separator")
	}
	r.reserveItems(strings.Count(s.String(), separator))
	r.spend(authored.SpanBytes * len(s.Spans()))
	start := 0
	for ; cuts != 0; cuts-- {
		length := strings.Index(s.String()[start:], separator)
		if length < 0 {
			break
		}
		r.spend(itemBytes)
		parts = append(parts, s.Slice(start, start+length))
		start += length + len(separator)
	}
	return append(parts, s.From(start))
}

func (r *run) splitAtSpaces(s authored.Text, cuts int) (parts []authored.Text) {
	r.spend(authored.SpanBytes * len(s.Spans()))
	for rest := strings.TrimLeftFunc(s.String(), isSpace); rest != ""; cuts-- {
		start, length := s.Len()-len(rest), strings.IndexFunc(rest, isSpace)
		if length < 0 || cuts == 0 {
			length = len(rest)
		}
		r.spend(2 * itemBytes)
		parts = append(parts, s.Slice(start, start+length))
		rest = strings.TrimLeftFunc(rest[length:], isSpace)
	}
	return parts
}

func splitFromEnd(s authored.Text, c *call) value {
	backwards := func(v value) value {
		if is[none](v) {
			return v
		}
		return c.slice(v, none{}, none{}, integer(-1))
	}
	mirrored := &call{run: c.run, positional: []value{backwards(c.or(0, "sep", none{})), c.or(1, "maxsplit", integer(-1))}}
	return backwards(c.mapped(split(mustBeText(backwards(str{s})), mirrored), plainList, backwards))
}
