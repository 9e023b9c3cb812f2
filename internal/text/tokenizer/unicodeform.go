package tokenizer

import (
	"maps"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// unicodeForm normalizes character by character. On a whole text, package norm would lose the origins, and would
// insert a joiner into a run of over 30 combining marks.
type unicodeForm struct{ form, decomposition norm.Form }

func nfd(t text) text { return unicodeForm{norm.NFD, norm.NFD}.normalize(t) }

func (f unicodeForm) normalize(t text) text {
	if f.form.QuickSpanString(t.s) == len(t.s) {
		return t
	}
	edits := decompose(t.s, f.decomposition)
	sortMarks(edits)
	if f.form != f.decomposition {
		edits = compose(edits)
	}
	return t.apply(edits)
}

func decompose(s string, form norm.Form) []edit {
	edits := make([]edit, 0, len(s))
	var parts []byte
	for at, r := range s {
		if !unstable.has(r) {
			edits = append(edits, edit{r, 0})
			continue
		}
		parts = form.AppendString(parts[:0], s[at:at+utf8.RuneLen(r)])
		for i, part := range string(parts) {
			edits = append(edits, edit{part, int32(min(i, 1))})
		}
	}
	return edits
}

func combiningClass(r rune) uint8 {
	if !unstable.has(r) {
		return 0
	}
	return norm.NFD.PropertiesString(string(r)).CCC()
}

func sortMarks(edits []edit) {
	for start := 0; start < len(edits); start++ {
		end := start
		for end < len(edits) && combiningClass(edits[end].r) != 0 {
			end++
		}
		if end-start > 1 {
			sortByClass(edits[start:end])
		}
		start = end
	}
}

// sortByClass is a stable sort in linear time, since a run can have millions of marks.
func sortByClass(marks []edit) {
	byClass := map[uint8][]edit{}
	for _, mark := range marks {
		class := combiningClass(mark.r)
		byClass[class] = append(byClass[class], mark)
	}
	sorted := marks[:0]
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		sorted = append(sorted, byClass[class]...)
	}
}

func compose(edits []edit) []edit {
	out := edits[:0]
	starter, lastClass := -1, uint8(0)
	for _, e := range edits {
		combining := combiningClass(e.r)
		if starter >= 0 && (starter == len(out)-1 || lastClass < combining) {
			if composite, ok := composePair(out[starter].r, e.r); ok {
				out[starter] = edit{composite, out[starter].growth + e.growth - 1}
				continue
			}
		}
		if combining == 0 {
			starter = len(out)
		}
		out, lastClass = append(out, e), combining
	}
	return out
}

func composePair(first, second rune) (rune, bool) {
	if norm.NFC.PropertiesString(string(second)).BoundaryBefore() {
		return 0, false
	}
	composed := norm.NFC.String(string(first) + string(second))
	r, size := utf8.DecodeRuneInString(composed)
	return r, size == len(composed) && unstable.has(r)
}
