package infer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/infer/infer/internal/generate"
	"github.com/infer/infer/internal/network"
	"github.com/infer/infer/internal/source"
)

// batchTokens is enough rows to pay for reading the weights, and few enough that the activations stay in the cache.
// A longer text is a batch of its own.
const batchTokens = 512

// checkSentenceFiles refuses to guess the pooling of a model that another program cached only in part.
func checkSentenceFiles(from source.Source, p *network.Plan) error {
	needed := []string{"modules.json"}
	if p.Sentence.Declared {
		needed = []string{"sentence_bert_config.json", "config_sentence_transformers.json"}
	}
	for _, name := range needed {
		if p.Offers(network.Vectors) && from.Unsure(name) {
			return fmt.Errorf("the cache does not say whether %s has a %s, which would change its embeddings, and the hub is "+
				"out of reach: pull the model once while online, or name the folder %s to use just the files that are there",
				from.Name(), name, from.Dir())
		}
	}
	return nil
}

func (m *Model) applyTokenizerSettings(options ModelOptions) {
	t := m.tokenizer.inner
	switch {
	case options.Context != 0 || m.plan.Sentence.MaxTokens != 0 || m.plan.Sentence.Static:
	case m.info.Can(TaskGenerate):
		m.info.EmbedContext = min(m.info.EmbedContext, t.MaxTokens())
	default:
		m.info.Context = min(m.info.Context, t.MaxTokens())
	}
	for _, spelling := range []string{t.MaskToken(), "<mask>", anyMask} {
		id, known := t.ID(spelling)
		if known && m.plan.Offers(network.MaskLogits) {
			m.mask, m.info.MaskToken = id, spelling
			break
		}
	}
}

// forward runs texts through a head, in ragged batches. Emit sees only finite rows.
func (m *Model) forward(ctx context.Context, output network.Output, texts []encoded, emit network.Emit) error {
	var (
		batch  []network.Text
		broken error
	)
	for first := 0; first < len(texts); first += len(batch) {
		batch = nextBatch(batch[:0], texts[first:])
		err := m.network.Answer(ctx, batch, output, func(text int, row []float32) {
			if !generate.AllFinite(&m.engine.host.Table.Math, row) {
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

func nextBatch(batch []network.Text, texts []encoded) []network.Text {
	tokens := 0
	for i := range texts {
		tokens += max(len(texts[i].Tokens), 1) // an empty text still takes a row of the head
		if i > 0 && tokens > batchTokens {
			break
		}
		batch = append(batch, texts[i].Text)
	}
	return batch
}
