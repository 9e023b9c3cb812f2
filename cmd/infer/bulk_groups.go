package main

import (
	"context"
	"iter"
)

// A full group is several batches of work.
const (
	groupTexts = 256
	groupBytes = 16 << 10
)

// groups reads ahead while its caller works, and yields whatever has arrived. So a file fills its groups, and a line
// typed at a pipe waits for no other. An error comes after the texts before it.
func groups(ctx context.Context, texts iter.Seq2[inputText, error]) iter.Seq2[[]inputText, error] {
	return func(yield func([]inputText, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		arrived, ready := make(chan inputText), make(chan []inputText)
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
		if err := ctx.Err(); err != nil {
			yield(nil, err)
		} else if readErr != nil {
			yield(nil, readErr)
		}
	}
}

func sendAll(ctx context.Context, texts iter.Seq2[inputText, error], out chan<- inputText) error {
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
func gather(ctx context.Context, arrived <-chan inputText, ready chan<- []inputText) {
	defer close(ready)
	var group []inputText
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
			if group, size = append(group, text), size+len(text.text)+len(text.ID); text.pair != nil {
				size += len(*text.pair)
			}
		case out <- group:
			group, size = nil, 0
		case <-ctx.Done():
			return
		}
	}
}
