package infer

import (
	"errors"
	"fmt"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan"
)

// Test for these with errors.Is.
var (
	// ErrInvalid marks an error in what the caller asked for: an option, a request, or a task that the model lacks.
	ErrInvalid = errors.New("invalid request")
	// ErrTooLong marks a text that does not fit the model's context. Such an error is also ErrInvalid.
	ErrTooLong = fmt.Errorf("%w: too long", ErrInvalid)
	// ErrNoMemory marks a model that cannot fit in memory, or a text whose KV cache cannot.
	ErrNoMemory = offheap.ErrNoMemory
	// ErrClosed is returned by a model or engine that has been closed.
	ErrClosed = nn.ErrClosed
	// ErrDeviceLost is returned by the models of an engine whose GPU has stopped for good. A new engine may work.
	ErrDeviceLost = vulkan.ErrLost
)

// markedError reads as its cause, and also matches its mark.
type markedError struct{ cause, mark error }

func (e markedError) Error() string { return e.cause.Error() }

func (e markedError) Unwrap() []error { return []error{e.cause, e.mark} }

func invalid(cause error) error {
	if cause == nil {
		return nil
	}
	return markedError{cause, ErrInvalid}
}

func tooLong(cause error) error { return markedError{cause, ErrTooLong} }

// tokenCount words the length of a text that may have been read only in part.
func tokenCount(count int, partial bool) string {
	if partial {
		return fmt.Sprintf("over %d tokens", count)
	}
	return fmt.Sprintf("%d tokens", count)
}
