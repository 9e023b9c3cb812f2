package tasks

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/mistake"
	"github.com/infer/infer/internal/text/tokenizer"
)

// These are the defaults of transformers' pipeline, in tokens.
const (
	answerWindow  = 384
	longestAnswer = 15
)

// Answering is the answers in a text.
type Answering struct {
	Answers []Answer
	Tokens  int
}

// Answer is a slice of it.
type Answer struct {
	Text      string
	Start     int
	End       int
	ByteStart int
	ByteEnd   int
	Score     float32
}

// Answer follows transformers' pipeline for question answering.
func (r *Reader) Answer(ctx context.Context, topK int, inputs []Input) ([]Answering, error) {
	if topK < 1 {
		return nil, mistake.Invalidf("top-k must be at least 1, not %d", topK)
	}
	done, err := r.awaitReading(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer done()
	texts, err := encodeAll(ctx, inputs, r.encodeQuestion)
	if err != nil {
		return nil, err
	}
	searches := make([]*answerSearch, len(inputs))
	for i, input := range inputs {
		searches[i] = &answerSearch{text: indexCharacters(input.Text), topK: topK, places: map[string]int{}, noAnswer: 1}
	}
	err = r.forwardParts(ctx, network.SpanLogits, texts, func(i int, window encoded, logits [][]float32) {
		searches[i].add(window, logits)
	})
	if err != nil {
		return nil, err
	}
	results := make([]Answering, len(inputs))
	for i, search := range searches {
		results[i] = Answering{search.best(inputs[i].AllowNoAnswer), search.tokens}
	}
	return results, nil
}

func (r *Reader) encodeQuestion(ctx context.Context, input Input) (encoded, error) {
	switch {
	case input.Pair != nil || input.Tokens != nil:
		return encoded{}, mistake.Invalidf("an answer is a slice of one text, so it takes a question, but no pair and no token ids")
	case strings.TrimSpace(input.Question) == "":
		return encoded{}, mistake.Invalidf("the question is empty")
	}
	question, err := read(ctx, input.Question, r.readEnough)
	if err != nil {
		return encoded{}, err
	}
	window := min(r.Limit, answerWindow)
	frame := r.Tokenizer.After(question, window)
	if frame.Room < 1 {
		return encoded{}, mistake.TooLongf("the question leaves no room for the text in a window of %d tokens: shorten it", window)
	}
	passage, err := read(ctx, input.Text, r.Tokenizer.ReadAll)
	if err != nil {
		return encoded{}, err
	}
	stride := *cmp.Or(input.Stride, new(min(window/2, usualStride)))
	switch {
	case input.Stride != nil:
		err = checkStride(stride, frame.Room)
	case stride >= frame.Room && passage.Len() > frame.Room:
		err = mistake.TooLongf("the question leaves %d tokens of a window for the text, and windows overlap by %d: "+
			"shorten it, or set a stride below %[1]d", frame.Room, stride)
	}
	return r.inWindows(frame, passage, stride), err
}

// scoredSpan is an answer without its text.
type scoredSpan struct {
	tokenizer.Span
	score float32
}

// answerSearch gathers the answers in one text, window by window.
type answerSearch struct {
	text characterIndex
	topK int

	answers []scoredSpan
	places  map[string]int // in answers, by their words in lower case
	// noAnswer is the least probability that a window gave to having no answer.
	noAnswer float32
	tokens   int
}

func (s *answerSearch) add(window encoded, logits [][]float32) {
	// The model points at its first token for no answer, and at nothing else outside the text.
	logits = slices.Concat(logits[:1], logits[window.firstWord:][:len(window.words)])
	starts, ends := softmax(column(logits, 0)), softmax(column(logits, 1))
	s.noAnswer = min(s.noAnswer, starts[0]*ends[0])
	s.tokens += len(window.Tokens)

	spans := likeliestSpans(window.words, starts[1:], ends[1:])
	// The pipeline takes more than it needs, because some are the same once they are widened to whole words.
	taken := 2*min(s.topK, len(spans)) + 10
	lower := cases.Lower(language.Und)
	for _, span := range spans[:min(taken, len(spans))] {
		words, _, _ := s.text.slice(span.Start, span.End)
		key := lower.String(words)
		place, known := s.places[key]
		if known {
			s.answers[place].score += span.score
		} else {
			s.places[key], s.answers = len(s.answers), append(s.answers, span)
		}
	}
}

func column(rows [][]float32, index int) []float32 {
	values := make([]float32, len(rows))
	for i, row := range rows {
		values[i] = row[index]
	}
	return values
}

// likeliestSpans lists every run of tokens that may be an answer, best first.
func likeliestSpans(words []tokenizer.Span, starts, ends []float32) []scoredSpan {
	spans := make([]scoredSpan, 0, longestAnswer*len(words))
	for first := range words {
		for last := first; last < min(first+longestAnswer, len(words)); last++ {
			span := tokenizer.Span{Start: words[first].Start, End: words[last].End}
			spans = append(spans, scoredSpan{span, starts[first] * ends[last]})
		}
	}
	slices.SortStableFunc(spans, bySpanScore)
	return spans
}

func bySpanScore(a, b scoredSpan) int { return cmp.Compare(b.score, a.score) }

func (s *answerSearch) best(allowNoAnswer bool) []Answer {
	switch {
	case allowNoAnswer:
		s.answers = append(s.answers, scoredSpan{score: s.noAnswer})
	case s.answers == nil: // the text has no tokens
		return []Answer{{}}
	}
	slices.SortStableFunc(s.answers, bySpanScore)
	best := make([]Answer, min(s.topK, len(s.answers)))
	for i, span := range s.answers[:len(best)] {
		a := Answer{Start: span.Start, End: span.End, Score: span.score}
		a.Text, a.ByteStart, a.ByteEnd = s.text.slice(span.Start, span.End)
		best[i] = a
	}
	return best
}
