package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	maxPatternBytes = 1 << 14
	matchTimeout    = 10 * time.Second
)

// pattern reports the byte ranges of its matches in s, in order.
type pattern func(s string, match func(start, end int)) error

type patternSpec struct {
	String string `json:"String"`
	Regex  string `json:"Regex"`
}

func (spec patternSpec) compile() (pattern, error) {
	switch {
	case spec.String != "":
		return literalPattern(spec.String), nil
	case spec.Regex == "":
		return nil, errors.New("the pattern is empty")
	case len(spec.Regex) > maxPatternBytes:
		return nil, fmt.Errorf("the pattern is over the limit of %d bytes", maxPatternBytes)
	}
	if scanner := wordScanners[spec.Regex]; scanner != nil {
		return scanner.findAll, nil
	}
	return regexPattern(spec.Regex)
}

func literalPattern(literal string) pattern {
	return func(s string, match func(start, end int)) error {
		for done := 0; ; {
			skipped := strings.Index(s[done:], literal)
			if skipped < 0 {
				return nil
			}
			start := done + skipped
			done = start + len(literal)
			match(start, done)
		}
	}
}

// classPattern matches single characters.
func classPattern(c class) pattern {
	return func(s string, match func(start, end int)) error {
		for at, r := range s {
			if c.has(r) {
				match(at, at+len(string(r)))
			}
		}
		return nil
	}
}

func regexPattern(expression string) (pattern, error) {
	re, err := regexp2.Compile(expression, regexp2.Multiline)
	if err != nil {
		return nil, fmt.Errorf("the pattern is not supported: %q", err.Error())
	}
	re.MatchTimeout = matchTimeout
	return func(s string, match func(start, end int)) error {
		matches, err := re.FindAllStringIndex(s, -1)
		if err != nil { // not wrapped, because it quotes the whole text
			return fmt.Errorf("the tokenizer's pattern %q backtracks too much on this text: split the text", expression)
		}
		for _, m := range matches {
			match(m[0], m[1])
		}
		return nil
	}, nil
}
