package texts

import (
	"context"
	"iter"
)

// A full group is several batches of work.
const (
	groupTexts = 256
	groupBytes = 16 << 10
)

// Groups reads ahead while its caller works, and yields whatever has arrived. So a file fills its groups, and a line
// typed at a pipe waits for no other. An error comes after the texts before it.
func Groups(ctx context.Context, texts Stream) iter.Seq2[[]Text, error] {
	return func(yield func([]Text, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		arrived, ready := make(chan Text), make(chan []Text)
		var readErr error
		go func() {
			defer close(arrived)
			readErr = sendAll(ctx, texts, arrived)
		}()
		go gather(ctx, arrived, ready)
		for group := range ready {
			if !yield(group, nil) {
				return
			}
		}
		// After an interrupt, the reader may still be waiting for a line.
		if ctx.Err() != nil {
			yield(nil, ctx.Err())
		} else if readErr != nil {
			yield(nil, readErr)
		}
	}
}

func sendAll(ctx context.Context, texts Stream, out chan<- Text) error {
	for text, err := range texts {
		if err != nil {
			return err
		}
		select {
		case out <- text:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// gather offers its group as soon as that has a text, and goes on filling it until it is taken.
func gather(ctx context.Context, arrived <-chan Text, ready chan<- []Text) {
	defer close(ready)
	var group []Text
	for size := 0; arrived != nil || group != nil; {
		in, out := arrived, ready
		if group == nil {
			out = nil
		} else if len(group) == groupTexts || size >= groupBytes {
			in = nil
		}
		select {
		case text, more := <-in:
			if !more {
				arrived = nil
				continue
			}
			group = append(group, text)
			size += len(text.Text) + len(text.ID)
			if text.Pair != nil {
				size += len(*text.Pair)
			}
		case out <- group:
			group, size = nil, 0
		case <-ctx.Done():
			return
		}
	}
}
