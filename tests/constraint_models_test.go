//go:build models

package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// BenchmarkForm alternates between filling a form and writing as many tokens freely.
func BenchmarkForm(b *testing.B) {
	var properties, names []string
	for name := range strings.FieldsSeq("first_name last_name street city country occupation") {
		properties, names = append(properties, fmt.Sprintf(`%q: {"type": "string"}`, name)), append(names, name)
	}
	properties = append(properties, `"age": {"type": "integer"}, "children": {"type": "integer"}, "married": {"type": "boolean"}, "eye_colour": {"enum": ["blue", "brown"]}`)
	required := kit.Succeeds(json.Marshal(append(names, "age", "children", "married", "eye_colour")))(b)
	form := infer.Request{
		Prompt: "Ada King, 36, a married mathematician with brown eyes and 3 children, lives at 12 Mill Lane, London, England. Describe her in JSON.",
		Schema: fmt.Appendf(nil, `{"type": "object", "properties": {%s}, "required": %s, "additionalProperties": false}`, strings.Join(properties, ", "), required),
	}
	model := kit.Open(b, "smollm2", infer.Options{})
	var ratios []float64
	for b.Loop() {
		filled := kit.Succeeds(model.Complete(b.Context(), form))(b)
		free := kit.Succeeds(model.Complete(b.Context(), infer.Request{Prompt: form.Prompt, Force: filled.Tokens, MaxTokens: len(filled.Tokens)}))(b)
		ratios = append(ratios, free.Decode.Seconds()/filled.Decode.Seconds())
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "times-as-fast")
}
