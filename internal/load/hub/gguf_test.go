package hub

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var quantised = folder{
	"README.md": "x", "mmproj-F16.gguf": "projector", "tiny.BF16.gguf": "brain floats", "tiny.F16.gguf": "halves",
	"tiny.Q4_K_M.gguf": "four bits", "tiny-IQ4_XS-imat.gguf": "uneven", "tiny-UD-Q4_K_XL.gguf": "dynamic",
	"Q8_0/tiny-Q8_0-00001-of-00002.gguf": "first", "Q8_0/tiny-Q8_0-00002-of-00002.gguf": "second",
}

func (f folder) only(names ...string) folder {
	kept := folder{}
	for _, name := range names {
		kept[name] = f[name]
	}
	return kept
}

func TestATagFetchesThatOneModel(t *testing.T) {
	for name, want := range map[string][]string{
		id + ":Q4_K_M":         {"tiny.Q4_K_M.gguf"},
		"hf.co/" + id + ":f16": {"tiny.F16.gguf"},
		id + ":tiny.BF16.gguf": {"tiny.BF16.gguf"},
		id + ":iq4_xs@main":    {"tiny-IQ4_XS-imat.gguf"},
		id + ":Q4_K_XL":        {"tiny-UD-Q4_K_XL.gguf"},
		id + ":Q8_0":           {"Q8_0/tiny-Q8_0-00001-of-00002.gguf", "Q8_0/tiny-Q8_0-00002-of-00002.gguf"},
	} {
		server, _ := serve(t, quantised.with(decoder))
		m, err := pull(t.Context(), name, Options{})
		must(t, err)
		wantFiles(t, m.Dir, quantised.only(want...))
		copied := t.TempDir()
		must(t, m.CopyTo(copied))
		wantFiles(t, copied, quantised.only(want...))

		server.TakeRequests()
		for _, name := range []string{name, copied, filepath.Join(copied, want[len(want)-1])} {
			again, err := pull(t.Context(), name, Options{})
			must(t, err)
			if len(again.GGUF) != len(want) {
				t.Errorf("%s has the parts %q", name, again.GGUF)
			}
		}
		wantNoRequests(t, server)
	}
}

func TestSeveralChoicesAreListedWithTheirSizes(t *testing.T) {
	serve(t, quantised)
	choices := []string{"9 B  " + id + ":Q4_K_M", "11 B  " + id + ":Q8_0", id + ":F16", id + ":BF16", id + ":UD-Q4_K_XL", id + ":IQ4_XS"}
	for range 2 { // the second time, one is cached
		_, err := Locate(t.Context(), id, Options{})
		wantError(t, err, append(choices, "several")...)
		_, err = Locate(t.Context(), id+":Q4_K", Options{})
		wantError(t, err, append(choices, `no GGUF file with the tag "Q4_K"`)...)
		if strings.Contains(err.Error(), "mmproj") {
			t.Error(err)
		}
		_, err = pull(t.Context(), id+":Q4_K_M", Options{})
		must(t, err)
	}
	dir := quantised.write(t)
	_, err := Locate(t.Context(), dir, Options{})
	wantError(t, err, "9 B  "+filepath.Join(dir, "tiny.Q4_K_M.gguf"))
}

func TestTheOnlyGGUFNeedsNoTag(t *testing.T) {
	only := quantised.only("tiny.Q4_K_M.gguf")
	for _, files := range []folder{only, only.with(folder{configFile: "{}"})} {
		server, _ := serve(t, files)
		wantFiles(t, mustPull(t, Options{}).Dir, files)
		server.TakeRequests()
		if mustPull(t, Options{}).GGUF == nil {
			t.Error("the cached model is not GGUF")
		}
		wantNoRequests(t, server)
	}
}

func TestSafetensorsComeBeforeGGUF(t *testing.T) {
	serve(t, quantised.with(decoder))
	_, err := pull(t.Context(), id+":F16", Options{})
	must(t, err)
	wantFiles(t, mustPull(t, Options{}).Dir, decoder.with(quantised.only("tiny.F16.gguf")))
}

func TestATagIsRefusedWhereThereIsNoGGUF(t *testing.T) {
	serve(t, decoder)
	for range 2 {
		_, err := Locate(t.Context(), id+":Q4_0", Options{})
		wantError(t, err, "has no GGUF file: leave out the tag")
		mustPull(t, Options{})
	}
	_, err := Locate(t.Context(), "no/such:Q4_0", Options{})
	wantError(t, err, "no such model")
}

func TestAGGUFFileIsReadFromTheHubWithoutADownload(t *testing.T) {
	for _, honoursRanges := range []bool{true, false} {
		server, commit := serve(t, quantised)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if !honoursRanges {
				r.Header.Del("Range")
			}
			serve.ServeHTTP(w, r)
		})
		m, err := Locate(t.Context(), id+":Q4_K_M", Options{})
		must(t, err)
		parts, err := m.OpenGGUF(t.Context())
		must(t, err)
		got, err := io.ReadAll(io.NewSectionReader(parts.Parts[0].Content, 5, 3))
		if err != nil || string(got) != "bit" || exists(cacheOf(server).snapshot(commit)) {
			t.Errorf("read %q (%v)", got, err)
		}
	}
}

func TestPullUpdatesAGGUFFile(t *testing.T) {
	server, _ := serve(t, quantised)
	_, err := pull(t.Context(), id+":F16", Options{})
	must(t, err)
	newer := folder{"tiny.F16.gguf": "mended halves"}
	server.Add(id, quantised.with(newer).write(t))
	for _, options := range []Options{{Refresh: true}, {}} {
		m, err := pull(t.Context(), id+":F16", options)
		must(t, err)
		wantFiles(t, m.Dir, newer)
	}
}

func wantListed(t *testing.T, want map[string]int64) {
	t.Helper()
	listed, err := List()
	must(t, err)
	if len(listed) != len(want) || slices.ContainsFunc(listed, func(c Cached) bool { return want[c.Name] != c.Bytes }) {
		t.Errorf("got %+v, want %v", listed, want)
	}
}

func remove(t *testing.T, name string) {
	t.Helper()
	cached, err := FindCached(name)
	must(t, err)
	must(t, cached.Remove())
}

func TestRemovingAGGUFModelLeavesAllElse(t *testing.T) {
	for _, noLinks := range []string{"", "1"} {
		server, commit := serve(t, quantised.with(folder{"copy.Q5_0.gguf": "halves"}))
		t.Setenv("HF_HUB_DISABLE_SYMLINKS", noLinks)
		wantListed(t, nil)
		for _, tag := range []string{"F16", "Q5_0", "Q8_0"} {
			_, err := pull(t.Context(), id+":"+tag, Options{})
			must(t, err)
		}
		remove(t, id+":f16") // whose blob is also Q5_0's
		wantListed(t, map[string]int64{id + ":Q5_0": 6, id + ":Q8_0": 11})
		remove(t, id+":Q8_0")
		wantFiles(t, cacheOf(server).snapshot(commit), folder{"copy.Q5_0.gguf": "halves"})
		remove(t, id+":Q5_0")
		wantListed(t, nil)
		blobs, _ := os.ReadDir(filepath.Join(cacheOf(server).dir, "blobs"))
		if len(blobs) > 0 {
			t.Errorf("the blobs %v remain", blobs)
		}
	}
}

func TestRemovingARepositoryFollowsNoLink(t *testing.T) {
	server, commit := serve(t, decoder)
	server.Add(id+"-2", decoder.write(t))
	mustPull(t, Options{})
	other, err := pull(t.Context(), id+"-2", Options{})
	must(t, err)
	outside := folder{"own.gguf": "mine"}
	dir := outside.write(t)
	must(t, os.Symlink(filepath.Join(dir, "own.gguf"), cacheOf(server).file(commit, "own.Q4_0.gguf")))
	must(t, os.Symlink(dir, cacheOf(server).file(commit, "linked")))

	for name, want := range map[string]string{dir: "not in the cache", "../hub": "not in the cache", "": "not in the cache", id + "@main": "leave out", id + ":F16": "0 GGUF files"} {
		_, err := FindCached(name)
		wantError(t, err, want)
	}
	remove(t, id+":own.gguf")
	remove(t, id+":Q4_0")
	remove(t, id)
	if exists(cacheOf(server).dir) {
		t.Error("the repository remains")
	}
	wantFiles(t, dir, outside)
	wantFiles(t, other.Dir, decoder)
}
