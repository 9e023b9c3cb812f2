package texts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// fields are the positions of the names that matter, among an object's keys or a table's columns. One that is not
// there has -1.
type fields struct{ text, id, pair int }

func (r Reader) findFields(names []string) (fields, error) {
	text, textErr := findName(names, r.textField())
	id, idErr := findName(names, "id")
	pair, pairErr := findName(names, cmp.Or(r.PairField, "pair"))
	if pair == text {
		pair = -1
	}
	return fields{text, id, pair}, cmp.Or(textErr, idErr, pairErr)
}

// findName takes any letter case and spaces round the name, unless it is there as it is spelled.
func findName(names []string, wanted string) (int, error) {
	matches := func(name string) bool { return name == wanted }
	if !slices.Contains(names, wanted) {
		matches = func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), wanted) }
	}
	first := slices.IndexFunc(names, matches)
	if slices.ContainsFunc(names[first+1:], matches) {
		return -1, fmt.Errorf("has %q twice: rename one", wanted)
	}
	return first, nil
}

// missingField lists the names that there are, and every way out.
func (r Reader) missingField(origin Origin, noun string, names []string) error {
	const mostNames = 30
	listed := fmt.Sprintf("%.60q", names[:min(len(names), mostNames)])
	if len(names) > mostNames {
		listed += fmt.Sprintf(" and %d more", len(names)-mostNames)
	}
	return fmt.Errorf("%s has no %q %s, only %s: name the text's with --field, give a table's separator with --delimiter, "+
		"or take each line as a text with --input-format text", origin.Place(), r.textField(), noun, listed)
}
