package chat

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
)

// isSpace is Python's, which adds four ASCII separators to Unicode's.
func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

func strip(left, right bool) function {
	return func(c call) (jinja.Value, error) {
		s, stripped := text(c.at(0)), isSpace
		if characters := c.get(1, "chars"); isGiven(characters) {
			set := map[rune]bool{}
			for _, r := range text(characters) {
				set[r] = true
			}
			stripped = func(r rune) bool { return set[r] }
		}
		if left {
			s = strings.TrimLeftFunc(s, stripped)
		}
		if right {
			s = strings.TrimRightFunc(s, stripped)
		}
		return jinja.NewString(s), nil
	}
}

func convert(change func(string) string) function {
	return func(c call) (jinja.Value, error) { return jinja.NewString(change(text(c.at(0)))), nil }
}

var errBounds = errors.New("searching only a part of a text is not supported")

// hasAffix takes one affix, or a tuple of them.
func hasAffix(has func(s, affix string) bool) function {
	return func(c call) (jinja.Value, error) {
		if isGiven(c.at(2)) {
			return jinja.Undefined(), errBounds
		}
		affixes := []jinja.Value{c.at(1)}
		if c.at(1).IsList() {
			affixes = c.at(1).AsList().Items
		}
		found := slices.ContainsFunc(affixes, func(affix jinja.Value) bool { return has(text(c.at(0)), text(affix)) })
		return jinja.NewBool(found), nil
	}
}

// find counts characters, as a slice does.
func find(index func(s, part string) int) function {
	return func(c call) (jinja.Value, error) {
		if isGiven(c.at(2)) {
			return jinja.Undefined(), errBounds
		}
		s := text(c.at(0))
		at := index(s, text(c.at(1)))
		if at > 0 {
			at = utf8.RuneCountInString(s[:at])
		}
		return jinja.NewInt(int64(at)), nil
	}
}

func split(c call) (jinja.Value, error) {
	s, separator, cuts := text(c.at(0)), c.get(1, "sep"), math.Inf(1)
	limit := c.get(2, "maxsplit")
	if isGiven(limit) && number(limit) >= 0 {
		cuts = number(limit)
	}
	// One part more than a list may have is enough to be refused.
	most := int(min(cuts, maxValueBytes/itemBytes)) + 1
	if !isGiven(separator) {
		return textList(words(s, most)), nil
	}
	if text(separator) == "" {
		return jinja.Undefined(), errors.New("a text is split at an empty separator")
	}
	return textList(strings.SplitN(s, text(separator), min(most, strings.Count(s, text(separator))+1))), nil
}

// words cuts a text at white space into at most a number of parts. The last is the rest of the text.
func words(s string, most int) (parts []string) {
	for s = strings.TrimLeftFunc(s, isSpace); s != ""; s = strings.TrimLeftFunc(s, isSpace) {
		end := strings.IndexFunc(s, isSpace)
		if end < 0 || len(parts) == most-1 {
			return append(parts, s)
		}
		parts, s = append(parts, s[:end]), s[end:]
	}
	return parts
}

func replace(c call) (jinja.Value, error) {
	s, old, replacement := text(c.at(0)), text(c.at(1)), text(c.at(2))
	count := float64(strings.Count(s, old))
	if limit := c.get(3, "count"); isGiven(limit) && number(limit) >= 0 {
		count = min(count, number(limit))
	}
	if err := checkSize(count * float64(len(replacement))); err != nil {
		return jinja.Undefined(), err
	}
	return jinja.NewString(strings.Replace(s, old, replacement, int(count))), nil
}

func joinFilter(c call) (jinja.Value, error) {
	return join(c.at(0), text(c.get(1, "d")), c.get(2, "attribute"))
}

func joinMethod(c call) (jinja.Value, error) { return join(c.at(1), text(c.at(0)), jinja.Undefined()) }

func join(items jinja.Value, separator string, attribute jinja.Value) (jinja.Value, error) {
	if items.IsString() {
		return jinja.Undefined(), errors.New("joining the characters of a string is not supported")
	}
	var parts []string
	for key, item := range members(items) {
		switch {
		case items.IsDict():
			item = jinja.NewString(key)
		case isGiven(attribute) && item.IsDict():
			item = item.AsDict().Data[text(attribute)]
		}
		parts = append(parts, text(item))
	}
	if err := checkSize(float64(len(parts)) * float64(len(separator))); err != nil {
		return jinja.Undefined(), err
	}
	return jinja.NewString(strings.Join(parts, separator)), nil
}

// padding reads an indent that is a string or a number of spaces.
func padding(width jinja.Value) string {
	if width.IsString() {
		return width.AsString()
	}
	return strings.Repeat(" ", int(min(max(number(width), 0), maxValueBytes+1)))
}

func indent(c call) (jinja.Value, error) {
	s, pad := text(c.at(0)), "    "
	if width := c.get(1, "width"); isGiven(width) {
		pad = padding(width)
	}
	if err := checkSize(float64(strings.Count(s, "\n")+1) * float64(len(pad))); err != nil {
		return jinja.Undefined(), err
	}
	var out strings.Builder
	if c.get(2, "first").IsTruthy() {
		out.WriteString(pad)
	}
	separator := ""
	for line := range strings.SplitSeq(s, "\n") {
		out.WriteString(separator)
		if separator != "" && (line != "" || c.get(3, "blank").IsTruthy()) {
			out.WriteString(pad)
		}
		out.WriteString(line)
		separator = "\n"
	}
	return jinja.NewString(out.String()), nil
}
