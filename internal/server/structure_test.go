package server

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	// tripSchema has so few values that a model of random weights finishes one.
	tripSchema = `{"type": "object", "additionalProperties": false, "required": ["city", "days"],
		"properties": {"city": {"enum": ["Oslo", "Lima"]}, "days": {"type": "integer", "minimum": 1, "maximum": 9}}}`
	unthinking   = question + `, "reasoning_effort": "none"`
	tripFunction = `"name": "go", "parameters": ` + tripSchema
	tripTools    = `"tools": [{"type": "function", "function": {` + tripFunction + `}}]`
)

func checkTrip(t testing.TB, text string) {
	t.Helper()
	var trip struct {
		City string
		Days int
	}
	err := json.Unmarshal([]byte(text), &trip)
	if err != nil || trip.City != "Oslo" && trip.City != "Lima" || trip.Days < 1 || trip.Days > 9 {
		t.Errorf("%q is no trip (%v)", text, err)
	}
}

func TestEachSpellingOfASchema(t *testing.T) {
	f := start(t, defaults(), endless)
	for _, format := range []string{
		`"response_format": {"type": "json_schema", "json_schema": {"name": "trip", "strict": true, "schema": ` + tripSchema + `}}`,
		`"response_format": {"type": "json_object", "schema": ` + tripSchema + `}`,
		`"guided_json": ` + tripSchema,
	} {
		for _, c := range f.chat(`%s, "n": 3, "stop": "days", %s`, unthinking, format).Choices {
			checkTrip(t, c.text())
			equal(t, "the finish", c.Finish, "stop")
		}
		checkTrip(t, streamedText(f.complete(`"prompt": "a", "max_tokens": -1, "stream": true, %s`, format).chunks(t), 0))
	}
	equal(t, "an object's start", f.chat(`%s, "max_tokens": 1, "response_format": {"type": "json_object"}`, unthinking).Choices[0].text()[:1], "{")
}

func TestUnusableSchemasAreRefusedByCause(t *testing.T) {
	f := start(t, defaults(), endless)
	for schema, cause := range map[string]string{
		`{"type": "array", "uniqueItems": true}`:                            "uniqueItems",
		`{"$ref": "#"}`:                                                     "circular",
		`{"type": "integer", "minimum": 2, "maximum": 1}`:                   "unsatisfiable",
		`{"type": "string", "pattern": "a.{40}$"}`:                          "over the limit",
		strings.Repeat(`{"items": `, 200) + "{}" + strings.Repeat("}", 200): "128",
	} {
		f.send(http.MethodPost, "/v1/chat/completions", strings.NewReader("{"+question+`, "stream": true, "guided_json": `+schema+"}")).refused(t, 400, "", cause)
	}
}

func TestAConstraintEndsAtTheTokenLimit(t *testing.T) {
	cut := start(t, defaults(), endless).chat(`%s, "max_tokens": 3, "guided_json": %s`, unthinking, tripSchema)
	equal(t, "the finish", cut.Choices[0].Finish, "length")
	equal(t, "the tokens", cut.Usage.Completion, 3)
}

func TestPenaltiesAndBias(t *testing.T) {
	f, want := start(t, defaults(), endless), references(t, endless)[0]
	text := func(rule string) string {
		return f.complete(`"prompt": %s, "temperature": 0, %s`, asJSON(want.PromptTokens), rule).Choices[0].Text
	}
	equal(t, "the text at no penalty", text(`"presence_penalty": 0`), want.Text)
	equal(t, "a frequency penalty's changing it", text(`"frequency_penalty": 2`) != want.Text, true)
	equal(t, "a presence penalty's changing it", text(`"presence_penalty": 2`) != want.Text, true)
	equal(t, "the text under a bias for Q", text(`"logit_bias": {"48": 100}`), strings.Repeat("Q", 16))
}

// lm-evaluation-harness scores a continuation by echoing it.
func TestEchoedLogprobsMatchTransformers(t *testing.T) {
	f, want := start(t, defaults(), endless), references(t, endless)[0]
	prompt := slices.Concat(want.PromptTokens, want.Tokens)
	echoed := f.complete(`"prompt": %s, "echo": true, "max_tokens": 0, "logprobs": 1`, asJSON(prompt))
	scores := echoed.Choices[0].Logprobs.TokenLogprobs
	equal(t, "the count", len(scores), len(prompt))
	equal(t, "the first one's being null", strings.Contains(echoed.body, `"token_logprobs":[null,`), true)
	for i, step := range want.Steps {
		near(t, "a log-probability", scores[len(want.PromptTokens)+i], step.Logprobs[0])
	}
	written := f.complete(`"prompt": "abc", "temperature": 0`).Choices[0].Text
	equal(t, "the echoed text", f.complete(`"prompt": "abc", "temperature": 0, "echo": true`).Choices[0].Text, "abc"+written)
}

func TestContinuingTheFinalMessage(t *testing.T) {
	f := start(t, defaults(), endless)
	const begun = `"messages": [{"role": "user", "content": "What is RISC-V?"}, {"role": "assistant", "content": "33"}], "continue_final_message": true`
	want := references(t, endless)[0].Text
	equal(t, "the text", "33"+f.chat(`%s, "temperature": 0, "max_tokens": 14`, begun).Choices[0].text(), want)
}
