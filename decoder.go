package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/infer/infer/internal/chat"
	"github.com/infer/infer/internal/generate"
	"github.com/infer/infer/internal/hub"
	"github.com/infer/infer/internal/kv"
	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/model/tinyllama"
	"github.com/infer/infer/weights"
)

const (
	defaultContext = 4096
	// idleContexts is how much finished texts may keep for later ones, in full contexts.
	idleContexts = 2
)

type decoderFamily struct {
	config tinyllama.Config
	files  *hub.Model // nil for random weights
}

// decoder is the part of a Model that generates.
type decoder struct {
	loop *generate.Loop
	// template is loaded on first use, so that a broken one does not stand in the way of raw prompts.
	template func() (*chat.Template, error)
}

func (f *decoderFamily) configure(options ModelOptions) (ModelInfo, error) {
	c := &f.config
	var layersErr, contextErr error
	c.Layers, layersErr = limit("the layers", options.Layers, c.Layers, c.Layers)
	c.Context, contextErr = limit("the context", options.Context, c.Context, min(c.Context, defaultContext))
	return ModelInfo{
		Tasks: []Task{TaskGenerate}, Layers: c.Layers, Hidden: c.Hidden, Heads: c.Heads, KVHeads: c.KVHeads,
		FeedForward: c.FeedForward, Vocabulary: c.Vocabulary, Context: c.Context, Parameters: c.Parameters(),
		CacheBytes: int64(kv.Pages(c.Context)) * int64(c.CacheShape().PageBytes()),
	}, errors.Join(layersErr, contextErr)
}

func (f *decoderFamily) load(ctx context.Context, m *Model, source weights.Source) error {
	c, runtime := f.config, m.engine.runtime
	network, err := tinyllama.Load(ctx, runtime, c, source, generate.MaxBatchTokens)
	if err != nil {
		return err
	}
	pages := (generate.MaxActive + idleContexts) * kv.Pages(c.Context)
	if available, known := machine.AvailableMemory(); known {
		pages = min(pages, max(int(machine.CacheShare(available))/c.CacheShape().PageBytes(), 1))
	}
	// A chat model's configs often name only the end of a document, and its tokenizer the end of a turn.
	endOfTurn, named := m.tokenizer.inner.EndToken()
	if named {
		c.EndTokens = append(c.EndTokens, endOfTurn)
	}
	loop := generate.NewLoop(generate.Config{
		Decoder: network, Pool: kv.NewPool(c.CacheShape(), pages), Math: &runtime.Table.Math,
		Vocabulary: c.Vocabulary, EndTokens: c.EndTokens, IdlePages: idleContexts * kv.Pages(c.Context),
	})
	m.decoder = &decoder{loop: loop, template: sync.OnceValues(f.loadTemplate)}
	m.free = func() error {
		loop.Close()
		return network.Close()
	}
	return nil
}

// loadTemplate returns nil for a base model, but does not take a partly cached chat model for one.
func (f *decoderFamily) loadTemplate() (*chat.Template, error) {
	if f.files == nil {
		return nil, nil
	}
	template, err := chat.Load(f.files.Dir)
	for _, name := range []string{"tokenizer_config.json", "chat_template.jinja"} {
		if template == nil && err == nil && slices.Contains(f.files.Skipped, name) {
			err = fmt.Errorf("the cache does not say whether %s has a chat template in %s, and the hub is out of reach: "+
				"pull the model once while online, or use a raw prompt", f.files.Name, name)
		}
	}
	return template, err
}

func (m *Model) checkTokens(tokens []int) error {
	for _, token := range tokens {
		if token < 0 || token >= m.info.Vocabulary {
			return invalid(fmt.Errorf("the token id %d is outside the vocabulary of %s, which has %d", token, m.info.Name, m.info.Vocabulary))
		}
	}
	return nil
}
