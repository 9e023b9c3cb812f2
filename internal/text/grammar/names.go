package grammar

import (
	"bytes"
	"encoding/json"
	"slices"
	"sort"
	"unicode"
)

// nameTree is a set of names, or of what is left of them after a common start. It never changes, and nil is empty.
type nameTree struct {
	isName   bool
	branches []nameBranch // sorted
}

type nameBranch struct {
	character rune
	rest      *nameTree
}

func newNameTree(b *budget, names []string) *nameTree {
	root := &nameTree{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		t := root
		for _, character := range name {
			if len(t.branches) == 0 || t.branches[len(t.branches)-1].character != character {
				b.spend(4)
				t.branches = append(t.branches, nameBranch{character, &nameTree{}})
			}
			t = t.branches[len(t.branches)-1].rest
		}
		t.isName = true
	}
	return root
}

// place is that of the first branch that is not before a character.
func (t *nameTree) place(character rune) int {
	return sort.Search(len(t.branches), func(i int) bool { return t.branches[i].character >= character })
}

func (t *nameTree) over(lo, hi rune) []nameBranch {
	if t == nil {
		return nil
	}
	return t.branches[t.place(lo):t.place(hi+1)]
}

// charactersLike is a character alone if it has a branch, or else its gap between branches.
func (t *nameTree) charactersLike(character rune) byteRange {
	like := byteRange{0, unicode.MaxRune}
	before, after := t.over(0, character), t.over(character, unicode.MaxRune)
	if len(before) > 0 {
		like.lo = min(before[len(before)-1].character+1, character)
	}
	if len(after) > 0 {
		like.hi = max(after[0].character-1, character)
	}
	return like
}

// with shares all that it can with the tree.
func (t *nameTree) with(name []rune) *nameTree {
	if len(name) == 0 {
		return &nameTree{isName: true, branches: t.branches}
	}
	at, end := t.place(name[0]), t.place(name[0]+1)
	rest := &nameTree{}
	if at < end {
		rest = t.branches[at].rest
	}
	branch := []nameBranch{{name[0], rest.with(name[1:])}}
	return &nameTree{isName: t.isName, branches: slices.Concat(t.branches[:at], branch, t.branches[end:])}
}

// lastString is the content of the name in which some JSON ends.
func lastString(text []byte) (content string) {
	start := bytes.LastIndexByte(text[:len(text)-1], '"')
	for text[start-1] == '\\' {
		start = bytes.LastIndexByte(text[:start], '"')
	}
	_ = json.Unmarshal(text[start:], &content) // the matcher has read it as a string
	return content
}
