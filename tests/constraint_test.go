package tests

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

const personSchema = `{"type": "object", "additionalProperties": false, "required": ["full name", "age", "kind of person"], "properties": {
	"full name": {"type": "string", "maxLength": 6}, "age": {"type": "integer", "minimum": 1, "maximum": 120}, "kind of person": {"enum": ["early", "late"]}}}`

func checkPerson(t *testing.T, text string) {
	t.Helper()
	var person struct {
		Name *string `json:"full name"`
		Age  int
		Kind string `json:"kind of person"`
	}
	err := json.Unmarshal([]byte(text), &person)
	if err != nil || person.Name == nil || len([]rune(*person.Name)) > 6 || person.Age < 1 || person.Age > 120 || person.Kind != "early" && person.Kind != "late" {
		t.Errorf("%q is no person (%v)", text, err)
	}
}

func TestASchemaHoldsUnderEveryTokenizerAndSamplingRule(t *testing.T) {
	eachDecoder(t, func(t *testing.T, dir string) {
		model := kit.Open(t, dir, infer.Options{})
		for _, r := range []infer.Request{{}, {Temperature: 2, TopK: 300}, {Temperature: 1, TopP: 0.9, RepeatPenalty: 1.5}, {Temperature: 5, MinP: 0.01}} {
			r.Prompt, r.Schema, r.Stop, r.Seed = "Who?", []byte(personSchema), []string{`"`, "age"}, new(int64(3))
			r.Think = new(false)
			result := kit.Complete(t, model, r)
			checkPerson(t, result.Answer)
			if result.FinishReason != infer.FinishStop || result.Text != result.Answer {
				t.Errorf("%q ends for %s", result.Text, result.FinishReason)
			}
		}
	})
}

func TestConstrainedTokensAreTheSameInAnyCompany(t *testing.T) {
	model := kit.Open(t, kit.Decoder("smollm2"), infer.Options{Threads: 2})
	request := infer.Request{Prompt: "Who?", Temperature: 1, Seed: new(int64(5)), Schema: []byte(`{"type": "array", "minItems": 3, "maxItems": 3, "items": ` + personSchema + `}`)}
	want := kit.Complete(t, model, request).Tokens
	speculating, scored := request, request
	speculating.Speculate, scored.Logprobs, scored.Speculate = 8, 1, 8
	for chunk, err := range model.GenerateAll(t.Context(), request, speculating, scored, infer.Request{Prompt: "other", MaxTokens: 90}) {
		switch {
		case err != nil:
			t.Fatal(err)
		case chunk.Result != nil && chunk.Index < 3 && !slices.Equal(chunk.Result.Tokens, want):
			t.Errorf("request %d gives %q", chunk.Index, chunk.Result.Text)
		case chunk.Result != nil && chunk.Index == 2 && chunk.Result.Accepted == 0:
			t.Error("no guess was right, so speculation is untested")
		}
	}
}

func TestForcedTokensShareAPass(t *testing.T) {
	engine := kit.NewEngine(t, infer.Options{Profile: true})
	model := kit.OpenOn(t, engine, kit.Decoder("smollm2"))
	result := kit.Complete(t, model, infer.Request{Prompt: "Who?", Schema: []byte(personSchema)})
	operations := engine.TakeProfile()
	passes := operations[slices.IndexFunc(operations, func(op infer.Operation) bool { return op.Name == "sampling" })].Calls
	if 2*passes > len(result.Tokens) {
		t.Errorf("%d tokens took %d passes", len(result.Tokens), passes)
	}
}

// withTemplate copies a tiny checkpoint, and gives it a chat template.
func withTemplate(t *testing.T, name, template string) *infer.Model {
	dir := editedDecoder(t, name, "config.json", slices.Clone)
	err := os.WriteFile(filepath.Join(dir, "chat_template.jinja"), []byte(template), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return kit.Open(t, dir, infer.Options{})
}

func TestASchemaAppliesAfterTheThoughts(t *testing.T) {
	model := withTemplate(t, "qwen3", "{{ messages[0].content }}<think>\n")
	ending := idOf(t, model, "</think>")
	request := infer.Request{Prompt: "Who?", Schema: []byte(personSchema), Temperature: 1, Seed: new(int64(1)), LogitBias: map[int]float64{ending: 7}}
	result := kit.Complete(t, model, request)
	checkPerson(t, result.Answer)
	if result.Reasoning == "" || !strings.Contains(result.Text, result.Reasoning+"</think>") || !strings.HasSuffix(result.Text, result.Answer) {
		t.Errorf("%q has the thoughts %q", result.Text, result.Reasoning)
	}
	request.Think = new(false)
	checkPerson(t, kit.Complete(t, model, request).Text)
}

func TestAMarkerThatIsASpecialTokenOpensACall(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, os.DirFS(kit.Decoder("qwen3")))
	for _, name := range []string{"tokenizer.json", "chat_template.jinja"} {
		content := string(kit.Succeeds(os.ReadFile(filepath.Join(dir, name)))(t))
		if name == "chat_template.jinja" {
			content = "{% for t in tools %}{{ t.function.name }}{% endfor %}" + content
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(content, "<|im_start|>", "[TOOL_CALLS]")), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	model := kit.Open(t, dir, infer.Options{})
	marker := idOf(t, model, "[TOOL_CALLS]")
	tools := []infer.Tool{{Name: "other"}, {Name: "greet", Parameters: []byte(personSchema)}}
	result := kit.Complete(t, model, infer.Request{Prompt: "Hi", Tools: tools, AllowedTools: []string{"greet"}, SingleToolCall: true, LogitBias: map[int]float64{marker: 100}})
	if len(result.ToolCalls) != 1 || result.ToolCalls[0].Name != "greet" || result.Answer != "" || result.Tokens[0] != marker {
		t.Fatalf("%+v", result)
	}
	checkPerson(t, result.ToolCalls[0].Arguments)
}

func TestOnlyAStrictToolIsRefusedForWhatCannotBeEnforced(t *testing.T) {
	model := kit.Open(t, kit.Decoder("qwen3"), infer.Options{})
	awkward := infer.Tool{Name: "tag", Parameters: []byte(`{"properties": {"tags": {"type": "array", "uniqueItems": true}}}`)}
	r := infer.Request{Prompt: "Hi", Tools: []infer.Tool{awkward, {Name: "greet", Strict: true}}, MaxTokens: 2}
	kit.Complete(t, model, r)
	r.Tools[0].Strict = true
	_, err := model.Complete(t.Context(), r)
	if err == nil || !strings.Contains(err.Error(), `"tag" cannot be used: the keyword uniqueItems`) {
		t.Errorf("got %v", err)
	}
}

func TestOpenAIsWrapperHoldsAnAnswerToItsSchema(t *testing.T) {
	model := kit.Open(t, kit.Decoder("smollm2"), infer.Options{})
	wrapped := `{"name": "person", "strict": true, "schema": ` + personSchema + `}`
	checkPerson(t, kit.Complete(t, model, infer.Request{Prompt: "Who?", Schema: []byte(wrapped)}).Answer)
}

// INFER_TEST_MCP is a folder of JSON files, each the result of an MCP server's tools/list.
func TestToolListsOfMCPServersAreAcceptedWhole(t *testing.T) {
	folder := os.Getenv("INFER_TEST_MCP")
	if folder == "" {
		t.Skip("set INFER_TEST_MCP")
	}
	for _, file := range kit.Succeeds(os.ReadDir(folder))(t) {
		var list struct {
			Tools []struct {
				Name, Description string
				InputSchema       json.RawMessage
			}
		}
		err := json.Unmarshal(kit.Succeeds(os.ReadFile(filepath.Join(folder, file.Name())))(t), &list)
		r, inexact := infer.Request{Prompt: "Hi", ToolChoice: infer.ToolsRequired}, 0
		for _, tool := range list.Tools {
			r.Tools = append(r.Tools, infer.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema})
			strict := infer.Request{Prompt: "Hi", Tools: []infer.Tool{{Name: tool.Name, Parameters: tool.InputSchema, Strict: true}}}
			if strict.Validate() != nil {
				inexact++
			}
		}
		err = errors.Join(err, r.Validate())
		if err != nil {
			t.Errorf("%s: %v", file.Name(), err)
		}
		t.Logf("%s: %d tools, of which %d cannot be strict", file.Name(), len(r.Tools), inexact)
	}
}

func TestPenaltiesAndBiasChangeTheLogitsAsDefined(t *testing.T) {
	model := kit.Open(t, kit.Decoder("smollm2"), infer.Options{})
	r := infer.Request{Prompt: "Hi", MaxTokens: 40, KeepLogits: true, PresencePenalty: -1.5, FrequencyPenalty: 2, LogitBias: map[int]float64{50: 12, 2: -100}}
	result, counts := kit.Complete(t, model, r), map[int]float64{}
	for step, logits := range result.Logits {
		logits[50], logits[2] = logits[50]+12, logits[2]-100
		for id, count := range counts {
			logits[id] -= float32(r.PresencePenalty + r.FrequencyPenalty*count)
		}
		if result.Tokens[step] != slices.Index(logits, slices.Max(logits)) {
			t.Fatalf("step %d chose %d", step, result.Tokens[step])
		}
		counts[result.Tokens[step]]++
	}
	if counts[50] < 2 || counts[50] > 20 {
		t.Errorf("the biased token came %v times", counts[50])
	}
}

func TestPredictionsEqualTransformers(t *testing.T) {
	model, c := kit.Open(t, kit.Decoder("smollm2"), infer.Options{}), tinyDecoderReference(t, "smollm2").Cases[0]
	predictions := kit.Succeeds(model.Predictions(t.Context(), slices.Concat(c.PromptTokens, c.Tokens), 2))(t)
	for step, got := range predictions[len(c.PromptTokens):] {
		want := c.Steps[step]
		if got.Top[1].ID != want.IDs[1] || largestDifference([]float32{got.Token.Logprob, got.Top[1].Logprob}, want.Logprobs) > 1e-3 {
			t.Errorf("step %d: %+v, want %+v", step, got, want)
		}
	}
}
