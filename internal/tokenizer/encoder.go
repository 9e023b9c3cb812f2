package tokenizer

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxCachedWords     = 1 << 15
	maxCachedWordBytes = 64
	maxKeptTextBytes   = 1 << 16
)

// model cuts a word into tokens, and appends them to work.tokens.
type model interface {
	tokenize(word string, work *workspace)
}

// token starts where the one before it in its word ends.
type token struct{ id, end int32 }

// workspace is memory that a model reuses from word to word.
type workspace struct {
	tokens  []token
	symbols []symbol
	queue   mergeQueue
	paths   []path
	key     []byte
}

// sequence is one text's tokens.
type sequence struct {
	ids     []int
	offsets []Span
}

// encoder runs the steps for one goroutine at a time. Each step hands its pieces straight to the next.
type encoder struct {
	tokenizer   *Tokenizer
	preTokenize func(text)
	work        workspace
	cache       map[string][]token

	withOffsets bool
	out         sequence
	err         error
}

func newEncoder(t *Tokenizer) *encoder {
	e := &encoder{tokenizer: t, cache: map[string][]token{}}
	e.preTokenize = e.addWord
	for _, step := range slices.Backward(t.preTokenizers) {
		next := e.preTokenize
		e.preTokenize = func(piece text) {
			if e.err == nil {
				e.fail(step(piece, next))
			}
		}
	}
	return e
}

func (e *encoder) encode(input text, withOffsets bool) (sequence, error) {
	e.withOffsets = withOffsets
	e.out.ids = make([]int, 0, len(input.s)/4+4)
	e.tokenizer.added.raw.split(input, e.normalize, e.addWhole)
	out, err := e.out, e.err
	e.out, e.err = sequence{}, nil
	if len(input.s) > maxKeptTextBytes {
		e.work = workspace{}
	}
	if err != nil {
		return sequence{}, err
	}
	return out, nil
}

func (e *encoder) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *encoder) normalize(piece text) {
	if e.err != nil {
		return
	}
	if piece, e.err = normalize(piece, e.tokenizer.normalizers); e.err == nil {
		e.tokenizer.added.normalized.split(piece, e.preTokenize, e.addWhole)
	}
}

func (e *encoder) addWhole(match text, id int32) {
	e.out.ids = append(e.out.ids, int(id))
	if e.withOffsets {
		e.addOffset(match.span(0, len(match.s)), match.s)
	}
}

func (e *encoder) addWord(word text) {
	start := 0
	for _, t := range e.tokensOf(word.s) {
		e.out.ids = append(e.out.ids, int(t.id))
		if e.withOffsets {
			e.addOffset(word.span(start, int(t.end)), e.tokenizer.Token(int(t.id)))
			start = int(t.end)
		}
	}
}

func (e *encoder) addOffset(span Span, spelling string) {
	e.out.offsets = append(e.out.offsets, e.tokenizer.layout.trim(span, spelling, len(e.out.offsets) == 0))
}

func (e *encoder) tokensOf(word string) []token {
	if tokens, ok := e.cache[word]; ok {
		return tokens
	}
	e.work.tokens = e.work.tokens[:0]
	e.tokenizer.model.tokenize(word, &e.work)
	if len(word) <= maxCachedWordBytes {
		if len(e.cache) == maxCachedWords {
			clear(e.cache)
		}
		e.cache[strings.Clone(word)] = slices.Clone(e.work.tokens)
	}
	return e.work.tokens
}
