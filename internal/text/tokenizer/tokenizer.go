// Package tokenizer turns text into token ids and back, as transformers does for the same tokenizer.json and
// settings. Start at [Load].
package tokenizer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"
)

// MaxTextBytes is the length of the longest text that can be encoded.
const MaxTextBytes = 16 << 20

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	vocabulary    vocabulary
	added         addedTokens
	normalizers   []normalizer
	preTokenizers []preTokenizer
	model         model
	layout        layout
	decoder       decoder
	settings      appliedSettings

	needsOrigins   bool // a step treats the start of the text specially
	decodesEveryID bool
	encoders       sync.Pool
}

// Input is a text, or a pair of texts, for an encoder model.
type Input struct {
	Text, Pair string
	HasPair    bool
	// MaxTokens counts special tokens too. The longer text of a pair is cut first, and 0 cuts nothing.
	MaxTokens int
	Offsets   bool
}

// Encoding is a tokenized Input.
type Encoding struct {
	IDs, TypeIDs []int
	Special      []bool // added by the post-processor, not found in the text
	Offsets      []Span // only if asked for; each within its own text of a pair
	Dropped      []int  // the ids that MaxTokens cut off, as far as they were read
	Partial      bool   // more were cut off than were read
}

// Span is a range of code points. An invalid byte counts as one.
type Span struct{ Start, End int }

// Encode returns a text's ids. Each byte that is not valid UTF-8 reads as U+FFFD.
func (t *Tokenizer) Encode(text string, addSpecial bool) ([]int, error) {
	ids, _, err := t.EncodeUpTo(context.Background(), text, addSpecial, 0)
	return ids, err
}

// EncodeUpTo is Encode for a caller that refuses a text of over maxTokens, unless that is 0. Of such a text it may
// read only a part, which has too many ids as well.
func (t *Tokenizer) EncodeUpTo(ctx context.Context, text string, addSpecial bool, maxTokens int) (ids []int, partial bool, err error) {
	tokens, err := t.read(ctx, text, need{tokens: maxTokens})
	if err != nil || !addSpecial {
		return tokens.ids, tokens.partial, err
	}
	return t.layout.single.fill([2]sequence{tokens}, false).IDs, tokens.partial, nil
}

// EncodeInput encodes a text or a pair with its special tokens. It reads little more than MaxTokens leaves.
func (t *Tokenizer) EncodeInput(ctx context.Context, in Input) (Encoding, error) {
	if in.HasPair {
		return t.encodeInto(ctx, t.layout.pair, in)
	}
	return t.encodeInto(ctx, t.layout.single, in)
}

// EncodeBare is EncodeInput for one text that already spells its special tokens, so none are added.
func (t *Tokenizer) EncodeBare(ctx context.Context, text string, maxTokens int) (Encoding, error) {
	return t.encodeInto(ctx, plainLayout().single, Input{Text: text, MaxTokens: maxTokens})
}

func (t *Tokenizer) encodeInto(ctx context.Context, template template, in Input) (Encoding, error) {
	room := in.MaxTokens - template.specialCount()
	if in.MaxTokens != 0 && room < 0 {
		return Encoding{}, fmt.Errorf("a limit of %d tokens cannot hold the %d special tokens: raise it",
			in.MaxTokens, template.specialCount())
	}
	texts, err := t.readInput(ctx, in)
	if err != nil {
		return Encoding{}, err
	}
	partial := texts[0].partial || texts[1].partial
	var dropped []int
	if in.MaxTokens != 0 {
		dropped = t.truncate(&texts, room)
	}
	encoding := template.fill(texts, in.Offsets)
	encoding.Dropped, encoding.Partial = dropped, partial
	return encoding, nil
}

// readInput reads as far as truncation needs, which includes knowing which text of a pair is the shorter.
func (t *Tokenizer) readInput(ctx context.Context, in Input) (texts [2]sequence, err error) {
	n := need{tokens: in.MaxTokens, exact: true, offsets: in.Offsets}
	if t.settings.truncatesLeft {
		n.tokens = 0
	}
	texts[0], err = t.read(ctx, in.Text, n)
	if err != nil || !in.HasPair {
		return texts, err
	}
	texts[1], err = t.read(ctx, in.Pair, n)
	for err == nil {
		shorter, longer := byLength(&texts)
		if !texts[shorter].partial {
			break
		}
		n.tokens = len(texts[longer].ids)
		texts[shorter], err = t.read(ctx, [2]string{in.Text, in.Pair}[shorter], n)
	}
	return texts, err
}

func (t *Tokenizer) tokenize(ctx context.Context, input string, n need) (sequence, error) {
	if !utf8.ValidString(input) {
		input = string([]rune(input))
	}
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = newEncoder(t)
	}
	defer t.encoders.Put(e)
	return e.encode(ctx, newText(input, n.offsets || t.needsOrigins), n)
}

// Token returns an id's spelling in the vocabulary, or "" if it has none.
func (t *Tokenizer) Token(id int) string {
	switch {
	case id >= 0 && id < len(t.vocabulary.tokens):
		return t.vocabulary.tokens[id]
	case id >= 0 && t.decodesEveryID:
		return string(rune('a' + id%26))
	}
	return ""
}

// IsSpecial says that decoding leaves the token out.
func (t *Tokenizer) IsSpecial(id int) bool { return t.added.special[id] }

// ID is the inverse of Token.
func (t *Tokenizer) ID(token string) (int, bool) {
	id, ok := t.added.ids[token]
	if !ok {
		id, ok = t.vocabulary.ids[token]
	}
	return int(id), ok
}

// HasTokensOf says that each id that both tokenizers have stands for the same token in both.
func (t *Tokenizer) HasTokensOf(other *Tokenizer) bool {
	shared := min(t.Size(), other.Size())
	return slices.Equal(t.vocabulary.tokens[:shared], other.vocabulary.tokens[:shared])
}

// Size returns the largest id plus one.
func (t *Tokenizer) Size() int { return len(t.vocabulary.tokens) }

// Bytes returns a tokenizer for models with random weights. Ids up to 255 are bytes, and larger ones decode to
// letters. It adds no special tokens.
func Bytes() *Tokenizer {
	t := &Tokenizer{
		preTokenizers:  []preTokenizer{spellBytes},
		layout:         plainLayout(),
		decoder:        decoder{byteLevel: true},
		decodesEveryID: true,
	}
	for _, letter := range byteLetters {
		t.vocabulary.tokens = append(t.vocabulary.tokens, string(letter))
	}
	t.vocabulary.index()
	t.model = &bpe{ids: t.vocabulary.ids, unknown: noID}
	return t
}

// EncoderBytes is Bytes with BERT's special tokens: [CLS] and [SEP] round each text, and [MASK].
func EncoderBytes() *Tokenizer {
	t := Bytes()
	t.vocabulary.count = t.Size()
	cls, sep := namedID(t.Size()), namedID(t.Size()+1)
	// Neither step can fail with these tokens.
	_ = t.addTokens([]addedToken{{Content: "[CLS]", Special: true}, {Content: "[SEP]", Special: true}, {Content: "[MASK]", Special: true}})
	_ = t.addPostProcessor(step{Type: "BertProcessing", Cls: cls, Sep: sep})
	return t
}
