package hub

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

const (
	maxRetries   = 4
	firstBackoff = 500 * time.Millisecond
	// maxPause limits the total of the pauses between attempts that bring nothing.
	maxPause = 10 * time.Second
)

// transientError is a failure that another attempt may not meet.
type transientError struct {
	cause        error
	noConnection bool
	retryAfter   string // the server's Retry-After header
}

func (e transientError) Error() string { return e.cause.Error() }

func isTransient(err error) bool {
	_, transient := errors.AsType[transientError](err)
	return transient
}

// retry repeats an attempt after transient failures. For a download, received counts its bytes, and any
// advance starts the count of failures afresh. Silence from the start is not retried, so that it fails soon.
func (c *client) retry(ctx context.Context, received *int64, attempt func() error) error {
	if received == nil {
		received = new(int64)
	}
	var (
		furthest = *received
		underway bool
		failures int
		paused   time.Duration
	)
	for {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		failure, transient := errors.AsType[transientError](err)
		if !transient {
			return err
		}
		if *received > furthest {
			furthest, underway, failures, paused = *received, true, 0, 0
			continue
		}
		pause := firstBackoff << failures
		if seconds, err := strconv.ParseUint(failure.retryAfter, 10, 31); err == nil {
			pause = time.Duration(seconds) * time.Second
		}
		silent := failure.noConnection || errors.Is(failure.cause, errTimeout)
		failures, paused = failures+1, paused+pause
		if silent && !underway || failures > maxRetries || paused > maxPause {
			return unavailableError{fmt.Errorf("cannot reach %s (%w): check the network and try again, or %s",
				c.env.endpoint.Redacted(), failure.cause, waysOn)}
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
