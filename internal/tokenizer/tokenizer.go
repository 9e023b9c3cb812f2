// Package tokenizer turns text into token ids and back, as Hugging Face's tokenizers library does for the same
// tokenizer.json.
package tokenizer

import (
	"fmt"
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
	Dropped      []int  // the ids that MaxTokens cut off
}

// Span is a range of code points. An invalid byte counts as one.
type Span struct{ Start, End int }

// Encode returns a text's ids. Each byte that is not valid UTF-8 reads as U+FFFD.
func (t *Tokenizer) Encode(text string, addSpecial bool) ([]int, error) {
	tokens, err := t.tokenize(text, false)
	if err != nil || !addSpecial {
		return tokens.ids, err
	}
	return t.layout.single.fill([2]sequence{tokens}, false).IDs, nil
}

// EncodeInput encodes a text or a pair with its special tokens.
func (t *Tokenizer) EncodeInput(in Input) (Encoding, error) {
	var texts [2]sequence
	var err error
	if texts[0], err = t.tokenize(in.Text, in.Offsets); err != nil {
		return Encoding{}, err
	}
	template := t.layout.single
	if in.HasPair {
		template = t.layout.pair
		if texts[1], err = t.tokenize(in.Pair, in.Offsets); err != nil {
			return Encoding{}, err
		}
	}
	var dropped []int
	if in.MaxTokens != 0 {
		room := in.MaxTokens - template.specialCount()
		if room < 0 {
			return Encoding{}, fmt.Errorf("a limit of %d tokens cannot hold the %d special tokens: raise it",
				in.MaxTokens, template.specialCount())
		}
		dropped = truncate(&texts, room)
	}
	encoding := template.fill(texts, in.Offsets)
	encoding.Dropped = dropped
	return encoding, nil
}

func (t *Tokenizer) tokenize(input string, offsets bool) (sequence, error) {
	if len(input) > MaxTextBytes {
		return sequence{}, fmt.Errorf("a text of %d bytes is over the limit of %d MiB: split it",
			len(input), MaxTextBytes>>20)
	}
	if !utf8.ValidString(input) {
		input = string([]rune(input))
	}
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = newEncoder(t)
	}
	defer t.encoders.Put(e)
	return e.encode(newText(input, offsets || t.needsOrigins), offsets)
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

// ID is the inverse of Token.
func (t *Tokenizer) ID(token string) (int, bool) {
	id, ok := t.added.ids[token]
	if !ok {
		id, ok = t.vocabulary.ids[token]
	}
	return int(id), ok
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
