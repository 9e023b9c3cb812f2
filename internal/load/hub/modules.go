package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/infer/infer/internal/load/hub/layout"
	"github.com/infer/infer/internal/load/modelfile"
)

const (
	modulesFile = "modules.json"
	maxModules  = 64
)

// module is a step of a sentence-transformers model.
type module struct{ Path, Type string }

func (m module) is(class string) bool { return strings.HasSuffix(m.Type, "."+class) }

func (m module) hasWeights() bool { return m.is("Dense") || m.is("LayerNorm") }

// hasSettings knows that Normalize has had any only under this name.
func (m module) hasSettings() bool {
	return m.hasWeights() || m.is("Pooling") || m.is("LogitScore") || m.is("base.modules.normalize.Normalize")
}

// readModules learns from modules.json, if there is one, where the model's parts are.
func (m *Model) readModules() error {
	var modules []module
	err := modelfile.ReadJSON(filepath.Join(m.Dir, modulesFile), modelfile.MaxConfigBytes, &modules)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(modules) > maxModules {
		return fmt.Errorf("%q lists %d modules in %s, over the limit of %d", m.Name, len(modules), modulesFile, maxModules)
	}
	for _, step := range modules {
		folder := path.Clean(step.Path)
		if folder != "." && !layout.IsInside(folder) {
			return fmt.Errorf("%q names the path %q in %s, which is not inside the model's folder", m.Name, step.Path, modulesFile)
		}
	}
	m.modules = modules
	return nil
}

// IsStatic reports whether modules.json starts with a table of static embeddings.
func (m *Model) IsStatic() bool { return len(m.modules) > 0 && m.modules[0].is("StaticEmbedding") }

// InBody places a file in the folder that has the config, tokenizer and weights: the first module's, or the top one.
func (m *Model) InBody(name string) string {
	if m.IsStatic() || len(m.modules) > 0 && m.modules[0].is("Transformer") {
		return path.Join(m.modules[0].Path, name)
	}
	return name
}

func (m *Model) allInBody(names ...string) (placed []string) {
	for _, name := range names {
		placed = append(placed, m.InBody(name))
	}
	return placed
}

// BodyDir is the path of the body's folder.
func (m *Model) BodyDir() string { return filepath.Join(m.Dir, m.InBody("")) }

// TransformerConfigs lists the files that may have the Transformer module's settings. The first that exists counts.
func (m *Model) TransformerConfigs() (names []string) {
	for _, kind := range []string{"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"} {
		names = append(names, m.InBody("sentence_"+kind+"_config.json"))
	}
	return names
}

// moduleSettings fetches the settings of the modules that have any.
func (m *Model) moduleSettings(ctx context.Context) ([]file, error) {
	names := []string{"config_sentence_transformers.json"}
	for _, step := range m.modules {
		if step.hasSettings() {
			names = append(names, path.Join(step.Path, configFile))
		}
	}
	files, err := m.fetchOptional(ctx, names...)
	if err != nil || m.IsStatic() {
		return files, err
	}
	for _, name := range m.TransformerConfigs() {
		found, err := m.fetchOptional(ctx, name)
		if err != nil || found != nil {
			return append(files, found...), err
		}
	}
	return files, nil
}

// moduleWeights finds the weights of the modules after the first.
func (m *Model) moduleWeights(ctx context.Context) ([]file, error) {
	var names []string
	for _, step := range m.modules {
		if step.hasWeights() {
			names = append(names, path.Join(step.Path, layout.SingleFile))
		}
	}
	return m.findAll(ctx, names, func(name string) error {
		return fmt.Errorf("%q has no %s for its module %q, and a pickle such as pytorch_model.bin is never read: "+
			"load and save the model with sentence-transformers, which writes one", m.Name, layout.SingleFile, path.Dir(name))
	})
}
