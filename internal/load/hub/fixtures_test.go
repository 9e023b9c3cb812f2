package hub

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer/internal/load/hub/hubtest"
)

const (
	id     = "acme/tiny"
	single = "model.safetensors"
	index  = "model.safetensors.index.json"
)

var (
	weights     = strings.Repeat("0123456789abcdefg", 20_000)
	weightsEtag = fmt.Sprintf("%x", sha256.Sum256([]byte(weights)))
	decoder     = folder{configFile: "{}", "tokenizer.json": "tokens", "tokenizer_config.json": "template", single: weights}
)

// folder holds files' contents by their names.
type folder map[string]string

func (f folder) with(more folder) folder {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func (f folder) writeTo(t *testing.T, dir string) string {
	t.Helper()
	for name, content := range f {
		must(t, makeParent(filepath.Join(dir, name)))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func (f folder) write(t *testing.T) string {
	t.Helper()
	return f.writeTo(t, t.TempDir())
}

func wantFiles(t *testing.T, dir string, want folder) {
	t.Helper()
	got := folder{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		got[name] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got the files %.40q, want %.40q", got, want)
	}
}

// serve starts a hub with one model, and points the environment at it and at an empty cache.
func serve(t *testing.T, files folder) (server *hubtest.Server, commit string) {
	t.Helper()
	server = hubtest.New(t)
	server.Setenv()
	return server, server.Add(id, files.write(t))
}

func cacheOf(server *hubtest.Server) cache {
	return newCache(filepath.Join(server.Home, "hub"), id)
}

func pull(ctx context.Context, name string, opts Options) (*Model, error) {
	m, err := Locate(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	if err := m.FetchTokenizer(ctx); err != nil {
		return nil, err
	}
	return m, m.FetchWeights(ctx)
}

func mustPull(t *testing.T, opts Options) *Model {
	t.Helper()
	m, err := pull(t.Context(), id, opts)
	must(t, err)
	return m
}

// onWeights lets a test answer the requests for the weights' content, counted from 0. They must not overlap.
func onWeights(server *hubtest.Server, answer func(nth int, w http.ResponseWriter, r *http.Request, serve http.Handler)) {
	count := make(chan int, 1)
	count <- 0
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.URL.Path != path.Join("/", weightsEtag, single) {
			serve.ServeHTTP(w, r)
			return
		}
		nth := <-count
		count <- nth + 1
		answer(nth, w, r, serve)
	})
}

// sendStart promises all the weights, and sends the first bytes.
func sendStart(w http.ResponseWriter, bytes int) {
	w.Header().Set("Content-Length", fmt.Sprint(len(weights)))
	fmt.Fprint(w, weights[:bytes])
	_ = http.NewResponseController(w).Flush()
}

// wantRanges checks the Range header of each download of weights since the requests were last taken.
func wantRanges(t *testing.T, server *hubtest.Server, want ...string) {
	t.Helper()
	var got []string
	for _, request := range server.TakeRequests() {
		if request.Storage {
			got = append(got, request.Header.Get("Range"))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("weights were requested with the ranges %q, want %q", got, want)
	}
}

func wantNoRequests(t *testing.T, server *hubtest.Server) {
	t.Helper()
	if requests := server.TakeRequests(); len(requests) > 0 {
		t.Errorf("the hub was asked %v", requests)
	}
}

// recordWarnings collects what the default logger is given, until the test ends.
func recordWarnings(t *testing.T) *strings.Builder {
	t.Helper()
	var warnings strings.Builder
	original := log.Writer()
	t.Cleanup(func() { log.SetOutput(original) })
	log.SetOutput(&warnings)
	return &warnings
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
