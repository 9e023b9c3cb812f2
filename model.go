package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/weights"
)

// Task is something that a model can do.
type Task string

// The tasks.
const (
	TaskGenerate Task = "generate"
	TaskEmbed    Task = "embed"
	TaskClassify Task = "classify"
	TaskTag      Task = "tag"
	TaskFillMask Task = "fill-mask"
	TaskRerank   Task = "rerank"
)

// ModelOptions adjust how a model is opened. The zero value suits most uses.
type ModelOptions struct {
	// Task, if set, refuses a model that cannot do it before its weights are fetched.
	Task Task
	// Context is the most tokens in a sequence. The default is the model's own limit, but for a decoder at most 4096.
	Context int
	// Layers, if set, loads only that many layers. It is for timing: the output means nothing.
	Layers int
	// Progress, if set, hears of downloads: before a file's first byte, and as bytes arrive.
	Progress func(Download)
}

// ModelInfo is a model's shape and needs.
type ModelInfo struct {
	Name string `json:"name"`
	// Dir is the folder of the model's files, and empty for random weights.
	Dir string `json:"dir,omitempty"`
	// Tasks starts with the one that the model was trained for.
	Tasks       []Task `json:"tasks"`
	Layers      int    `json:"layers"`
	Hidden      int    `json:"hidden"`
	Heads       int    `json:"heads"`
	KVHeads     int    `json:"kv_heads"`
	FeedForward int    `json:"feed_forward"`
	Vocabulary  int    `json:"vocabulary"`
	Context     int    `json:"context"`
	Parameters  int64  `json:"parameters"`
	// WeightBytes is the size of the weights as stored, and CacheBytes that of the KV cache for a full context.
	WeightBytes int64 `json:"weight_bytes"`
	CacheBytes  int64 `json:"cache_bytes"`
	// Dimensions is the length of an embedding. MaskToken is known once a model that fills masks is open.
	Dimensions int    `json:"dimensions,omitempty"`
	MaskToken  string `json:"mask_token,omitempty"`
}

// Can reports whether the model can do a task.
func (info ModelInfo) Can(task Task) bool { return slices.Contains(info.Tasks, task) }

func (info ModelInfo) require(task Task) error {
	if task == "" || info.Can(task) {
		return nil
	}
	return invalid(fmt.Errorf("%s cannot do %q; it can do %q", info.Name, task, info.Tasks))
}

// family is what differs between decoders and encoders until they are loaded.
type family interface {
	// configure applies the options, and describes the result but for its name and files.
	configure(ModelOptions) (ModelInfo, error)
	// load sets m up to run its tasks.
	load(ctx context.Context, m *Model, source weights.Source) error
}

// Model is a loaded model. It is safe for concurrent use.
type Model struct {
	engine     *Engine
	ownsEngine bool
	info       ModelInfo
	tokenizer  *Tokenizer
	decoder    *decoder
	encoder    *encoder

	free     func() error
	unloaded sync.Once
}

// Open loads a model on an engine of its own, with the default options. The name is a folder, a Hugging Face name
// (owner/name or owner/name@revision), or one of [Aliases].
func Open(ctx context.Context, name string) (*Model, error) {
	engine, err := NewEngine(Options{})
	if err != nil {
		return nil, err
	}
	m, err := engine.Open(ctx, name, ModelOptions{})
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	m.ownsEngine = true
	return m, nil
}

// Open loads a model, named as for the function [Open].
func (e *Engine) Open(ctx context.Context, name string, options ModelOptions) (*Model, error) {
	s, err := locate(ctx, name, options.Progress, false)
	if err != nil {
		return nil, err
	}
	m := &Model{engine: e}
	if m.info, err = s.describe(ctx, options); err != nil {
		return nil, err
	}
	if err := m.info.require(options.Task); err != nil {
		return nil, err
	}
	if available, known := machine.AvailableMemory(); known {
		if err := e.checkMemory(m.info, available); err != nil {
			return nil, err
		}
	}
	if m.tokenizer, err = s.openTokenizer(ctx); err != nil {
		return nil, err
	}
	source, release, err := s.openWeights(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // the files were only read
	if err := s.family.load(ctx, m, source); err != nil {
		return nil, fmt.Errorf("loading %s: %w", m.info.Name, err)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.models == nil {
		return nil, errors.Join(ErrClosed, m.unload())
	}
	e.models[m] = struct{}{}
	return m, nil
}

func (e *Engine) checkMemory(info ModelInfo, available int64) error {
	const scratchShare = 1.03
	needed := int64(scratchShare * float64(e.runtime.Kernels.Precision().Bytes(info.Parameters, info.WeightBytes)))
	if needed > available {
		return fmt.Errorf("%w: %s needs about %s, and %s is available: free some, or use a smaller model or the precision q8 or q4",
			ErrNoMemory, info.Name, machine.FormatBytes(needed), machine.FormatBytes(available))
	}
	return nil
}

// Info describes the model.
func (m *Model) Info() ModelInfo {
	info := m.info
	info.Tasks = slices.Clone(info.Tasks)
	return info
}

// Tokenizer is the model's tokenizer.
func (m *Model) Tokenizer() *Tokenizer { return m.tokenizer }

// Close waits for the running forward pass, and frees the model. Calls in progress, and later ones, return ErrClosed.
func (m *Model) Close() error {
	if m.ownsEngine {
		return m.engine.Close()
	}
	m.engine.mu.Lock()
	delete(m.engine.models, m)
	m.engine.mu.Unlock()
	return m.unload()
}

func (m *Model) unload() (err error) {
	m.unloaded.Do(func() { err = m.free() })
	return err
}

// limit applies an option that may lower one of a model's sizes; 0 leaves the fallback.
func limit(what string, asked, most, fallback int) (int, error) {
	switch {
	case asked == 0:
		return fallback, nil
	case asked < 0 || asked > most:
		return 0, fmt.Errorf("%s must be from 1 to %d for this model, not %d", what, most, asked)
	}
	return asked, nil
}
