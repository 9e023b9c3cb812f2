package hub

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infer/infer/internal/load/hub/hubtest"
)

// fail asks for a retry at once, which keeps the tests quick.
func fail(w http.ResponseWriter, status int) {
	w.Header().Set("Retry-After", "0")
	w.WriteHeader(status)
}

func describe(w http.ResponseWriter, commit, etag, size string) {
	w.Header().Set("X-Repo-Commit", commit)
	w.Header().Set("ETag", etag)
	w.Header().Set("Content-Length", size)
}

// mirror serves one commit with none of the hub's redirects or error codes.
func mirror(commit string, files folder) hubtest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		dir, name := path.Split(r.URL.Path)
		content, found := files[name]
		if !found || dir != "/"+id+"/resolve/main/" && dir != "/"+id+"/resolve/"+commit+"/" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		describe(w, commit, fmt.Sprintf(`W/"size-%d"`, len(content)), fmt.Sprint(len(content)))
		fmt.Fprint(w, content)
	}
}

func TestAPlainMirror(t *testing.T) {
	server, commit := serve(t, decoder)
	server.Intercept(mirror(commit, decoder))
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	_, err := Locate(t.Context(), "acme/other", Options{})
	wantError(t, err, "no such model")
	_, err = Locate(t.Context(), id, Options{})
	must(t, err)
	wantFiles(t, mustPull(t, Options{}).Dir, decoder)
	server.TakeRequests()
	mustPull(t, Options{})
	wantNoRequests(t, server)
}

func TestAMirrorWithoutTheCachedCommitProvesNoAbsence(t *testing.T) {
	server, commit := serve(t, decoder)
	fillAsPython(t, cacheOf(server), commit, folder{configFile: "{}"})
	server.Intercept(mirror(strings.Repeat("a", 40), decoder))
	_, err := pull(t.Context(), id, Options{})
	wantError(t, err, "infer pull")
	server.Intercept(nil)
	wantFiles(t, mustPull(t, Options{}).Dir, decoder)
}

func TestARenamedModelIsFollowedWithItsToken(t *testing.T) {
	server, _ := serve(t, decoder)
	server.Gate(id, "secret")
	t.Setenv("HF_TOKEN", "secret")
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if rest, old := strings.CutPrefix(r.URL.Path, "/old/name/"); old {
			http.Redirect(w, r, path.Join("/", id, rest), http.StatusTemporaryRedirect)
		} else {
			serve.ServeHTTP(w, r)
		}
	})
	m, err := pull(t.Context(), "old/name", Options{})
	must(t, err)
	wantFiles(t, m.Dir, decoder)
}

func TestARevisionWithSlashes(t *testing.T) {
	server, commit := serve(t, decoder)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		r.URL.Path, r.URL.RawPath = strings.Replace(r.URL.EscapedPath(), "refs%2Fpr%2F1", "main", 1), ""
		serve.ServeHTTP(w, r)
	})
	_, err := pull(t.Context(), id+"@refs/pr/1", Options{})
	must(t, err)
	wantFiles(t, cacheOf(server).ref(""), folder{"refs/pr/1": commit})
}

func TestTheTokenGoesToTheHubAlone(t *testing.T) {
	for _, saved := range []bool{false, true} {
		server, _ := serve(t, decoder)
		server.Gate(id, "secret")
		folder{"token": "\ufeffsecret\r\n"}.writeTo(t, server.Home)
		if !saved {
			folder{"token": "stale"}.writeTo(t, server.Home)
			t.Setenv("HF_TOKEN", "secret")
		}
		wantFiles(t, mustPull(t, Options{}).Dir, decoder)
		for _, request := range server.TakeRequests() {
			hasToken := request.Header.Get("Authorization") != ""
			if hasToken == request.Storage || request.Storage && request.Method == http.MethodHead || request.Header.Get("Accept-Encoding") != "identity" {
				t.Errorf("sent %+v", request)
			}
		}
	}
}

func TestEachFailureHasItsOwnMessage(t *testing.T) {
	server, _ := serve(t, decoder)
	locate := func(name string) error {
		_, err := Locate(t.Context(), name, Options{})
		return err
	}
	wantError(t, locate("acme/tyni"), `"acme/tyni"`, "check the spelling")
	wantError(t, locate(id+"@v9"), "no such revision")
	server.Gate(id, "secret")
	wantError(t, locate(id), "gated", server.URL+"/"+id, "HF_TOKEN")

	t.Setenv("HF_TOKEN", "expired")
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Error-Message", "Invalid credentials in Authorization header")
		w.WriteHeader(http.StatusUnauthorized)
	})
	wantError(t, locate(id), "rejects the token")

	alternativesToHub := []string{"folder", "HF_ENDPOINT", "smollm2", "random:tinyllama"}
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Error-Message", "This token may not read gated repositories")
		w.WriteHeader(http.StatusForbidden)
	})
	wantError(t, locate(id), append(alternativesToHub, "403", "may not read gated")...)
	server.Close()
	wantError(t, locate(id), append(alternativesToHub, "cannot reach "+server.URL)...)
	if exists(cacheOf(server).dir) {
		t.Error("a failure left a folder in the cache")
	}
}

func TestBusyServersAreRetried(t *testing.T) {
	for _, status := range []int{408, 429, 500, 503} {
		server, _ := serve(t, decoder)
		var requests atomic.Int64
		server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if strings.Contains(r.URL.Path, "/resolve/") && requests.Add(1)%3 != 0 {
				fail(w, status)
			} else {
				serve.ServeHTTP(w, r)
			}
		})
		wantFiles(t, mustPull(t, Options{}).Dir, decoder)
	}
}

func TestRetriesEnd(t *testing.T) {
	for retryAfter, want := range map[string]int{"0": 1 + maxRetries, "3600": 1} {
		server, _ := serve(t, decoder)
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		_, err := Locate(t.Context(), id, Options{})
		wantError(t, err, "429 Too Many Requests")
		if got := len(server.TakeRequests()); got != want {
			t.Errorf("Retry-After %s: %d requests, want %d", retryAfter, got, want)
		}
	}
}

func TestASilentHubIsAskedOnce(t *testing.T) {
	server, _ := serve(t, decoder)
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "0.1")
	server.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	_, err := Locate(t.Context(), id, Options{})
	wantError(t, err, "cannot reach", "timed out")
	if asked := len(server.TakeRequests()); asked > 1 {
		t.Errorf("asked %d times", asked)
	}
}

func TestAFreshDownloadSkipsNothing(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadGateway} {
		server, _ := serve(t, decoder)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.Method == http.MethodGet && path.Base(r.URL.Path) == "tokenizer_config.json" {
				fail(w, status)
			} else {
				serve.ServeHTTP(w, r)
			}
		})
		_, err := pull(t.Context(), id, Options{})
		wantError(t, err, "tokenizer_config.json", fmt.Sprint("HTTP ", status))
	}
}

func TestBadMetadataWritesNothing(t *testing.T) {
	commit := strings.Repeat("a", 40)
	for _, test := range []struct{ commit, etag, size, want string }{
		{"", "", "5", "does not answer as a hub"},
		{"../../x", "abc", "5", `commit "../../x"`},
		{commit, "../../x", "5", `etag "../../x"`},
		{commit, "abc", "256000001", "over the limit of 256 MB"},
	} {
		server, _ := serve(t, decoder)
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			describe(w, test.commit, test.etag, test.size)
		})
		_, err := Locate(t.Context(), id, Options{})
		wantError(t, err, test.want)
		wantFiles(t, server.Home, folder{})
	}
}

// net/http reads the proxy variables once a process, so the client runs in a second one.
func TestHTTPSProxyIsHonoured(t *testing.T) {
	const childMarker = "HUB_TEST_PROXY_CLIENT"
	if os.Getenv(childMarker) != "" {
		_, err := Locate(t.Context(), id, Options{})
		wantError(t, err, "cannot reach")
		return
	}
	if testing.Short() {
		t.Skip("an emulator may be unable to start a second process")
	}
	tunnels := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnels <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	server, _ := serve(t, decoder)
	host := strings.Replace(server.URL, "http://127.0.0.1", "0.0.0.0", 1) // still the test's hub, but loopback addresses bypass proxies
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", fmt.Sprint("-test.timeout=", time.Minute))
	child.Env = append(server.Env(), childMarker+"=1", "HF_ENDPOINT=https://"+host, "HTTPS_PROXY="+proxy.URL)
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if len(tunnels) != 1 || <-tunnels != "CONNECT "+host {
		t.Error("the proxy was not asked for one tunnel to the hub")
	}
}
