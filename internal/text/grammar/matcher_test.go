package grammar

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAMaskIsTheSameHoweverItsWorkIsSplit(t *testing.T) {
	rule := mustCompile(t, `{"type": "string", "pattern": "^[a-c世界]*x{0,32}$"}`)
	whole, split := NewMatcher(rule, testVocabulary), NewMatcher(rule, testVocabulary)
	for _, text := range []string{`"`, "ab\xe4", "\xb8\x96x"} {
		if !whole.TakeText(text) || !split.TakeText(text) || split.TakeText("x!") {
			t.Fatalf("%q is not taken, or more is", text)
		}
		calls := 1
		for ; !split.Prepare(1); calls++ {
			split.Forced()
		}
		want, _ := whole.Allowed()
		got, err := split.Allowed()
		if err != nil || calls == 1 || !slices.Equal(got, want) || !whole.Prepare(0) {
			t.Errorf("after %q and %d calls, got %x (%v), want %x", text, calls, got, err, want)
		}
	}
}

// wordVocabulary has the bytes, and then every word of up to three of some letters.
func wordVocabulary() *Vocabulary {
	pieces := slices.Clone(testPieces[:256])
	for i := 0; i < len(pieces); i++ {
		for letter := 'a'; letter <= 't' && len(pieces[i]) < 3 && pieces[i] >= "a" && pieces[i] < "u"; letter++ {
			pieces = append(pieces, pieces[i]+string(letter))
		}
	}
	return NewVocabulary(append(pieces, "abc7", "atb1\"", "b\""), nil, func(string) []int { return nil })
}

func checkMask(t *testing.T, m *Matcher) {
	t.Helper()
	mask, err := m.Allowed()
	if err != nil {
		t.Fatal(err)
	}
	mask = slices.Clone(mask)
	for id, piece := range m.vocabulary.pieces {
		isSampled := id%17 == 0 || len(piece) != 3
		if isSampled && (mask[id/64]>>(id%64)&1 == 1) != (m.follow(append(m.text, piece...), len(m.text)) != nil) {
			t.Fatalf("after %s, the mask is wrong about %q", m.text, piece)
		}
	}
}

func TestManyPatternsAreFollowedApart(t *testing.T) {
	branches := make([]string, 200)
	for i := range branches {
		branches[i] = fmt.Sprintf(`{"type": "string", "pattern": "^[^0-9%c]*%c[a-s]{1,3}%d$"}`, 'a'+i%10, 'a'+i%20, i)
	}
	m := NewMatcher(mustCompile(t, `{"anyOf": [`+strings.Join(branches, ", ")+`]}`), wordVocabulary())
	m.TakeText(`"h`)
	checkMask(t, m)
	if m.next.apart == nil || m.next.work > 3*togetherWork {
		t.Errorf("it took %d steps", m.next.work)
	}
}

func TestPlainTokensAreWorkedOutOnceFarFromALimit(t *testing.T) {
	m, walks := NewMatcher(mustCompile(t, `{"pattern": "^[a-r]{2,200}s$"}`), wordVocabulary()), 0
	m.TakeText(`"`)
	for range 50 {
		checkMask(t, m)
		if m.next.visited > worthKeeping {
			walks++
		}
		m.TakeText("abcd")
	}
	if walks > 12 {
		t.Errorf("the vocabulary was walked %d times", walks)
	}
}

func TestAMatcherKeepsLittle(t *testing.T) {
	waiting := NewMatcher(mustCompile(t, `{"enum": [`+repeated(`{"a": %d, "b": %d}`, 400)+`]}`), testVocabulary)
	waiting.Forced()
	if waiting.bytes > 0 || !waiting.TakeText(`{"b": 8, "a": 7}`) {
		t.Errorf("before its first mask it keeps %d bytes, or has lost its place", waiting.bytes)
	}
	m := NewMatcher(mustCompile(t, `{"items": {"multipleOf": 999983}}`), testVocabulary)
	m.TakeText("[")
	for i := 1; i < 100; i++ {
		for _, b := range []byte(fmt.Sprint(i*i*999983, ", ")) {
			_, err := m.Allowed()
			if err != nil || !m.Take(int(b)) || len(m.all) > maxCacheBytes/stateBytes {
				t.Fatalf("after %s it has %d states (%v)", m.text, len(m.all), err)
			}
		}
	}
}
