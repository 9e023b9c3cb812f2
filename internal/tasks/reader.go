// Package tasks has what is done with a model's hidden states, apart from generating: embedding, classifying, tagging,
// filling masks, answering, reranking and scoring a text. Each task encodes its inputs, takes them through
// Reader.forward, and reads its result from the rows.
package tasks

import (
	"cmp"
	"context"

	"github.com/infer/infer/internal/device/ukernel"
	"github.com/infer/infer/internal/generate/loop"
	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/load/source"
	"github.com/infer/infer/internal/machine"
	"github.com/infer/infer/internal/text/tokenizer"
)

// BatchTokens is enough rows to pay for reading the weights, and few enough that the activations stay in the cache.
// A longer text is a batch of its own.
const BatchTokens = 512

// Network is a model on its device: see network.Network.
type Network interface {
	Answer(ctx context.Context, texts []network.Text, output network.Output, emit network.Emit) error
}

// Reader is a model that reads texts whole. It is safe for concurrent use.
type Reader struct {
	Name      string
	Plan      *network.Plan
	Tokenizer *tokenizer.Tokenizer
	Network   Network
	Math      *ukernel.Math
	Readings  machine.Turns
	// Limit is the most tokens in a text.
	Limit int

	// Prepare sets the rest.
	MaskToken   string
	PromptNames []string
	mask        int
	chatForm    *chatForm // nil unless texts go through the chat template
}

// Prepare needs no Network, so it can refuse a model before its weights are fetched.
func (r *Reader) Prepare(from source.Source) (err error) {
	for _, spelling := range []string{r.Tokenizer.MaskToken(), "<mask>", anyMask} {
		id, known := r.Tokenizer.ID(spelling)
		if known && r.Plan.Offers(network.MaskLogits) {
			r.mask, r.MaskToken = id, spelling
			break
		}
	}
	sentence := &r.Plan.Sentence
	if sentence.Chat != nil {
		r.chatForm, err = newChatForm(from, *sentence.Chat)
	}
	if err == nil && r.Plan.Offers(network.Vectors) {
		r.PromptNames = sentence.PromptNames(r.chatForm != nil && r.chatForm.heedsRoles())
	}
	return err
}

// encodeAfter tokenizes an input behind a prompt, as sentence-transformers does.
func (r *Reader) encodeAfter(ctx context.Context, prompt string, input Input) (encoded, error) {
	sentence := &r.Plan.Sentence
	switch {
	case input.Tokens != nil:
		return r.encode(ctx, input)
	case r.chatForm != nil:
		in := chatInput{prompt: prompt, text: input.Text, pair: input.Pair}
		if input.PromptName == network.Query || input.PromptName == network.Document {
			in.role = input.PromptName
		}
		return r.encodeChat(ctx, in, input.NoTruncate)
	}
	input.Text = sentence.Prepare(prompt + input.Text)
	if sentence.Static {
		return r.encodeStatic(ctx, input)
	}
	if input.Pair != nil {
		input.Pair = new(sentence.Prepare(*input.Pair))
	}
	return r.encode(ctx, input)
}

// forward runs texts through a head, in ragged batches. Emit sees only finite rows.
func (r *Reader) forward(ctx context.Context, output network.Output, texts []encoded, emit network.Emit) error {
	var (
		batch  []network.Text
		broken error
	)
	for first := 0; first < len(texts); first += len(batch) {
		batch = nextBatch(batch[:0], texts[first:])
		err := r.Network.Answer(ctx, batch, output, func(text int, row []float32) {
			if !loop.AllFinite(r.Math, row) {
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
		if i > 0 && tokens > BatchTokens {
			break
		}
		batch = append(batch, texts[i].Text)
	}
	return batch
}
