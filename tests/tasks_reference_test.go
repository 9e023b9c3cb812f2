package tests

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// The references come from transformers' pipelines in float32, through scripts/fixtures/task_fixtures.py.
type taskReference struct {
	Model string
	Task  infer.Task
	Cases []taskCase
}

type taskCase struct {
	infer.Input
	TopK  int
	Found []finding
}

// finding is an answer, a label or an entity.
type finding struct {
	Label, Answer string
	Start, End    int
	Score         float32
}

var tinyTaskModels = []string{
	"bert-answers", "roberta-entails", "roberta-windows", "roberta-answers", "xlm-roberta-answers", "bert-entails", "bert-windows",
}

func readTaskReference(t *testing.T, path string) (reference taskReference) {
	t.Helper()
	err := json.Unmarshal(kit.Succeeds(os.ReadFile(path))(t), &reference)
	if err != nil || len(reference.Cases) == 0 {
		t.Fatalf("%s has no cases: %v", path, err)
	}
	return reference
}

func tinyTaskReference(t *testing.T, name string) taskReference {
	t.Helper()
	return readTaskReference(t, filepath.Join(kit.TaskModel(name), "expected.json"))
}

// find runs inputs in one call.
func find(t *testing.T, model *infer.Model, task infer.Task, topK int, inputs ...infer.Input) [][]finding {
	t.Helper()
	found := make([][]finding, len(inputs))
	switch ctx := t.Context(); task {
	case infer.TaskAnswer:
		for i, r := range kit.Succeeds(model.Answer(ctx, topK, inputs...))(t) {
			for _, a := range r.Answers {
				found[i] = append(found[i], finding{Answer: a.Text, Start: a.Start, End: a.End, Score: a.Score})
			}
		}
	case infer.TaskClassify:
		for i, r := range kit.Succeeds(model.Classify(ctx, inputs...))(t) {
			for _, label := range r.Labels {
				found[i] = append(found[i], finding{Label: label.Label, Score: label.Score})
			}
		}
	case infer.TaskTag:
		for i, r := range kit.Succeeds(model.Tag(ctx, inputs...))(t) {
			characters := []rune(inputs[i].Text)
			for _, e := range r.Entities {
				found[i] = append(found[i], finding{Label: e.Label, Start: e.Start, End: e.End, Score: e.Score})
				if e.Text != string(characters[e.Start:e.End]) {
					t.Errorf("%+v is not that slice of the text", e)
				}
			}
		}
	}
	return found
}

// checkTaskCases demands identical labels, answers and spans in the same order, and scores within 1e-4.
func checkTaskCases(t *testing.T, model *infer.Model, task infer.Task, cases []taskCase) (worst float64) {
	t.Helper()
	for i, c := range cases {
		got := find(t, model, task, cmp.Or(c.TopK, 1), c.Input)[0]
		same := slices.EqualFunc(got, c.Found, func(got, want finding) bool {
			difference := math.Abs(float64(got.Score - want.Score))
			worst, got.Score = max(worst, difference), want.Score
			return got == want && difference <= 1e-4
		})
		if !same {
			t.Errorf("case %d, %.40q:\n got %v\nwant %v", i, c.Text, got, c.Found)
		}
	}
	return worst
}

func TestTinyTasksMatchPython(t *testing.T) {
	kernels := everyKernel()
	for _, name := range tinyTaskModels {
		reference := tinyTaskReference(t, name)
		if testing.Short() {
			reference.Cases = reference.Cases[:2]
		}
		for _, kernel := range slices.Sorted(maps.Keys(kernels)) {
			t.Run(name+"/"+kernel, func(t *testing.T) {
				worst := checkTaskCases(t, kit.Open(t, kit.TaskModel(name), kernels[kernel]), reference.Task, reference.Cases)
				t.Logf("scores differ by %.1e", worst)
			})
		}
	}
}
