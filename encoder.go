package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infer/infer/internal/generate"
	"github.com/infer/infer/internal/hub"
	"github.com/infer/infer/model/bert"
	"github.com/infer/infer/weights"
)

// batchTokens is enough rows to pay for reading the weights, and few enough that the activations stay in the cache.
// A longer text is a batch of its own.
const batchTokens = 512

type encoderFamily struct {
	config  bert.Config
	files   *hub.Model // nil for random weights
	options ModelOptions
}

// encoder is the part of a Model that answers questions about whole texts.
type encoder struct {
	config  bert.Config
	network *bert.Model
	mask    int
	// cannotEmbed is set where the files that decide the pooling could not be had.
	cannotEmbed error
}

func (f *encoderFamily) configure(options ModelOptions) (ModelInfo, error) {
	c := &f.config
	f.options = options
	context, contextErr := limit("the context", options.Context, c.Positions, min(cmp.Or(c.Sentence.MaxTokens, c.Positions), c.Positions))
	var layersErr error
	c.Layers, layersErr = limit("the layers", options.Layers, c.Layers, c.Layers)
	info := ModelInfo{
		Tasks: f.tasks(c.Offers), Layers: c.Layers, Hidden: c.Hidden, Heads: c.Heads, KVHeads: c.Heads, FeedForward: c.FeedForward,
		Vocabulary: c.Vocabulary, Context: context, Parameters: c.Parameters(), Dimensions: c.Dimensions(),
	}
	return info, errors.Join(layersErr, contextErr)
}

func (f *encoderFamily) tasks(has func(bert.Head) bool) (tasks []Task) {
	taskOf := [...]Task{bert.Pooler: TaskEmbed, bert.Classifier: TaskClassify, bert.Tagger: TaskTag, bert.MaskedLM: TaskFillMask}
	for _, head := range f.config.Offered {
		if !has(head) {
			continue
		}
		if tasks = append(tasks, taskOf[head]); head == bert.Classifier && len(f.config.Labels) == 1 {
			tasks = append(tasks, TaskRerank)
		}
	}
	return tasks
}

func (f *encoderFamily) load(ctx context.Context, m *Model, source weights.Source) error {
	e := &encoder{config: f.config, cannotEmbed: f.checkSentenceFiles()}
	if f.options.Task == TaskEmbed && e.cannotEmbed != nil {
		return e.cannotEmbed
	}
	err := f.readTokenizerSettings(m, e)
	if err != nil {
		return err
	}
	runtime := m.engine.runtime
	if e.network, err = bert.Load(ctx, runtime, f.config, source, max(batchTokens, m.info.Context)); err != nil {
		return err
	}
	m.encoder, m.info.Tasks = e, f.tasks(e.network.Has)
	if err := m.info.require(f.options.Task); err != nil {
		return errors.Join(fmt.Errorf("its weights lack the head that config.json names, so %w", err), e.network.Close())
	}
	m.free = e.network.Close
	return nil
}

// checkSentenceFiles refuses to guess the pooling of a model that another program cached only in part.
func (f *encoderFamily) checkSentenceFiles() error {
	if f.files == nil {
		return nil
	}
	needed := []string{"modules.json"}
	if f.config.Sentence.Declared {
		needed = []string{"sentence_bert_config.json", "config_sentence_transformers.json"}
	}
	for _, name := range needed {
		if slices.Contains(f.files.Skipped, name) {
			return fmt.Errorf("the cache does not say whether %s has a %s, which would change its embeddings, and the hub is "+
				"out of reach: pull the model once while online, or name the folder %s to use just the files that are there",
				f.files.Name, name, f.files.Dir)
		}
	}
	return nil
}

func (f *encoderFamily) readTokenizerSettings(m *Model, e *encoder) (err error) {
	settings := bert.TokenizerSettings{MaxTokens: m.info.Context}
	if f.files != nil {
		if settings, err = bert.ReadTokenizerSettings(f.files.Dir); err != nil {
			return err
		}
	}
	if f.options.Context == 0 && f.config.Sentence.MaxTokens == 0 {
		m.info.Context = min(m.info.Context, settings.MaxTokens)
	}
	for _, spelling := range []string{settings.Mask, "<mask>", anyMask} {
		if id, ok := m.tokenizer.inner.ID(spelling); ok && spelling != "" && f.config.Offers(bert.MaskedLM) {
			e.mask, m.info.MaskToken = id, spelling
			break
		}
	}
	return nil
}

// forward runs texts through a head, in ragged batches. Emit sees only finite rows.
func (m *Model) forward(ctx context.Context, head bert.Head, texts []encoded, emit bert.Emit) error {
	var (
		batch  []bert.Text
		broken error
	)
	for first := 0; first < len(texts); first += len(batch) {
		batch = nextBatch(batch[:0], texts[first:])
		err := m.encoder.network.Forward(ctx, batch, head, func(text int, row []float32) {
			if !generate.AllFinite(&m.engine.runtime.Table.Math, row) {
				broken = generate.ErrNotFinite
			} else {
				emit(first+text, row)
			}
		})
		if err != nil || broken != nil {
			return cmp.Or(err, broken)
		}
	}
	return nil
}

func nextBatch(batch []bert.Text, texts []encoded) []bert.Text {
	tokens := 0
	for i := range texts {
		if tokens += len(texts[i].Tokens); i > 0 && tokens > batchTokens {
			break
		}
		batch = append(batch, texts[i].Text)
	}
	return batch
}
