package infer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infer/infer/internal/hub"
	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/model/bert"
	"github.com/infer/infer/model/tinyllama"
	"github.com/infer/infer/tensor"
	"github.com/infer/infer/weights"
)

// Download is the state of one file's download.
type Download struct {
	Model, File, Destination string
	Done, Total              int64
}

// source is where a model comes from, with its config read and nothing large fetched yet.
type source struct {
	name   string
	files  *hub.Model   // nil for random weights
	dtype  tensor.DType // of random weights
	family family
}

const randomPrefix = "random:"

func randomSources() map[string]source {
	return map[string]source{
		"random:tinyllama": {dtype: tensor.BF16, family: &decoderFamily{config: tinyllama.TinyLlama()}},
		"random:bert":      {dtype: tensor.F32, family: &encoderFamily{config: bert.Base()}},
	}
}

// Aliases lists the short names that stand for models.
func Aliases() []string { return append(hub.Aliases(), slices.Sorted(maps.Keys(randomSources()))...) }

// locate finds a model's files, and fetches only its small settings files.
func locate(ctx context.Context, name string, progress func(Download), refresh bool) (*source, error) {
	if strings.HasPrefix(name, randomPrefix) {
		s, ok := randomSources()[name]
		if !ok {
			return nil, invalid(fmt.Errorf("there is no model %q: the random ones are %q", name, slices.Sorted(maps.Keys(randomSources()))))
		}
		s.name = name
		return &s, nil
	}
	options := hub.Options{Refresh: refresh}
	if progress != nil {
		options.Progress = func(p hub.Progress) { progress(Download(p)) }
	}
	files, err := hub.Locate(ctx, name, options)
	if err != nil {
		return nil, err
	}
	return &source{name: files.Name, files: files}, nil
}

// readConfig picks the model's family, and refuses a model that we cannot run.
func (s *source) readConfig() error {
	if s.family != nil {
		return nil
	}
	var config struct {
		ModelType    string                     `json:"model_type"`
		Quantization map[string]json.RawMessage `json:"quantization_config"`
	}
	if err := modelfile.ReadJSON(filepath.Join(s.files.Dir, "config.json"), modelfile.MaxConfigBytes, &config); err != nil {
		return err
	}
	switch {
	case len(config.Quantization) > 0:
		return fmt.Errorf("%s is a quantised checkpoint (its config.json has quantization_config), which is not supported: "+
			"use the F32, F16 or BF16 model that it was made from", s.name)
	case slices.Contains(tinyllama.Families(), config.ModelType):
		c, err := tinyllama.ReadConfig(s.files.Dir)
		s.family = &decoderFamily{c, s.files}
		return err
	case slices.Contains(bert.Families(), config.ModelType):
		c, err := bert.ReadConfig(s.files.Dir)
		s.family = &encoderFamily{config: c, files: s.files}
		return err
	}
	return fmt.Errorf("%s has the model_type %q, which is not supported: use a model of type %s",
		s.name, config.ModelType, strings.Join(append(tinyllama.Families(), bert.Families()...), ", "))
}

func (s *source) describe(ctx context.Context, options ModelOptions) (ModelInfo, error) {
	if err := s.readConfig(); err != nil {
		return ModelInfo{}, err
	}
	info, err := s.family.configure(options)
	if err != nil {
		return ModelInfo{}, invalid(err)
	}
	info.Name, info.WeightBytes = s.name, info.Parameters*int64(s.dtype.Size())
	if s.files != nil {
		info.Dir = s.files.Dir
		info.WeightBytes, err = s.files.WeightBytes(ctx)
	}
	return info, err
}

// openWeights fetches the weights. They can be read until release is called.
func (s *source) openWeights(ctx context.Context) (_ weights.Source, release func() error, _ error) {
	if s.files == nil {
		return weights.Random(s.dtype, 1), func() error { return nil }, nil
	}
	if err := s.files.FetchWeights(ctx); err != nil {
		return nil, nil, err
	}
	checkpoint, err := weights.Open(s.files.Dir)
	if err != nil {
		return nil, nil, err
	}
	return checkpoint, checkpoint.Close, nil
}

// Describe reports a model's shape and needs without fetching its weights.
func Describe(ctx context.Context, name string, options ModelOptions) (ModelInfo, error) {
	s, err := locate(ctx, name, options.Progress, false)
	if err != nil {
		return ModelInfo{}, err
	}
	return s.describe(ctx, options)
}

// Pull downloads a model, or brings a cached one up to date, and returns its folder. If dir is not empty, it also
// writes the model there as plain files. Progress may be nil.
func Pull(ctx context.Context, name, dir string, progress func(Download)) (string, error) {
	s, err := locate(ctx, name, progress, true)
	if err != nil {
		return "", err
	}
	if s.files == nil {
		return "", invalid(fmt.Errorf("%s has no files: its weights are made when it loads", name))
	}
	if err := s.readConfig(); err != nil {
		return "", err
	}
	if err := s.files.FetchTokenizer(ctx); err != nil {
		return "", err
	}
	_, release, err := s.openWeights(ctx)
	if err != nil {
		return "", err
	}
	if err := release(); err != nil || dir == "" {
		return s.files.Dir, err
	}
	return dir, s.files.CopyTo(dir)
}
