//go:build models

package tests

import (
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

func TestRealTasks(t *testing.T) {
	for _, task := range []infer.Task{infer.TaskAnswer, infer.TaskClassify, infer.TaskTag} {
		t.Run(string(task), func(t *testing.T) {
			reference := readTaskReference(t, kit.Testdata("reference", "task-"+string(task)+".json"))
			name, _, _ := strings.Cut(reference.Model, "@")
			cases := reference.Cases
			if testing.Short() {
				cases = cases[:1]
			}
			worst := checkTaskCases(t, kit.Open(t, name, infer.Options{}), task, cases)
			t.Logf("%s, %d cases: scores differ by %.1e", reference.Model, len(cases), worst)
		})
	}
}
