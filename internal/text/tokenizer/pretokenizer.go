package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// preTokenizer cuts a text into the pieces that tokens never span. It neither gets nor emits an empty one.
type preTokenizer func(t text, emit func(text)) error

func (t *Tokenizer) addPreTokenizer(spec step) error {
	add := func(p preTokenizer) { t.preTokenizers = append(t.preTokenizers, p) }
	switch spec.Type {
	case "ByteLevel":
		if isSet(spec.AddPrefixSpace) {
			add(addPrefixSpace)
		}
		if isSet(spec.UseRegex) {
			add(isolate(wordScanner(gpt2Word).findAll))
		}
		add(spellBytes)
	case "Metaspace":
		scheme, err := spec.prependScheme()
		if err != nil {
			return err
		}
		t.needsOrigins = scheme == "first"
		add(markSpaces(spec.Replacement, scheme))
		if isSet(spec.Split) {
			add(splitter{literalPattern(spec.Replacement), mergedWithNext, false}.split)
		}
	case "Split":
		p, err := spec.Pattern.compile()
		if err != nil {
			return err
		}
		add(splitter{p, spec.Behavior, spec.Invert}.split)
		return spec.Behavior.check()
	case "Punctuation":
		behavior := cmp.Or(spec.Behavior, isolated)
		add(splitter{classPattern(punctuation), behavior, false}.split)
		return behavior.check()
	case "Digits":
		if spec.IndividualDigits {
			add(isolate(classPattern(digit)))
		} else {
			add(splitter{classPattern(digit), contiguous, false}.split)
		}
	case "WhitespaceSplit":
		add(splitAtSpacesAnd(0))
	case "BertPreTokenizer":
		add(splitAtSpacesAnd(punctuation))
	default:
		return errUnsupported
	}
	return nil
}

func addPrefixSpace(t text, emit func(text)) error {
	if t.s[0] != ' ' {
		t = t.prepend(" ")
	}
	emit(t)
	return nil
}

func (spec step) prependScheme() (string, error) {
	scheme := cmp.Or(spec.PrependScheme, "always")
	switch {
	case utf8.RuneCountInString(spec.Replacement) != 1:
		return "", errors.New("the replacement is not one character")
	case scheme != "always" && scheme != "first" && scheme != "never":
		return "", fmt.Errorf("prepend_scheme %q is %w", scheme, errUnsupported)
	case !isSet(spec.AddPrefixSpace):
		return "never", nil
	}
	return scheme, nil
}

func markSpaces(mark, prependScheme string) preTokenizer {
	spaces := literalPattern(" ")
	return func(t text, emit func(text)) error {
		t, err := t.replace(spaces, mark)
		wanted := prependScheme == "always" || prependScheme == "first" && t.origins[0] == 0
		if wanted && !strings.HasPrefix(t.s, mark) {
			t = t.prepend(mark)
		}
		emit(t)
		return err
	}
}

// splitAtSpacesAnd drops white space, and makes each character of a class a piece of its own.
func splitAtSpacesAnd(alone class) preTokenizer {
	return func(t text, emit func(text)) error {
		start := 0
		for at, r := range t.s {
			c := classOf(r)
			if c&(space|alone) == 0 {
				continue
			}
			if start < at {
				emit(t.slice(start, at))
			}
			start = at + utf8.RuneLen(r)
			if c&space == 0 {
				emit(t.slice(at, start))
			}
		}
		if start < len(t.s) {
			emit(t.slice(start, len(t.s)))
		}
		return nil
	}
}
