package server

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// object is an answer or an event, with its fields unread.
type object map[string]json.RawMessage

func parseObject(t testing.TB, text string) (o object) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &o))
	return o
}

func (o object) text(name string) string { return strings.Trim(string(o[name]), `"`) }

// objectsOf is an answer, or the events of a stream.
func objectsOf(body string) (objects []string) {
	for line := range strings.Lines(body) {
		data := strings.TrimPrefix(line, "data: ")
		if strings.HasPrefix(data, "{") {
			objects = append(objects, data)
		}
	}
	return objects
}

// failingStream is the events of a response whose model is closed once it has begun.
func failingStream(t *testing.T) []string {
	f := start(t, defaults(), endless)
	w := closer{httptest.NewRecorder(), f.config.Models[0]}
	const ask = `{"stream": true, "input": "What is RISC-V?", "temperature": 0, "reasoning": {"effort": "none"}}`
	f.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/responses", strings.NewReader(ask)))
	return objectsOf(w.Body.String())
}

func TestAFailedStreamEndsWithTheFailedResponse(t *testing.T) {
	events := failingStream(t)
	for i, event := range events {
		equal(t, "the sequence number", parseObject(t, event).text("sequence_number"), asJSON(i))
	}
	failure, last := parseObject(t, events[len(events)-2]), parseObject(t, events[len(events)-1])
	equal(t, "the last events", failure.text("type")+" "+last.text("type"), "error response.failed")
	response := parseObject(t, last.text("response"))
	equal(t, "the status", response.text("status"), "failed")
	equal(t, "the error", response.text("error"), `{"code":"server_error","message":"the model is closed"}`)
	equal(t, "having an item in progress", strings.Contains(response.text("output"), inProgress), false)
}

func TestAResponseReportsItsSettings(t *testing.T) {
	f := start(t, defaults(), roomy)
	response := parseObject(t, f.post("responses", `"input": "Where?", "seed": 1, "max_output_tokens": 200, "presence_penalty": 0.5, %s,
		"tool_choice": {"type": "function", "function": {"name": "go"}}, "reasoning": {"effort": "none", "summary": "auto"},
		"text": {}, "prompt_cache_key": "k"`, tripTools).body)
	for name, want := range map[string]string{
		"previous_response_id": "null", "truncation": `"disabled"`, "presence_penalty": "0.5", "frequency_penalty": "0", "top_logprobs": "0",
		"reasoning": `{"effort":"none","summary":null}`, "max_output_tokens": "200", "max_tool_calls": "null", "background": "false",
		"service_tier": `"default"`, "safety_identifier": "null", "prompt_cache_key": `"k"`, "text": `{"format":{"type":"text"}}`,
		"tool_choice": `{"name":"go","type":"function"}`, "status": `"completed"`,
		"tools": `[{"type":"function","name":"go","description":"","parameters":` + asJSON(json.RawMessage(tripSchema)) + `,"strict":false}]`,
	} {
		equal(t, name, string(response[name]), want)
	}
	equal(t, "being completed after its creation", response.text("completed_at") >= response.text("created_at") && response.text("completed_at") != "null", true)
	usage := parseObject(t, response.text("usage"))
	equal(t, "the input's details", usage.text("input_tokens_details"), `{"cached_tokens":0,"cache_write_tokens":`+usage.text("input_tokens")+`}`)
}

func TestAnswersHaveTheFieldsThatAreAlwaysEmpty(t *testing.T) {
	f := start(t, defaults(), endless)
	chat := f.chat(greedy + `"logprobs": true, ` + question).body
	equal(t, "the refusals of a message and its scores", strings.Count(chat, `"refusal":null`), 2)
	response := f.post("responses", greedy+`"input": "What is RISC-V?"`).body
	equal(t, "a part's lists", strings.Contains(response, `"annotations":[],"logprobs":[]`), true)
}

// published is an OpenAPI document.
type published struct {
	t        *testing.T
	path     string
	compiler *jsonschema.Compiler
	// events names the schema of each type of event.
	events map[string]string
}

// readPublished opens the document whose path is in a variable, and lets mend change it.
func readPublished(t *testing.T, variable string, mend func(schemas map[string]any)) published {
	path := os.Getenv(variable)
	if path == "" {
		t.Skipf("%s does not name the document", variable)
	}
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	document, err := jsonschema.UnmarshalJSON(file)
	check(t, err)
	schemas := inside(document, "components", "schemas")
	mend(schemas)
	p := published{t, path, jsonschema.NewCompiler(), map[string]string{}}
	check(t, p.compiler.AddResource(path, document))
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		kinds, _ := inside(schemas, name, "properties", "type")["enum"].([]any)
		isEvent := inside(schemas, name, "properties", "sequence_number") != nil
		if isEvent && len(kinds) == 1 && !strings.HasPrefix(name, "Beta") {
			p.events[kinds[0].(string)] = name
		}
	}
	return p
}

// inside follows keys through a decoded document, whose values the validator wants untyped.
func inside(value any, keys ...string) map[string]any {
	found, _ := value.(map[string]any)
	for _, key := range keys {
		found, _ = found[key].(map[string]any)
	}
	return found
}

func (p published) check(name, text string) {
	p.t.Helper()
	schema, err := p.compiler.Compile(p.path + "#/components/schemas/" + name)
	check(p.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	check(p.t, err)
	err = schema.Validate(value)
	if err != nil {
		p.t.Errorf("%s is no %s: %.2000v", text, name, err)
	}
}

// checkResponses checks a response of each kind, and the events of each.
func (p published) checkResponses(responseSchema string) {
	thinker := withTemplate(p.t, `{% for m in messages %}{{ m.content }}{% endfor %}{% if add_generation_prompt %}<think>{% else %}</think>{% endif %}`)
	f := start(p.t, defaults(), roomy, thinker)
	const ask = `"input": "Where?", "seed": 1, "max_output_tokens": 64, `
	events := failingStream(p.t)
	for _, fields := range []string{
		`"instructions": "Be brief", "metadata": {"a": "b"}, "safety_identifier": "c", "prompt_cache_key": "d", "text": {"verbosity": "medium"}`,
		`"text": {"format": {"type": "json_schema", "schema": ` + tripSchema + `}}`,
		`"text": {"format": {"type": "json_object"}}, "tools": [{"type": "function", "name": "f"}], "tool_choice": "none"`,
		tripTools + `, "tool_choice": {"type": "function", "name": "go"}`,
		tripTools + `, "tool_choice": "any"`,
		tripTools + `, "tool_choice": {"type": "allowed_tools", "tools": [{"type": "function", "name": "go"}]}`,
		`"reasoning": {"effort": "low", "summary": "auto"}, "model": ` + asJSON(thinker),
	} {
		p.check(responseSchema, f.post("responses", "%s", ask+fields).body)
		events = append(events, objectsOf(f.post("responses", `"stream": true, %s`, ask+fields).body)...)
	}
	kinds := map[string]bool{}
	for _, event := range events {
		kind := parseObject(p.t, event).text("type")
		kinds[kind] = true
		if p.events[kind] == "" {
			p.t.Fatalf("the document has no event %q", kind)
		}
		p.check(p.events[kind], event)
	}
	equal(p.t, "the kinds of event", len(kinds), 16)
}

// Where the two documents contradict each other, the server follows OpenAI's, whose clients it is for.
func TestOpenResponsesSchema(t *testing.T) {
	document := readPublished(t, "INFER_TEST_OPEN_RESPONSES", func(schemas map[string]any) {
		inside(schemas, "JsonSchemaResponseFormat", "properties")["schema"] = map[string]any{"type": "object"} // not null
		inside(schemas, "ResponseReasoningDeltaStreamingEvent", "properties", "type")["enum"] = []any{"response.reasoning_text.delta"}
		inside(schemas, "ResponseReasoningDoneStreamingEvent", "properties", "type")["enum"] = []any{"response.reasoning_text.done"}
	})
	document.checkResponses("ResponseResource")
}

// allowNulls rewrites OpenAPI 3.0's "nullable", which JSON Schema lacks.
func allowNulls(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = allowNulls(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = allowNulls(item)
		}
		if value["nullable"] == true {
			return map[string]any{"anyOf": []any{value, map[string]any{"type": "null"}}}
		}
	}
	return value
}

func TestOpenAISchema(t *testing.T) {
	document := readPublished(t, "INFER_TEST_OPENAI_API", func(schemas map[string]any) {
		delete(inside(schemas, "CompoundFilter"), "$recursiveAnchor") // of an older draft
		// OpenAI's own examples have null for these until a stream's end.
		inside(schemas, "ResponseUsage")["nullable"] = true
		inside(schemas, "CreateCompletionResponse", "properties", "choices", "items", "properties", "finish_reason")["nullable"] = true
		allowNulls(schemas)
	})
	document.checkResponses("Response")
	f := start(t, defaults(), roomy, embedder)
	const chat, scored = where + `, "seed": 1, "max_tokens": 64, `, `"logprobs": true, "top_logprobs": 2`
	for _, fields := range []string{chat + scored, chat + tripTools + `, "tool_choice": "required", "n": 2`} {
		document.check("CreateChatCompletionResponse", f.chat("%s", fields).body)
		for _, chunk := range objectsOf(f.chat(`"stream": true, "stream_options": {"include_usage": true}, %s`, fields).body) {
			document.check("CreateChatCompletionStreamResponse", chunk)
		}
	}
	for _, stream := range []bool{false, true} {
		for _, completion := range objectsOf(f.complete(`"prompt": "a", "logprobs": 2, "stream": %t`, stream).body) {
			document.check("CreateCompletionResponse", completion)
		}
	}
	document.check("CreateEmbeddingResponse", f.post("embeddings", `"input": "a"`).body)
	document.check("ListModelsResponse", f.send(http.MethodGet, "/v1/models", nil).body)
	document.check("ErrorResponse", f.try("completions", "").body)
}
