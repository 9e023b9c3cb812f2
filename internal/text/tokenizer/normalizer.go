package tokenizer

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxInsertedBytes = 64
	maxGrowth        = 16 // NFKC's worst case is 11
)

// normalizer rewrites a text that is not empty.
type normalizer func(t text) (text, error)

func (t *Tokenizer) addNormalizer(spec step) error {
	add := func(rewrite func(text) text) {
		t.normalizers = append(t.normalizers, func(t text) (text, error) { return rewrite(t), nil })
	}
	switch spec.Type {
	case "NFC":
		add(unicodeForm{norm.NFC, norm.NFD}.normalize)
	case "NFD":
		add(nfd)
	case "NFKC":
		add(unicodeForm{norm.NFKC, norm.NFKD}.normalize)
	case "NFKD":
		add(unicodeForm{norm.NFKD, norm.NFKD}.normalize)
	case "Lowercase":
		add(func(t text) text { return t.mapRunes(appendLower) })
	case "Strip":
		add(func(t text) text { return strip(t, spec.StripLeft, spec.StripRight) })
	case "Prepend":
		add(func(t text) text { return t.prepend(spec.Prepend) })
	case "Replace":
		p, err := spec.Pattern.compile()
		if err != nil {
			return err
		}
		t.normalizers = append(t.normalizers, func(t text) (text, error) { return t.replace(p, spec.Content) })
	case "BertNormalizer":
		add(newBertNormalizer(spec).normalize)
	case "Precompiled":
		rules, err := newCharacterMap(spec.CharacterMap)
		if err != nil {
			return err
		}
		add(rules.normalize)
	default:
		return errUnsupported
	}
	return nil
}

func normalize(t text, steps []normalizer) (text, error) {
	limit := maxGrowth*len(t.s) + 2*maxInsertedBytes
	for _, rewrite := range steps {
		if t.s == "" {
			break
		}
		var err error
		t, err = rewrite(t)
		if err != nil {
			return text{}, err
		}
		if len(t.s) > limit {
			return text{}, fmt.Errorf("the normalizer makes the text over %d times longer: check tokenizer.json", maxGrowth)
		}
	}
	return t, nil
}

func appendLower(out []byte, r rune) []byte {
	if r == 'İ' { // the only letter whose lower case is two characters
		return append(out, "i\u0307"...)
	}
	return utf8.AppendRune(out, unicode.ToLower(r))
}

func strip(t text, left, right bool) text {
	if left {
		t = t.slice(len(t.s)-len(strings.TrimLeftFunc(t.s, unicode.IsSpace)), len(t.s))
	}
	if right {
		t = t.slice(0, len(strings.TrimRightFunc(t.s, unicode.IsSpace)))
	}
	return t
}
