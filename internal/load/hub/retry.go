package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const (
	maxRetries   = 4
	firstBackoff = 500 * time.Millisecond
	// maxPause limits the total of the pauses between attempts that bring nothing. It is two of the hub's rate-limit windows.
	maxPause = 10 * time.Minute
	// longPause is not spent in silence. No backoff is as long.
	longPause = 5 * time.Second
)

// transientError is a failure that another attempt may not meet.
type transientError struct {
	cause        error
	noConnection bool
	// askedPause is how long the server asks to be left alone, if it says.
	askedPause *time.Duration
}

func (e transientError) Error() string { return e.cause.Error() }

// spentQuota finds the seconds until a quota with no requests left is renewed, as in RateLimit: "resolvers";r=0;t=55.
var spentQuota = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// busyError reads how long a busy server asks us to wait.
func busyError(cause error, response *http.Response) transientError {
	text, margin := response.Header.Get("Retry-After"), time.Duration(0)
	quota := spentQuota.FindStringSubmatch(response.Header.Get("RateLimit"))
	if quota != nil && response.StatusCode == http.StatusTooManyRequests {
		text, margin = quota[1], time.Second // the seconds may have been rounded down
	}
	seconds, err := strconv.ParseUint(text, 10, 31) // too large a number gives the largest
	if errors.Is(err, strconv.ErrSyntax) {
		return transientError{cause: cause}
	}
	return transientError{cause: cause, askedPause: new(time.Duration(seconds)*time.Second + margin)}
}

// request repeats send after transient failures. A download's read advances the offset, and any advance
// starts the count of failures afresh. Silence from the start is not retried, so that it fails soon.
func (c *client) request(ctx context.Context, method, address string, offset *int64, patience time.Duration, read func(*http.Response) error) error {
	var (
		furthest = *offset
		underway bool
		failures int
		paused   time.Duration
	)
	for {
		err := c.send(ctx, method, address, *offset, patience, read)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		failure, transient := errors.AsType[transientError](err)
		if !transient {
			return err
		}
		if *offset > furthest {
			furthest, underway, failures, paused = *offset, true, 0, 0
			continue
		}
		pause := firstBackoff << failures
		if failure.askedPause != nil {
			pause = *failure.askedPause
		}
		silent := failure.noConnection || errors.Is(failure.cause, errTimeout)
		failures, paused = failures+1, paused+pause
		if silent && !underway || failures > maxRetries || paused > maxPause {
			return unavailableError{c.explainGivingUp(failure)}
		}
		if pause >= longPause {
			slog.WarnContext(ctx, fmt.Sprintf("%s is busy (%v): waiting %v, as it asks, to go on with %s", c.env.endpoint.Host, failure.cause, pause, c.id))
		}
		err = sleep(ctx, pause)
		if err != nil {
			return err
		}
	}
}

func (c *client) explainGivingUp(failure transientError) error {
	hub := c.env.endpoint.Redacted()
	if failure.askedPause != nil && *failure.askedPause >= longPause {
		return fmt.Errorf("%s is busy (%w): try again in %v, or set HF_TOKEN, since accounts have higher limits", hub, failure.cause, *failure.askedPause)
	}
	return fmt.Errorf("cannot reach %s (%w): check the network and try again, or %s", hub, failure.cause, alternativesToHub)
}

// sleep is a variable so that tests need not wait.
var sleep = func(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
