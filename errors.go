package infer

import (
	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/device/offheap"
	"github.com/infer/infer/internal/device/vulkan"
	"github.com/infer/infer/internal/mistake"
)

// Test for these with errors.Is.
var (
	// ErrInvalid marks an error in what the caller asked for: an option, a request, or a task that the model lacks.
	ErrInvalid = mistake.ErrInvalid
	// ErrTooLong marks a text that does not fit the model's context. Such an error is also ErrInvalid.
	ErrTooLong = mistake.ErrTooLong
	// ErrNoMemory marks a model that cannot fit in memory, or a text whose KV cache cannot.
	ErrNoMemory = offheap.ErrNoMemory
	// ErrClosed is returned by a model or engine that has been closed.
	ErrClosed = nn.ErrClosed
	// ErrDeviceLost is returned by the models of an engine whose GPU has stopped for good. A new engine may work.
	ErrDeviceLost = vulkan.ErrLost
)
