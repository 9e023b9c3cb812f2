//go:build models

package infer

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRealTasks(t *testing.T) {
	for _, task := range []Task{TaskAnswer, TaskClassify, TaskTag} {
		t.Run(string(task), func(t *testing.T) {
			reference := readTaskReference(t, filepath.Join("testdata", "reference", "task-"+string(task)+".json"))
			name, _, _ := strings.Cut(reference.Model, "@")
			cases := reference.Cases
			if testing.Short() {
				cases = cases[:1]
			}
			worst := checkTaskCases(t, openModel(t, name, Options{}), task, cases)
			t.Logf("%s, %d cases: scores differ by %.1e", reference.Model, len(cases), worst)
		})
	}
}
