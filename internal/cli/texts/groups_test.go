package texts

import (
	"errors"
	"strings"
	"testing"
)

func TestGroupsKeepOrderAndBoundsThenGiveTheError(t *testing.T) {
	const lines = 3 * groupTexts
	broken := errors.New("broken")
	for _, text := range []string{"a", strings.Repeat("a", groupBytes/2)} {
		read, failure := 0, error(nil)
		for group, err := range Groups(t.Context(), func(yield func(Text, error) bool) {
			for i := range lines {
				if !yield(Text{Origin: Origin{Line: i + 1}, Text: text}, nil) {
					return
				}
			}
			yield(Text{}, broken)
		}) {
			failure = err
			if len(group) > groupTexts || len(group)*len(text) > groupBytes {
				t.Fatalf("a group of %d texts of %d bytes", len(group), len(text))
			}
			for _, got := range group {
				read++
				if got.Line != read {
					t.Fatalf("line %d, want %d", got.Line, read)
				}
			}
		}
		if read != lines || !errors.Is(failure, broken) {
			t.Errorf("%d lines, then %v", read, failure)
		}
	}
}
