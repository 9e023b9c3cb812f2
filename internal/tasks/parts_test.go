package tasks

import (
	"context"
	"errors"
	"testing"

	"github.com/infer/infer/internal/load/network"
)

// idleNetwork gives no rows, and fails as a real one does once its caller has left.
type idleNetwork struct{}

func (idleNetwork) Answer(ctx context.Context, _ []network.Text, _ network.Output, _ network.Emit) error {
	return ctx.Err()
}

func TestPartsAreMadeOnlyUntilACancellation(t *testing.T) {
	const partTokens = 64
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	made := 0
	text := encoded{parts: func(yield func(encoded, error) bool) {
		for made < 1000 && yield(encoded{Text: network.Text{Tokens: make([]int, partTokens)}}, nil) {
			made++
		}
	}}
	r := &Reader{Network: idleNetwork{}}
	err := r.forwardParts(ctx, network.TokenLabels, []encoded{text}, func(int, encoded, [][]float32) { cancel() })
	if !errors.Is(err, context.Canceled) || made > 2*BatchTokens/partTokens+1 {
		t.Errorf("%v after %d parts", err, made)
	}
}
