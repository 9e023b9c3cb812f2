package grammar

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

const maxPatternBytes = 4 << 10

// A schema's patterns are ECMAScript's, whose white space is not only ASCII's. Each ends in a range, so that a dash
// after it makes none.
const (
	spaces    = `\t-\r \x{a0}\x{1680}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}\x{2000}-\x{200a}`
	nonSpaces = `\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}` +
		`\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

// Go's parser takes no count over 1,000, and nothing that looks around. So they go through it as groups with these
// names: an empty one after a star for a count, as in count_1_2000.
const countGroup, lookGroup = "infer_count_", "infer_look"

var patternPiece = regexp.MustCompile(`(?s)\\[ux]\{[[:xdigit:]]+\}|\\u[[:xdigit:]]{4}|\\.|\{\d{1,9}(,\d{0,9})?\}\??|\(\?<?[=!]|.`)

func inGoSyntax(pattern string, isLoose bool) string {
	inClass := false
	return patternPiece.ReplaceAllStringFunc(pattern, func(piece string) string {
		class := map[string]string{`\s`: spaces, `\S`: nonSpaces}[piece]
		switch {
		case class != "" && inClass:
			return class
		case class != "":
			return "[" + class + "]"
		case len(piece) > 2 && piece[:2] == `\u`:
			return `\x{` + strings.Trim(piece[2:], "{}") + "}"
		case piece == "[" && inClass:
			return `\[`
		case piece == "[" || piece == "]":
			inClass = piece == "["
		case inClass:
		case piece == ".":
			return `[^\n\r\x{2028}\x{2029}]`
		case len(piece) > 1 && piece[0] == '{':
			return "*(?P<" + countGroup + strings.ReplaceAll(strings.Trim(piece, "{}?"), ",", "_") + ">)"
		case len(piece) > 1 && piece[0] == '(' && isLoose:
			return "(?P<" + lookGroup + ">"
		case (piece == `\b` || piece == `\B`) && isLoose:
			return "(?:)"
		}
		return piece
	})
}

// parsePattern, if loose, takes whatever looks around to hold, which can only add texts.
func parsePattern(pattern string, isLoose bool) *syntax.Regexp {
	if len(pattern) > maxPatternBytes {
		refuse("a pattern is over the limit of %d bytes", maxPatternBytes)
	}
	parsed, err := syntax.Parse(inGoSyntax(pattern, isLoose), syntax.Perl)
	if err != nil || !resolveGroups(parsed) {
		refuse("the pattern %.80q is not valid, or looks ahead, behind or back, which is not supported", pattern)
	}
	return parsed
}

// resolveGroups puts what they stand for in place of the groups that inGoSyntax made, and says whether that is valid.
func resolveGroups(re *syntax.Regexp) (isValid bool) {
	if re.Name == lookGroup {
		*re = syntax.Regexp{Op: syntax.OpEmptyMatch}
	}
	isCount := func(sub *syntax.Regexp) bool { return strings.HasPrefix(sub.Name, countGroup) }
	for i, sub := range re.Sub {
		if !resolveGroups(sub) {
			return false
		}
		if isCount(sub) && (re.Op != syntax.OpConcat || i == 0 || !applyCount(re.Sub[i-1], sub.Name[len(countGroup):])) {
			return false
		}
	}
	re.Sub = slices.DeleteFunc(re.Sub, isCount)
	return true
}

func applyCount(star *syntax.Regexp, count string) (isValid bool) {
	if star.Op != syntax.OpStar {
		return false
	}
	least, most, isRange := strings.Cut(count, "_")
	if !isRange {
		most = least
	}
	atLeast, err := strconv.ParseUint(least, 10, 31)
	atMost, _ := strconv.ParseUint(most, 10, 31) // 0 if there is none
	star.Op, star.Min, star.Max = syntax.OpRepeat, int(atLeast), int(atMost)
	if most == "" {
		star.Max = -1
	}
	return err == nil && (most == "" || atLeast <= atMost)
}
