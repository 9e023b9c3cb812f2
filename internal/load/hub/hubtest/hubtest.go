// Package hubtest is a local stand-in for the Hugging Face hub, which serves folders as models.
package hubtest

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Server answers as the hub does: small files through a redirect of its own, weights from a second host.
type Server struct {
	// URL is the hub's address, and Home an empty folder for HF_HOME.
	URL, Home string

	t            testing.TB
	hub, storage *httptest.Server

	mu        sync.Mutex
	models    map[string]*model
	blobs     map[string][]byte // by etag
	requests  []Request
	intercept Interceptor
}

// Request is one that either host received.
type Request struct {
	Method string
	// File is the last element of the path.
	File    string
	Storage bool // sent to the second host
	Header  http.Header
}

// Interceptor sees each request first. It may answer it, or pass it to serve.
type Interceptor func(w http.ResponseWriter, r *http.Request, serve http.Handler)

type model struct {
	main    string
	commits map[string]map[string]string // each one's etags by file name
	token   string
}

// New starts a hub with no models, which stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{t: t, Home: t.TempDir(), models: map[string]*model{}, blobs: map[string][]byte{}}
	hub, files, storage := http.NewServeMux(), http.NewServeMux(), http.NewServeMux()
	hub.HandleFunc("/api/models/{owner}/{name}/revision/{revision}", s.serveListing)
	hub.HandleFunc("/api/resolve-cache/{commit}/{etag}/{file}", s.serveBlob)
	hub.Handle("/", files) // in one mux, the next pattern would conflict with those two
	files.HandleFunc("/{owner}/{name}/resolve/{revision}/{file...}", s.serveResolve)
	storage.HandleFunc("/{etag}/{file}", s.serveBlob)
	s.hub, s.storage = httptest.NewServer(s.observe(hub, false)), httptest.NewServer(s.observe(storage, true))
	s.URL = s.hub.URL
	t.Cleanup(s.Close)
	return s
}

// Close makes the hub unreachable.
func (s *Server) Close() {
	s.hub.Close()
	s.storage.Close()
}

// Env lists, as KEY=value, the variables that point a process at this hub and at Home, and away from the user's own.
func (s *Server) Env() []string {
	return []string{
		"HF_ENDPOINT=" + s.URL, "HF_HOME=" + s.Home, "HF_HUB_CACHE=", "HUGGINGFACE_HUB_CACHE=", "HF_HUB_DISABLE_SYMLINKS=",
		"HF_TOKEN=", "HUGGING_FACE_HUB_TOKEN=", "HF_TOKEN_PATH=", "HF_HUB_DISABLE_IMPLICIT_TOKEN=",
		"HF_HUB_OFFLINE=", "TRANSFORMERS_OFFLINE=", "HF_HUB_ETAG_TIMEOUT=", "HF_HUB_DOWNLOAD_TIMEOUT=",
	}
}

// Setenv applies Env to this process until the test ends.
func (s *Server) Setenv() {
	for _, setting := range s.Env() {
		key, value, _ := strings.Cut(setting, "=")
		s.t.Setenv(key, value)
	}
}

// Add commits the files now in dir to the main branch of owner/name, and returns the commit.
func (s *Server) Add(id, dir string) string {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	etags := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		etags[name] = etagOf(name, content)
		s.blobs[etags[name]] = content
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	if s.models[id] == nil {
		s.models[id] = &model{commits: map[string]map[string]string{}}
	}
	m := s.models[id]
	m.main = fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, etags)))
	m.commits[m.main] = etags
	return m.main
}

// Gate makes an added model need a token.
func (s *Server) Gate(id, token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.models[id].token = token
}

// Intercept replaces the interceptor; nil removes it.
func (s *Server) Intercept(intercept Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// TakeRequests returns the requests since the last call.
func (s *Server) TakeRequests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

func isLarge(name string) bool {
	return slices.Contains([]string{".safetensors", ".bin", ".gguf"}, path.Ext(name))
}

func etagOf(name string, content []byte) string {
	if isLarge(name) {
		return fmt.Sprintf("%x", sha256.Sum256(content))
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

func (s *Server) observe(serve http.Handler, storage bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, Request{r.Method, path.Base(r.URL.Path), storage, r.Header.Clone()})
		intercept := s.intercept
		s.mu.Unlock()
		if intercept != nil {
			intercept(w, r, serve)
		} else {
			serve.ServeHTTP(w, r)
		}
	})
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Error-Code", code)
	w.WriteHeader(status)
}

// lookUp finds the commit that a request names, or refuses the request and returns no etags.
func (s *Server) lookUp(w http.ResponseWriter, r *http.Request) (commit string, etags map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, commit := s.models[r.PathValue("owner")+"/"+r.PathValue("name")], r.PathValue("revision")
	switch {
	case m == nil:
		refuse(w, http.StatusUnauthorized, "RepoNotFound")
	case m.token != "" && r.Header.Get("Authorization") != "Bearer "+m.token:
		refuse(w, http.StatusUnauthorized, "GatedRepo")
	case commit == "main":
		return m.main, m.commits[m.main]
	case m.commits[commit] == nil:
		refuse(w, http.StatusNotFound, "RevisionNotFound")
	default:
		return commit, m.commits[commit]
	}
	return "", nil
}

func (s *Server) blob(etag string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.blobs[etag]
}

func (s *Server) serveResolve(w http.ResponseWriter, r *http.Request) {
	commit, etags := s.lookUp(w, r)
	if etags == nil {
		return
	}
	name := r.PathValue("file")
	w.Header().Set("X-Repo-Commit", commit)
	switch etag := etags[name]; {
	case etag == "":
		refuse(w, http.StatusNotFound, "EntryNotFound")
	case isLarge(name):
		w.Header().Set("X-Linked-Etag", strconv.Quote(etag))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(s.blob(etag))))
		http.Redirect(w, r, s.storage.URL+path.Join("/", etag, path.Base(name)), http.StatusFound)
	default:
		http.Redirect(w, r, path.Join("/api/resolve-cache", commit, etag, path.Base(name)), http.StatusTemporaryRedirect)
	}
}

func (s *Server) serveBlob(w http.ResponseWriter, r *http.Request) {
	if commit := r.PathValue("commit"); commit != "" {
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("ETag", strconv.Quote(r.PathValue("etag")))
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(s.blob(r.PathValue("etag"))))
}

func (s *Server) serveListing(w http.ResponseWriter, r *http.Request) {
	_, etags := s.lookUp(w, r)
	if etags == nil {
		return
	}
	type sibling struct {
		Name string `json:"rfilename"`
		Size int    `json:"size,omitempty"`
	}
	var siblings []sibling
	for _, name := range slices.Sorted(maps.Keys(etags)) {
		siblings = append(siblings, sibling{Name: name})
		if r.FormValue("blobs") == "true" {
			siblings[len(siblings)-1].Size = len(s.blob(etags[name]))
		}
	}
	err := json.NewEncoder(w).Encode(map[string][]sibling{"siblings": siblings})
	if err != nil {
		s.t.Log(err)
	}
}
