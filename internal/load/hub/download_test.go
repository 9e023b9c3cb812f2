package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

func TestProgressStartsBeforeAnyByteAndEndsComplete(t *testing.T) {
	server, _ := serve(t, decoder)
	var calls []Progress
	mustPull(t, Options{Progress: func(p Progress) {
		if p.File != single {
			return
		}
		if calls = append(calls, p); len(calls) == 1 {
			wantRanges(t, server)
		}
	}})
	first, last := calls[0], calls[len(calls)-1]
	if want := (Progress{id, single, cacheOf(server).dir, 0, int64(len(weights))}); first != want || last.Done != want.Total || len(calls) < 3 {
		t.Errorf("%d calls, from %+v to %+v", len(calls), first, last)
	}
}

func TestABrokenDownloadResumes(t *testing.T) {
	for name, breakOff := range map[string]func(*http.Request){
		"dropped": func(*http.Request) { panic(http.ErrAbortHandler) },
		"stalled": func(r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			server, _ := serve(t, decoder)
			m, err := Locate(t.Context(), id, Options{})
			must(t, err)
			must(t, m.FetchTokenizer(t.Context()))
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
			onWeights(server, func(nth int, w http.ResponseWriter, r *http.Request, serve http.Handler) {
				if nth > 0 {
					serve.ServeHTTP(w, r)
					return
				}
				sendStart(w, 1000)
				breakOff(r)
			})
			wantFiles(t, mustPull(t, Options{}).Dir, decoder)
			wantRanges(t, server, "", "bytes=1000-")
		})
	}
}

func TestAnInterruptedRunIsResumedByTheNext(t *testing.T) {
	server, commit := serve(t, decoder)
	onWeights(server, func(_ int, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		sendStart(w, 1000)
		<-r.Context().Done()
	})
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := pull(ctx, id, Options{Progress: func(p Progress) {
		if p.Done == 1000 {
			interrupt()
		}
	}})
	if !errors.Is(err, context.Canceled) || exists(cacheOf(server).file(commit, single)) {
		t.Fatalf("got %v, or half a file is in the snapshot", err)
	}
	server.Intercept(nil)
	wantFiles(t, mustPull(t, Options{}).Dir, decoder)
	wantRanges(t, server, "", "bytes=1000-")
}

func TestWhatAnEarlierRunLeft(t *testing.T) {
	for name, test := range map[string]struct {
		left         string
		ignoreRanges bool
		want         []string
	}{
		"everything":              {left: weights},
		"too much":                {left: weights + "x", want: []string{""}},
		"garbage":                 {left: "wrong", want: []string{"bytes=5-", ""}},
		"a server with no ranges": {left: weights[:5], ignoreRanges: true, want: []string{"bytes=5-"}},
	} {
		t.Run(name, func(t *testing.T) {
			server, _ := serve(t, decoder)
			folder{"blobs/" + weightsEtag + ".incomplete": test.left}.writeTo(t, cacheOf(server).dir)
			if test.ignoreRanges {
				onWeights(server, func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, weights) })
			}
			wantFiles(t, mustPull(t, Options{}).Dir, decoder)
			wantRanges(t, server, test.want...)
		})
	}
}

func TestWrongContentNeverEntersTheCache(t *testing.T) {
	for _, test := range []struct{ file, content string }{
		{single, strings.ToUpper(weights)}, {single, weights + "x"}, {"tokenizer.json", "TOKENS"},
	} {
		server, commit := serve(t, decoder)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.Method == http.MethodGet && path.Base(r.URL.Path) == test.file {
				fmt.Fprint(w, test.content)
			} else {
				serve.ServeHTTP(w, r)
			}
		})
		_, err := pull(t.Context(), id, Options{})
		wantError(t, err, test.file, "checksum")
		left, _ := filepath.Glob(cacheOf(server).incomplete("*"))
		if len(left) > 0 || exists(cacheOf(server).file(commit, test.file)) {
			t.Errorf("%s was kept: %v", test.file, left)
		}
		server.Intercept(nil)
		wantFiles(t, mustPull(t, Options{}).Dir, decoder)
	}
}

// Each Model takes file locks on descriptors of its own, just as another process would.
func TestConcurrentRunsDownloadOnce(t *testing.T) {
	server, commit := serve(t, decoder)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			if _, err := pull(t.Context(), id, Options{}); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	wantFiles(t, cacheOf(server).snapshot(commit), decoder)
	wantRanges(t, server, "")
}

func TestWaitingForALockShowsItsHoldersProgress(t *testing.T) {
	server, _ := serve(t, decoder)
	c := cacheOf(server)
	folder{"blobs/" + weightsEtag + ".incomplete": weights[:7]}.writeTo(t, c.dir)
	must(t, os.MkdirAll(c.locks, 0o700))
	holder := flock.New(c.lock(weightsEtag))
	must(t, holder.Lock())
	defer holder.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := pull(ctx, id, Options{Progress: func(p Progress) {
		if p.File == single && p.Done == 7 {
			interrupt()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantRanges(t, server)
}

func TestTooLittleDiskIsRefusedBeforeDownloading(t *testing.T) {
	var shards []string
	for i := range 200 {
		shards = append(shards, fmt.Sprintf(`"%d":"%d.safetensors"`, i, i))
	}
	server, commit := serve(t, folder{configFile: "{}", index: `{"weight_map":{` + strings.Join(shards, ",") + "}}"})
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if name := path.Base(r.URL.Path); path.Ext(name) == ".safetensors" && !strings.HasSuffix(name, single) {
			describe(w, commit, weightsEtag, "10000000000000")
		} else {
			serve.ServeHTTP(w, r)
		}
	})
	_, err := pull(t.Context(), id, Options{})
	wantError(t, err, "needs 2.0 PB more of disk", "HF_HUB_CACHE")
}

func TestAFileThatNeedsXetIsExplained(t *testing.T) {
	server, _ := serve(t, decoder)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, single) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		serve.ServeHTTP(w, r)
	})
	m, err := Locate(t.Context(), id, Options{})
	must(t, err)
	for size, needsXet := range map[int64]bool{50_000_000_000: false, 50_000_000_001: true} {
		large := file{name: single, size: size, etag: weightsEtag}
		for _, err := range []error{m.repo.fetch(t.Context(), large), errorOf(remoteFile{t.Context(), m.repo, large}.ReadAt(make([]byte, 1), 0))} {
			if err == nil || strings.Contains(err.Error(), "through Xet") != needsXet {
				t.Errorf("%d bytes: got %v", size, err)
			}
		}
	}
}

func errorOf(_ int, err error) error { return err }
