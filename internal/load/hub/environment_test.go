package hub

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEnvironment(t *testing.T) {
	home := t.TempDir()
	for _, variable := range []string{"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "HF_ENDPOINT", "HF_TOKEN_PATH"} {
		t.Setenv(variable, "")
	}
	t.Setenv("USERPROFILE", home)
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "1500000000000")
	for _, step := range []struct{ variable, value, want string }{
		{"HOME", home, home + "/.cache/huggingface/hub"},
		{"XDG_CACHE_HOME", "xdg", "xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", home + "/hf/hub"},
		{"HF_HOME", "$HOME/hf", home + "/hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "${XDG_CACHE_HOME}/$NOT_A_VARIABLE", "xdg/$NOT_A_VARIABLE"},
		{"HF_HUB_CACHE", "models", "models"},
	} {
		t.Setenv(step.variable, step.value)
		env, err := readEnvironment()
		must(t, err)
		if filepath.Clean(env.cacheDir) != filepath.Clean(step.want) || env.endpoint.String() != "https://huggingface.co" || env.metadataTimeout.Hours() < 24 {
			t.Errorf("with %s: cache %s, hub %s, timeout %v", step.variable, env.cacheDir, env.endpoint, env.metadataTimeout)
		}
	}
}

func TestBadEnvironment(t *testing.T) {
	for variable, value := range map[string]string{
		"HF_ENDPOINT": "secret", "HF_TOKEN": "secret\nX-Other: 1", "HF_HUB_ETAG_TIMEOUT": "soon", "HF_HUB_DOWNLOAD_TIMEOUT": "0",
	} {
		server, _ := serve(t, decoder)
		t.Setenv(variable, value)
		_, err := Locate(t.Context(), id, Options{})
		if err == nil || !strings.Contains(err.Error(), variable) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", variable, err)
		}
		wantNoRequests(t, server)
	}
}

func TestOfflineVariables(t *testing.T) {
	for _, test := range []struct{ current, older, want string }{
		{"", "1", "TRANSFORMERS_OFFLINE is set"}, {"yes", "0", "HF_HUB_OFFLINE is set"}, {"0", "1", ""},
	} {
		server, _ := serve(t, decoder)
		t.Setenv("HF_HUB_OFFLINE", test.current)
		t.Setenv("TRANSFORMERS_OFFLINE", test.older)
		_, err := Locate(t.Context(), id, Options{})
		if test.want == "" {
			must(t, err)
			continue
		}
		wantError(t, err, test.want)
		wantNoRequests(t, server)
	}
}

func TestTokenVariables(t *testing.T) {
	server, _ := serve(t, decoder)
	folder{"token": "saved"}.writeTo(t, server.Home)
	for _, step := range []struct{ variable, value, want string }{
		{"HUGGING_FACE_HUB_TOKEN", "older", "Bearer older"},
		{"HF_TOKEN", "current", "Bearer current"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", ""},
	} {
		t.Setenv(step.variable, step.value)
		mustPull(t, Options{Refresh: true})
		if got := server.TakeRequests()[0].Header.Get("Authorization"); got != step.want {
			t.Errorf("with %s, sent %q", step.variable, got)
		}
	}
	server.Gate(id, "current")
	_, err := Locate(t.Context(), id, Options{Refresh: true})
	wantError(t, err, "gated", "HF_HUB_DISABLE_IMPLICIT_TOKEN")
}

func TestLinksCanBeTurnedOff(t *testing.T) {
	server, _ := serve(t, decoder)
	linked := mustPull(t, Options{})
	newer := decoder.with(folder{"tokenizer.json": "newer"})
	server.Add(id, newer.write(t))
	t.Setenv("HF_HUB_DISABLE_SYMLINKS", "1")
	plain := mustPull(t, Options{Refresh: true})
	wantFiles(t, plain.Dir, newer)
	wantFiles(t, linked.Dir, decoder)
	for name := range newer {
		target, err := os.Readlink(filepath.Join(plain.Dir, name))
		if err == nil {
			t.Errorf("%s links to %s", name, target)
		}
	}
}
