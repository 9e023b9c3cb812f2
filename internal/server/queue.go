package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
)

// Parsing takes several times a body's size, and cannot be cancelled. So large bodies wait their turn, where it can be.
const (
	largeBodyBytes = 64 << 10
	maxParsers     = 2
)

// task takes its parameters, and answers.
type task func(context.Context, *reply, *params) error

// queued gives work a slot, a deadline and its parameters. The slot comes first, so that it bounds the bodies in memory too.
func (s *Server) queued(work task) handler {
	return func(w *reply, r *http.Request) error {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
		default:
			w.Header().Set("Retry-After", "1")
			return failf(http.StatusTooManyRequests, "rate_limit_exceeded",
				"the server is at its limit of %d requests (--max-requests): try again shortly", cap(s.slots))
		}
		body, err := readBody(w, r, s.config.MaxBodyBytes)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(r.Context(), s.config.Timeout)
		defer cancel()
		err = s.parseAndAnswer(ctx, w, body, work)
		if errors.Is(err, context.DeadlineExceeded) {
			return failf(http.StatusGatewayTimeout, "timeout", "the request took over %v (--timeout): ask for less at once", s.config.Timeout)
		}
		return err
	}
}

func readBody(w *reply, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := failf(http.StatusRequestEntityTooLarge, "request_too_large", "the body is over the limit of %d bytes (--max-body): send less at once", limit)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w.ResponseWriter, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, failf(http.StatusRequestTimeout, "incomplete_body", "the body did not arrive in full within %v: send it again", readTimeout)
	}
	return body, nil
}

func (s *Server) parseAndAnswer(ctx context.Context, w *reply, body []byte, work task) error {
	endTurn := func() {}
	if len(body) > largeBodyBytes {
		select {
		case s.parsers <- struct{}{}:
			endTurn = sync.OnceFunc(func() { <-s.parsers })
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer endTurn()
	p, err := parseParams(body)
	if err != nil {
		return err
	}
	p.parsed = endTurn
	return work(ctx, w, p)
}
