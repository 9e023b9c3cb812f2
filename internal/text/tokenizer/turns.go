package tokenizer

import (
	"context"
	"fmt"

	"github.com/infer/infer/internal/machine"
)

// Making tokens of a text can take 50 times its size in memory, so only two long ones are worked on at once.
var longTextTurns = make(machine.Turns, 2)

// AwaitTurn returns once a text of this size may be worked on. The caller calls done when it has the tokens.
func AwaitTurn(ctx context.Context, bytes int) (done func(), err error) {
	const longTextBytes = 256 << 10
	if bytes < longTextBytes {
		return func() {}, nil
	}
	return longTextTurns.Await(ctx)
}

// Count words the length of a text that may have been read only in part.
func Count(tokens int, partial bool) string {
	if partial {
		return fmt.Sprintf("over %d tokens", tokens)
	}
	return fmt.Sprintf("%d tokens", tokens)
}
