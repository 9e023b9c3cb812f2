package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

// connectTimeout covers DNS, TCP, a proxy and TLS together, however long the user will wait for an answer.
const connectTimeout = 10 * time.Second

func newClient(env environment, id string) *client {
	// With HTTP/2, the retry of a stalled request would share its dead connection.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	c := &client{env: env, id: id}
	c.http = &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: &protocols, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: c.checkRedirect,
	}
	return c
}

// send asks once for the bytes from offset on, and has read take the answer. It gives up whenever the server is silent
// for as long as patience.
func (c *client) send(ctx context.Context, method, address string, offset int64, patience time.Duration, read func(*http.Response) error) error {
	if c.env.offline != nil {
		return unavailableError{c.env.offline}
	}
	watch := newWatchdog(ctx, patience)
	defer watch.stop()
	request, err := http.NewRequestWithContext(watch.ctx, method, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "infer")
	request.Header.Set("Accept-Encoding", "identity") // sizes and offsets must be the file's own
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	c.authorize(request)
	response, err := c.http.Do(request)
	if err != nil {
		return watch.explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return c.statusError(response)
	}
	response.Body = watchedBody{response.Body, watch}
	return read(response)
}

// watchdog cancels a request that makes no headway.
type watchdog struct {
	ctx       context.Context
	cancel    context.CancelCauseFunc
	timer     *time.Timer
	patience  time.Duration
	connected atomic.Bool
}

var errTimeout = errors.New("timed out")

func newWatchdog(ctx context.Context, patience time.Duration) *watchdog {
	w := &watchdog{patience: patience}
	ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(patience, func() { w.cancel(errTimeout) })
	w.ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) {
			w.connected.Store(false)
			w.timer.Reset(min(connectTimeout, patience))
		},
		GotConn: func(httptrace.GotConnInfo) {
			w.connected.Store(true)
			w.timer.Reset(patience)
		},
	})
	return w
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// explain names a network failure without its URL, which may be signed.
func (w *watchdog) explain(err error) error {
	if errors.Is(context.Cause(w.ctx), errTimeout) {
		err = errTimeout
	} else if wrapper, wrapped := errors.AsType[*url.Error](err); wrapped {
		err = wrapper.Err
	}
	return transientError{cause: err, noConnection: !w.connected.Load()}
}

type watchedBody struct {
	io.ReadCloser
	watch *watchdog
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.watch.timer.Reset(b.watch.patience)
	n, err := b.ReadCloser.Read(p)
	b.watch.timer.Stop() // a slow disk is not the server's silence
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.watch.explain(err)
	}
	return n, err
}
