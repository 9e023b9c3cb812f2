package tokenizer

import (
	"cmp"
	"context"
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
	ctx     context.Context
}

// abandoned tells a model, now and then in a very long word, that nobody waits for its tokens.
func (w *workspace) abandoned(step int) bool {
	const stepsPerLook = 1 << 16
	return step%stepsPerLook == stepsPerLook-1 && w.ctx.Err() != nil
}

// sequence is one text's tokens.
type sequence struct {
	ids     []int
	offsets []Span
	// longWords are the ranges of tokens, in order, that make up a word of more than one.
	longWords []Range
	// lastWord counts the tokens before those of the last word.
	lastWord int
	// partial says that the text goes on.
	partial bool
}

func (s sequence) split(at int) (before, after sequence) {
	offsetsAt := min(at, len(s.offsets))
	return sequence{ids: s.ids[:at], offsets: s.offsets[:offsetsAt]}, sequence{ids: s.ids[at:], offsets: s.offsets[offsetsAt:]}
}

// encoder runs the steps for one goroutine at a time. Each step hands its pieces straight to the next.
type encoder struct {
	tokenizer   *Tokenizer
	preTokenize func(text)
	work        workspace
	cache       map[string][]token

	need need
	out  sequence
	err  error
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

func (e *encoder) encode(ctx context.Context, input text, n need) (sequence, error) {
	e.need, e.work.ctx = n, ctx
	e.out.ids = make([]int, 0, len(input.s)/4+4)
	e.tokenizer.added.raw.split(input, e.isForged, e.normalize, e.addWhole)
	out, err := e.out, e.err
	e.out, e.err, e.need, e.work.ctx = sequence{}, nil, need{}, nil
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
	piece, err := normalize(piece, e.tokenizer.normalizers)
	e.err = cmp.Or(err, e.work.ctx.Err())
	if e.err == nil {
		e.tokenizer.added.normalized.split(piece, e.isForged, e.preTokenize, e.addWhole)
	}
}

func (e *encoder) addWhole(match text, id int32) {
	e.out.ids = append(e.out.ids, int(id))
	if e.need.offsets {
		e.addOffset(match.span(0, len(match.s)), match.s)
	}
}

func (e *encoder) addWord(word text) {
	tokens := e.tokensOf(word.s)
	e.fail(e.work.ctx.Err())
	cuts := e.forgedCuts(word, tokens)
	if cuts != nil {
		e.addPieces(word, cuts)
		return
	}
	e.out.lastWord = len(e.out.ids)
	if e.need.words && len(tokens) > 1 {
		e.out.longWords = append(e.out.longWords, Range{e.out.lastWord, e.out.lastWord + len(tokens)})
	}
	start := 0
	for _, t := range tokens {
		e.out.ids = append(e.out.ids, int(t.id))
		if e.need.offsets {
			e.addOffset(word.span(start, int(t.end)), e.tokenizer.Token(int(t.id)))
			start = int(t.end)
		}
	}
}

func (e *encoder) addPieces(word text, cuts []int) {
	start := 0
	for _, end := range append(cuts, len(word.s)) {
		e.addWord(word.slice(start, end))
		start = end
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
