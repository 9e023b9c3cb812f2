package infer

import (
	"cmp"
	"context"

	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/load/source"
)

// batchTokens is enough rows to pay for reading the weights, and few enough that the activations stay in the cache.
// A longer text is a batch of its own.
const batchTokens = 512

// openChatForm follows the tokenizer, for a model whose sentence-transformers files call for its chat template.
func (m *Model) openChatForm(from source.Source) (err error) {
	sentence := &m.plan.Sentence
	if sentence.Chat == nil {
		return nil
	}
	m.chatForm, err = newChatForm(from, *sentence.Chat)
	if err == nil && m.info.Can(TaskEmbed) {
		m.info.PromptNames = sentence.PromptNames(m.chatForm.heedsRoles())
	}
	return err
}

// encodeAfter tokenizes an input behind a prompt, as sentence-transformers does.
func (m *Model) encodeAfter(ctx context.Context, prompt string, input Input) (encoded, error) {
	sentence := &m.plan.Sentence
	switch {
	case input.Tokens != nil:
		return m.encode(ctx, input)
	case m.chatForm != nil:
		in := chatInput{prompt: prompt, text: input.Text, pair: input.Pair}
		if input.PromptName == network.Query || input.PromptName == network.Document {
			in.role = input.PromptName
		}
		return m.encodeChat(ctx, in, input.NoTruncate)
	}
	input.Text = sentence.Prepare(prompt + input.Text)
	if sentence.Static {
		return m.encodeStatic(ctx, input)
	}
	if input.Pair != nil {
		input.Pair = new(sentence.Prepare(*input.Pair))
	}
	return m.encode(ctx, input)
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
			if !loop.AllFinite(&m.engine.host.Table.Math, row) {
				broken = loop.ErrNotFinite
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
