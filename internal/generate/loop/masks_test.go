package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer/internal/device/kv"
	"github.com/infer/infer/internal/text/grammar"
)

// costlyMatcher has a first mask of many slices: each of the vocabulary's long tokens goes through many patterns.
func costlyMatcher(t *testing.T) func() *grammar.Matcher {
	pieces := make([]string, testVocabulary)
	for id := range pieces {
		pieces[id] = `"` + fmt.Sprintf("%02d%d", id, 7_777_777_777_777*(id+13))
	}
	var branches []string
	for i := range 100 {
		branches = append(branches, fmt.Sprintf(`{"type": "string", "pattern": "^[0-9]*%02d[0-9]{3}x$"}`, i))
	}
	rule, err := new(grammar.Compiler).Compile([]byte(`{"anyOf": [` + strings.Join(branches, ", ") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	vocabulary := grammar.NewVocabulary(pieces, nil, func(string) []int { return nil })
	start := func() *grammar.Matcher { return grammar.NewMatcher(rule, vocabulary) }
	if start().Prepare(10 * maskSlice) {
		t.Fatal("the mask is too cheap to show anything")
	}
	return start
}

func TestACostlyMaskDelaysOnlyItsOwnCall(t *testing.T) {
	loop, decoder := newTestLoop(t, 100)
	start := costlyMatcher(t)
	costly := make([]Request, MaxActive)
	for i := range costly {
		costly[i] = request([]int{5}, 1)
		costly[i].Constraint = start()
	}
	other := newCall(t.Context(), loop, costly)
	loop.Loop.arrivals = append(loop.Loop.arrivals, other)
	var first []kv.Span
	decoder.during = func(_ context.Context, spans []kv.Span) {
		if first == nil {
			first = slices.Clone(spans)
		}
	}
	generate(t, loop, request([]int{3}, 1))
	if len(first) > MaxActive/2 {
		t.Errorf("the neighbour's token waited for %d masks", len(first)-1)
	}

	for finished := 0; finished < len(costly); loop.Loop.await(other) {
		for _, event := range other.receive(nil) {
			if event.Err != nil {
				t.Fatal(event.Err)
			}
			if event.Summary != nil {
				finished++
			}
		}
	}
}
