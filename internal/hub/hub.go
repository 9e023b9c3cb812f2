// Package hub turns a model's name into a folder, downloading into the Hugging Face cache only what is asked for.
package hub

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/infer/infer/internal/hub/layout"
)

// Progress is the state of one file's download. Destination is the model's folder in the cache.
type Progress struct {
	Model, File, Destination string
	Done, Total              int64
}

// Options govern a model's downloads.
type Options struct {
	// Refresh asks the hub even about a cached model. A newer commit becomes the one in use
	// only when FetchWeights completes it, so that the older one works until then.
	Refresh bool
	// Progress, if set, is called before a file's first byte is requested, then as bytes arrive.
	// The last call for a complete file has Done equal to Total.
	Progress func(Progress)
}

// Locate finds a folder, an alias or owner/name[@revision], and makes sure of config.json and the
// settings files beside it. The tokenizer and the weights wait until they are asked for.
func Locate(ctx context.Context, name string, opts Options) (*Model, error) {
	info, err := os.Stat(name)
	// Whatever else happens to be called "bert" must not hide the alias.
	shadowsAlias := Resolve(name) != name && landmark(name) == ""
	switch {
	case err != nil || shadowsAlias:
		return locateOnHub(ctx, Resolve(name), opts)
	case info.IsDir():
		return locateFolder(name)
	case strings.EqualFold(filepath.Ext(name), ".gguf"):
		return nil, fmt.Errorf("%q is a GGUF file, and %s", name, layout.GGUFAdvice)
	}
	return nil, fmt.Errorf("%q is a single file: name the folder that holds %s, the tokenizer and the safetensors weights", name, configFile)
}

func locateFolder(dir string) (*Model, error) {
	files, err := layout.List(dir)
	if err != nil {
		return nil, err
	}
	if landmark(dir) == "" {
		return nil, noConfig(dir, files)
	}
	m := &Model{Name: dir, Dir: dir}
	return m, m.readModules()
}

// landmarks are the files of which every model has at least one in its top folder.
var landmarks = []string{configFile, modulesFile}

// landmark is the first of those that a folder has, or "".
func landmark(dir string) string {
	for _, name := range landmarks {
		if exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

func locateOnHub(ctx context.Context, name string, opts Options) (*Model, error) {
	id, revision, err := parseName(name)
	if err != nil {
		return nil, err
	}
	repo, err := openRepository(ctx, id, revision, opts)
	if err != nil {
		return nil, err
	}
	m := &Model{Name: name, Dir: repo.cache.snapshot(repo.commit), repo: repo}
	if _, err := m.settingsFiles(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

func noConfig(model string, files []string) error {
	if err := layout.RefuseOtherFormat(model, files); err != nil {
		return err
	}
	return fmt.Errorf("%q has no %s: name a model that transformers' save_pretrained wrote", model, configFile)
}

// unavailableError says that a file cannot be had just now. A cached model does without the optional ones.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

func isUnavailable(err error) bool {
	_, unavailable := errors.AsType[unavailableError](err)
	return unavailable
}
