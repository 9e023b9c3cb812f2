package tests

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/load/network"
	"github.com/infer/infer/internal/tasks"
	"github.com/infer/infer/tests/kit"
)

// The references come from transformers and sentence-transformers in float32, through scripts/fixtures/encoder_fixtures.py
// and encoder_reference.py.
type encoderReference struct {
	Model string
	Cases []encoderCase
}

type encoderCase struct {
	Task         infer.Task
	Text         string
	Pair, Prefix *string
	Tokens       []int
	encoderAnswer
	// Aggregated has the entities under the other aggregations.
	Aggregated  map[string][]infer.Entity
	aggregation string
}

// encoderAnswer is a result of any task.
type encoderAnswer struct {
	Vector, Logits []float32
	Labels         []infer.Label
	Entities       []infer.Entity
	Masks          [][]infer.Guess
	Score          float32
}

var tinyEncoders = []string{
	"bert-masks", "bert-labels", "bert-tags", "bert-ranks", "distilbert-masks", "distilbert-labels", "distilbert-tags",
	"roberta-masks", "roberta-labels", "roberta-tags", "xlm-roberta-masks", "xlm-roberta-ranks", "xlm-roberta-tags",
	"sentence-mean", "sentence-dense", "sentence-modes",
	"bert-generation", "camembert-masks", "data2vec-labels", "electra-masks", "electra-labels", "ernie-labels", "ibert-labels",
	"rembert-masks", "rembert-labels", "splinter", "mpnet-masks", "mpnet-ranks", "mpnet-tags",
	"modernbert-masks", "modernbert-labels", "modernbert-ranks", "modernbert-tags",
	"deberta-v3-masks", "deberta-v3-labels", "deberta-v2-masks", "deberta-v2-ranks", "deberta-v2-tags",
	"nomic-masks", "nomic-labels", "nomic-tags",
}

// encodersToTest is every tiny encoder or, for a short test, one for each kind of network and head.
func encodersToTest() []string {
	if testing.Short() {
		return []string{
			"bert-masks", "distilbert-tags", "sentence-dense", "sentence-modes",
			"mpnet-ranks", "modernbert-labels", "deberta-v2-ranks", "nomic-labels",
		}
	}
	return tinyEncoders
}

func readEncoderReference(t *testing.T, path string) (reference encoderReference) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &reference)
	}
	if err != nil || len(reference.Cases) == 0 {
		t.Fatalf("%s has no cases: %v", path, err)
	}
	for _, c := range reference.Cases {
		for _, c.aggregation = range slices.Sorted(maps.Keys(c.Aggregated)) {
			c.Entities = c.Aggregated[c.aggregation]
			reference.Cases = append(reference.Cases, c)
		}
	}
	return reference
}

func tinyEncoderCases(t *testing.T, name string) []encoderCase {
	t.Helper()
	return readEncoderReference(t, filepath.Join(kit.Encoder(name), "expected.json")).Cases
}

func (c encoderCase) input() infer.Input {
	return infer.Input{Text: c.Text, Pair: c.Pair, Prefix: c.Prefix, Aggregation: cmp.Or(c.aggregation, "simple")}
}

// answerCases runs cases of one task in one call; for reranking, in one call for each query.
func answerCases(t *testing.T, model *infer.Model, cases []encoderCase) (answers []encoderAnswer) {
	t.Helper()
	var inputs []infer.Input
	for _, c := range cases {
		inputs = append(inputs, c.input())
	}
	switch ctx := t.Context(); cases[0].Task {
	case infer.TaskEmbed:
		for _, r := range kit.Succeeds(model.Embed(ctx, inputs...))(t) {
			answers = append(answers, encoderAnswer{Vector: r.Vector})
		}
	case infer.TaskClassify:
		for _, r := range kit.Succeeds(model.Classify(ctx, inputs...))(t) {
			answers = append(answers, encoderAnswer{Labels: r.Labels, Logits: r.Logits})
		}
	case infer.TaskTag:
		for _, r := range kit.Succeeds(model.Tag(ctx, inputs...))(t) {
			answers = append(answers, encoderAnswer{Entities: r.Entities, Logits: slices.Concat(r.Logits...)})
		}
	case infer.TaskFillMask:
		for _, r := range kit.Succeeds(model.FillMask(ctx, 5, inputs...))(t) {
			answers = append(answers, encoderAnswer{Masks: r.Masks})
		}
	case infer.TaskRerank:
		for len(answers) < len(cases) {
			first, documents := len(answers), []string{}
			for i := first; i < len(cases) && cases[i].Text == cases[first].Text; i++ {
				documents, answers = append(documents, *cases[i].Pair), append(answers, encoderAnswer{})
			}
			for _, r := range kit.Succeeds(model.Rerank(ctx, cases[first].Text, documents...))(t) {
				answers[first+r.Index].Score = r.Score
			}
		}
	}
	return answers
}

func casesByTask(cases []encoderCase) map[infer.Task][]encoderCase {
	byTask := map[infer.Task][]encoderCase{}
	for _, c := range cases {
		byTask[c.Task] = append(byTask[c.Task], c)
	}
	return byTask
}

// deviation is the largest differences from a reference.
type deviation struct{ scores, logits float64 }

func widen(largest *float64, got, want []float32) {
	if len(got) != len(want) {
		*largest = math.Inf(1)
		return
	}
	for i := range want {
		*largest = max(*largest, math.Abs(float64(got[i]-want[i])))
	}
}

// split parts what must be identical from the numbers that may differ a little.
func (a encoderAnswer) split() (exact string, scores, logits []float32) {
	scores, logits = append(slices.Clone(a.Vector), a.Score), slices.Clone(a.Logits)
	var kept struct {
		Labels   []string
		Entities []infer.Entity
		Guesses  []infer.Guess
	}
	for _, label := range a.Labels {
		kept.Labels, scores = append(kept.Labels, label.Label), append(scores, label.Score)
	}
	for _, entity := range a.Entities {
		scores, entity.Score = append(scores, entity.Score), 0
		kept.Entities = append(kept.Entities, entity)
	}
	for _, guess := range slices.Concat(a.Masks...) {
		scores, logits = append(scores, guess.Score), append(logits, guess.Logit)
		kept.Guesses = append(kept.Guesses, infer.Guess{ID: guess.ID, Token: guess.Token})
	}
	text, _ := json.Marshal(kept)
	return string(text), scores, logits
}

// tokenSpy notes the texts that a network reads.
type tokenSpy struct {
	tasks.Network
	texts [][]int
}

// spyOn reaches inside a model, since no result has the ids of its input.
func spyOn(model *infer.Model) *tokenSpy {
	reader := (*tasks.Reader)(reflect.ValueOf(model).Elem().FieldByName("reader").UnsafePointer())
	spy := &tokenSpy{Network: reader.Network}
	reader.Network = spy
	return spy
}

func (s *tokenSpy) Answer(ctx context.Context, texts []network.Text, output network.Output, emit network.Emit) error {
	for _, text := range texts {
		s.texts = append(s.texts, text.Tokens)
	}
	return s.Network.Answer(ctx, texts, output, emit)
}

// checkEncoderCases demands identical token ids, labels and spans, scores and vectors within 1e-4, and logits within a bound.
func checkEncoderCases(t *testing.T, model *infer.Model, cases []encoderCase, logitBound float64) (worst deviation) {
	t.Helper()
	// The pipeline cuts a long text that Tag reads in windows. Those have references of their own, in testdata/tasks.
	cases = slices.DeleteFunc(slices.Clone(cases), func(c encoderCase) bool {
		return c.Task == infer.TaskTag && len(c.Tokens) == model.Info().Context
	})
	spy := spyOn(model)
	for task, cases := range casesByTask(cases) {
		spy.texts = nil
		for i, answer := range answerCases(t, model, cases) {
			c := cases[i]
			if got := spy.texts[i]; !slices.Equal(got, c.Tokens) {
				t.Errorf("%s %.40q: ids %v, want %v", task, c.Text, got, c.Tokens)
			}
			got, scores, logits := answer.split()
			want, wantScores, wantLogits := c.split()
			if got != want {
				t.Errorf("%s %.40q:\n got %s\nwant %s", task, c.Text, got, want)
			}
			widen(&worst.scores, scores, wantScores)
			widen(&worst.logits, logits, wantLogits)
		}
	}
	if !(worst.scores <= 1e-4 && worst.logits <= logitBound) {
		t.Errorf("scores or vectors differ by %.2g, and logits by %.2g", worst.scores, worst.logits)
	}
	return worst
}

func TestTinyEncodersMatchPython(t *testing.T) {
	kernels := everyKernel()
	for _, name := range encodersToTest() {
		cases := tinyEncoderCases(t, name)
		for _, kernel := range slices.Sorted(maps.Keys(kernels)) {
			t.Run(name+"/"+kernel, func(t *testing.T) {
				checkEncoderCases(t, kit.Open(t, kit.Encoder(name), kernels[kernel]), cases, 1e-4)
			})
		}
	}
}
