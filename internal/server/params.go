package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
)

const maxParams = 256

// params is a request's JSON object. Handlers take what they implement out of it, so that whatever is left can be
// refused by name. It keeps the first mistake, for finish to return.
type params struct {
	values map[string]json.RawMessage
	err    error
	// parsed is called once the handler has taken all that it wants.
	parsed func()
}

func parseParams(body []byte) (*params, error) {
	p := &params{}
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &p.values)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, failf(http.StatusBadRequest, "invalid_json", "the body is not JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	if err != nil || len(p.values) > maxParams {
		return nil, failf(http.StatusBadRequest, "invalid_json", "the body must be a JSON object of at most %d parameters", maxParams)
	}
	maps.DeleteFunc(p.values, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return p, nil
}

func (p *params) fail(f *failure) {
	if p.err == nil {
		p.err = f
	}
}

// mustBe records a mistake in a parameter's value.
func (p *params) mustBe(name, format string, args ...any) {
	p.fail(failf(http.StatusBadRequest, "invalid_value", "%q must be "+format, append([]any{name}, args...)...).about(name))
}

func (p *params) has(name string) bool { return p.values[name] != nil }

func (p *params) take(name string) json.RawMessage {
	defer delete(p.values, name)
	return p.values[name]
}

// value takes a parameter. What describes its type, for the error.
func value[T any](p *params, name, what string, fallback T) T {
	if raw := p.take(name); raw != nil && json.Unmarshal(raw, &fallback) != nil {
		p.mustBe(name, "%s", what)
	}
	return fallback
}

func (p *params) flag(name string, fallback bool) bool {
	return value(p, name, "true or false", fallback)
}

func (p *params) text(name, fallback string) string { return value(p, name, "a string", fallback) }

func (p *params) integer(name string, fallback, lo, hi int) int {
	return bounded(p, name, "an integer", fallback, lo, hi)
}

// limit is a positive count, or 0 where it is given as -1, for none.
func (p *params) limit(name string, fallback int) int {
	if string(p.values[name]) == "-1" {
		p.take(name)
		return 0
	}
	return p.integer(name, fallback, 1, math.MaxInt32)
}

func (p *params) number(name string, fallback, most float64) float64 {
	return bounded(p, name, "a number", fallback, 0, most)
}

func bounded[T int | float64](p *params, name, what string, fallback, lo, hi T) T {
	if !p.has(name) {
		return fallback
	}
	n := value(p, name, what, fallback)
	if n < lo || n > hi {
		p.mustBe(name, "from %v to %v, not %v", lo, hi, n)
		return fallback
	}
	return n
}

// list takes from 1 to limit items, and reads none beyond that. A value that is not an array is a list of one.
func list[T any](p *params, name, what string, limit int) []T {
	raw := p.take(name)
	if raw == nil {
		p.mustBe(name, "given, as %s", what)
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if raw[0] == '[' {
		_, _ = decoder.Token() // the body is known to be JSON
	}
	var items []T
	for decoder.More() && len(items) <= limit {
		var item *T
		if err := decoder.Decode(&item); err != nil || item == nil {
			p.mustBe(name, "%s, and its item %d is not", what, len(items))
			return nil
		}
		items = append(items, *item)
	}
	if len(items) == 0 || len(items) > limit {
		p.mustBe(name, "a list of 1 to %d items", limit)
		return nil
	}
	return items
}

// optionalList is list for a parameter that may be missing or empty.
func optionalList[T any](p *params, name, what string, limit int) []T {
	if !p.has(name) || isEmptyArray(p.values[name]) {
		p.take(name)
		return nil
	}
	return list[T](p, name, what, limit)
}

// input is a text, or its token ids.
type input struct {
	text   string
	tokens []int
}

func (in *input) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &in.text)
	}
	if err := json.Unmarshal(data, &in.tokens); err != nil || len(in.tokens) == 0 || bytes.Contains(data, []byte("null")) {
		return errors.New("not token ids")
	}
	return nil
}

// inputs takes a string, token ids, or a list of either.
func (p *params) inputs(name string, limit int) []input {
	first := bytes.TrimLeft(bytes.TrimPrefix(p.values[name], []byte("[")), " \t\r\n")
	if len(first) > 0 && bytes.ContainsAny(first[:1], "-0123456789") {
		p.values[name] = slices.Concat([]byte("["), p.values[name], []byte("]"))
	}
	return list[input](p, name, "a string, token ids, or a list of either", limit)
}

// finish returns the first mistake, or refuses a parameter that was not taken and might have changed the answer.
func (p *params) finish() error {
	defer p.parsed()
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if !harmless(name, p.values[name]) {
			p.fail(failf(http.StatusBadRequest, "unsupported_parameter",
				"%.100q is not supported, and ignoring it could change the answer: leave it out", name).about(name))
		}
	}
	return p.err
}

// harmless knows the parameters that are bookkeeping, and the values at which others ask for nothing.
func harmless(name string, raw json.RawMessage) bool {
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw) // the body is known to be JSON
	is := func(values ...string) bool { return slices.Contains(values, compact.String()) }
	switch name {
	case "user", "metadata", "store", "service_tier", "safety_identifier", "prediction", "parallel_tool_calls",
		"prompt_cache_key", "cache_salt", "prompt_cache_retention", "cache_prompt", "request_id", "priority":
		return true
	case "frequency_penalty", "presence_penalty", "min_tokens", "top_logprobs":
		return is("0", "0.0")
	case "tools", "functions", "stop_token_ids", "bad_words":
		return is("[]")
	case "include": // there is no encrypted thought to include
		return is("[]", `["reasoning.encrypted_content"]`)
	case "tool_choice", "function_call":
		return is(`"none"`, `"auto"`)
	case "logit_bias":
		return is("{}")
	case "response_format":
		return is(`{"type":"text"}`)
	case "modalities":
		return is(`["text"]`)
	case "reasoning_effort":
		return is(`"none"`)
	case "verbosity":
		return is(`"medium"`)
	case "truncation":
		return is(`"disabled"`)
	case "echo", "background", "ignore_eos", "use_beam_search", "include_stop_str_in_output":
		return is("false")
	case "skip_special_tokens", "spaces_between_special_tokens", "include_reasoning":
		return is("true")
	case "suffix":
		return is(`""`)
	case "best_of", "length_penalty":
		return is("1", "1.0")
	}
	return false
}

func isEmptyArray(raw json.RawMessage) bool {
	return len(raw) > 0 && raw[0] == '[' && len(bytes.TrimSpace(raw[1:len(raw)-1])) == 0
}
