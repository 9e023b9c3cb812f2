package grammar

import (
	"slices"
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
