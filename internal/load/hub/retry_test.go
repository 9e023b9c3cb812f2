package hub

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infer/infer/internal/load/hub/hubtest"
)

// skipPauses makes each pause end at once, and lists them.
func skipPauses(t *testing.T) *[]time.Duration {
	t.Helper()
	var pauses []time.Duration
	original := sleep
	t.Cleanup(func() { sleep = original })
	sleep = func(_ context.Context, pause time.Duration) error {
		pauses = append(pauses, pause)
		return nil
	}
	return &pauses
}

// limit answers 429 to the first so many requests with a method for config.json.
func limit(server *hubtest.Server, method string, times int64, header http.Header) {
	var refused atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method != method || path.Base(r.URL.Path) != configFile || refused.Add(1) > times {
			serve.ServeHTTP(w, r)
			return
		}
		for key, values := range header {
			w.Header()[key] = values
		}
		w.WriteHeader(http.StatusTooManyRequests)
	})
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	for _, test := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{"RateLimit": {`"resolvers";r=0;t=299`}}, 300 * time.Second},
		{http.Header{"RateLimit": {`"api"; r=7; t=9, "resolvers"; r=0; t=54`}, "Retry-After": {"1"}}, 55 * time.Second},
		{http.Header{"RateLimit": {`"resolvers";r=0;t=1`}}, 2 * time.Second},
		{http.Header{"RateLimit": {`"resolvers";r=10;t=299`}}, firstBackoff},
		{http.Header{"RateLimit": {`"resolvers";r=0;t=soon`}}, firstBackoff},
		{http.Header{"Retry-After": {"60"}}, time.Minute},
	} {
		for _, method := range []string{http.MethodHead, http.MethodGet} {
			server, _ := serve(t, decoder)
			pauses, warnings := skipPauses(t), recordWarnings(t)
			limit(server, method, 1, test.header)
			wantFiles(t, mustPull(t, Options{}).Dir, decoder)
			if !slices.Equal(*pauses, []time.Duration{test.want}) {
				t.Errorf("%s with %v: paused for %v, want %v", method, test.header, *pauses, test.want)
			}
			if told := strings.Contains(warnings.String(), "waiting "+test.want.String()); told != (test.want > 5*time.Second) {
				t.Errorf("a pause of %v came with the warnings %q", test.want, warnings)
			}
		}
	}
}

func TestWaitingForARateLimitIsBounded(t *testing.T) {
	for seconds, wantPauses := range map[string]int{"299": 2, "86400": 0, "99999999999999999999": 0} {
		server, _ := serve(t, decoder)
		pauses := skipPauses(t)
		recordWarnings(t)
		limit(server, http.MethodHead, 100, http.Header{"RateLimit": {`"resolvers";r=0;t=` + seconds}})
		_, err := Locate(t.Context(), id, Options{})
		wantError(t, err, "429 Too Many Requests", "try again in", "HF_TOKEN")
		if len(*pauses) != wantPauses {
			t.Errorf("t=%s: paused for %v", seconds, *pauses)
		}
	}
}

func TestWaitingForARateLimitCanBeCancelled(t *testing.T) {
	server, _ := serve(t, decoder)
	recordWarnings(t)
	limit(server, http.MethodHead, 1, http.Header{"RateLimit": {`"resolvers";r=0;t=599`}})
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	original := sleep
	defer func() { sleep = original }()
	sleep = func(ctx context.Context, pause time.Duration) error {
		interrupt()
		return original(ctx, pause)
	}
	_, err := Locate(ctx, id, Options{})
	if !errors.Is(err, context.Canceled) || len(server.TakeRequests()) != 1 {
		t.Errorf("got %v, or the hub was asked again", err)
	}
}
