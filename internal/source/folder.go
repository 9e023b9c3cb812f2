package source

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/infer/infer/internal/chat"
	"github.com/infer/infer/internal/hub"
	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/internal/tokenizer"
	"github.com/infer/infer/weights"
)

// Dir is the Settings in a folder.
type Dir string

func (d Dir) Read(name string) ([]byte, error) {
	return modelfile.Read(d.Path(name), modelfile.MaxConfigBytes)
}

// Path is the file's path.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// folder is what transformers' save_pretrained writes: the user's own, or a snapshot in the hub's cache.
type folder struct {
	Settings
	files *hub.Model
}

func (f folder) Name() string { return f.files.Name }

func (f folder) Dir() string { return f.files.Dir }

func (f folder) Unsure(name string) bool { return slices.Contains(f.files.Skipped, name) }

func (f folder) Tokenizer(ctx context.Context) (*tokenizer.Tokenizer, error) {
	err := f.files.FetchTokenizer(ctx)
	if err != nil {
		return nil, err
	}
	return tokenizer.Load(f.Dir())
}

// Template does not take a partly cached chat model for a base model.
func (f folder) Template() (*chat.Template, error) {
	template, err := chat.Load(f.Dir())
	for _, name := range []string{"tokenizer_config.json", "chat_template.jinja"} {
		if template == nil && err == nil && f.Unsure(name) {
			err = fmt.Errorf("the cache does not say whether %s has a chat template in %s, and the hub is out of reach: "+
				"pull the model once while online, or use a raw prompt", f.Name(), name)
		}
	}
	return template, err
}

func (f folder) WeightBytes(ctx context.Context, _ int64) (int64, error) {
	return f.files.WeightBytes(ctx)
}

func (f folder) Tensors(ctx context.Context, module string) (Tensors, error) {
	err := f.files.FetchWeights(ctx)
	if err != nil {
		return nil, err
	}
	return weights.Open(f.Path(module))
}

func (f folder) Pull(ctx context.Context, dir string) error {
	err := f.files.FetchTokenizer(ctx)
	if err != nil {
		return err
	}
	checked, err := f.Tensors(ctx, "")
	if err != nil {
		return err
	}
	err = checked.Close()
	if err != nil || dir == "" {
		return err
	}
	return f.files.CopyTo(dir)
}
