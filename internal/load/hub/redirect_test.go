package hub

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
)

// redirectFrom makes HF_ENDPOINT a mirror that sends every request on to another host.
func redirectFrom(t *testing.T, status int, to string) {
	t.Helper()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			t.Errorf("the mirror got no token for %s", r.URL)
		}
		http.Redirect(w, r, to+r.URL.Path, status)
	}))
	t.Cleanup(front.Close)
	t.Setenv("HF_ENDPOINT", front.URL)
	t.Setenv("HF_TOKEN", "secret")
}

func TestAMirrorsRedirectIsFollowedWithoutTheToken(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		server, _ := serve(t, decoder)
		redirectFrom(t, status, server.URL)
		wantFiles(t, mustPull(t, Options{}).Dir, decoder)
		for _, request := range server.TakeRequests() {
			if request.Header.Get("Authorization") != "" || request.Storage && request.Method == http.MethodHead {
				t.Errorf("after a %d, sent %+v", status, request)
			}
		}
	}
}

func TestAGatedModelBehindARedirectNamesTheHostThatNeedsTheToken(t *testing.T) {
	server, _ := serve(t, decoder)
	server.Gate(id, "secret")
	redirectFrom(t, http.StatusPermanentRedirect, server.URL)
	_, err := Locate(t.Context(), id, Options{})
	wantError(t, err, "gated", "HF_ENDPOINT redirects to "+strings.TrimPrefix(server.URL, "http://"))
}

func TestWhereTheTokenMayGo(t *testing.T) {
	for _, test := range []struct {
		endpoint, address string
		want              bool
	}{
		{"https://hub.test", "https://HUB.test/x", true},
		{"http://hub.test", "https://hub.test/x", true},
		{"https://hub.test", "http://hub.test/x", false},
		{"https://hub.test", "https://hub.test:8443/x", false},
		{"https://hub.test", "https://cdn.hub.test/x", false},
	} {
		serve(t, decoder)
		t.Setenv("HF_ENDPOINT", test.endpoint)
		t.Setenv("HF_TOKEN", "secret")
		env, err := readEnvironment()
		must(t, err)
		next := httptest.NewRequest(http.MethodGet, test.address, nil) // never sent
		next.Header.Set("Authorization", "Bearer secret")
		must(t, newClient(env, id).checkRedirect(next, nil))
		if got := next.Header.Get("Authorization") != ""; got != test.want {
			t.Errorf("from %s to %s, the token is sent: %v", test.endpoint, test.address, got)
		}
	}
}

func TestWhatARedirectSaysOfAFileIsKept(t *testing.T) {
	for _, givesSize := range []bool{false, true} {
		server, commit := serve(t, decoder)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			switch {
			case r.URL.Path == "/store":
				w.Header().Set("ETag", `"the-stores-own"`)
				w.Header().Set("Content-Length", fmt.Sprint(len(weights)))
				fmt.Fprint(w, weights)
			case path.Base(r.URL.Path) == single:
				w.Header().Set("X-Repo-Commit", commit)
				w.Header().Set("X-Linked-Etag", `"`+weightsEtag+`"`)
				if givesSize {
					w.Header().Set("X-Linked-Size", fmt.Sprint(len(weights)))
				}
				http.Redirect(w, r, "/store", http.StatusFound)
			default:
				serve.ServeHTTP(w, r)
			}
		})
		wantFiles(t, mustPull(t, Options{}).Dir, decoder)
		if !exists(cacheOf(server).lock(weightsEtag)) {
			t.Error("the weights were not fetched under the etag that the redirect gave")
		}
	}
}
