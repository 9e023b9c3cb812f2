package grammar

import (
	"strings"
	"testing"
)

func TestASchemaIsFoundInsideWhatAPIsPutAroundIt(t *testing.T) {
	const inner = `{"type": "object", "properties": {"schema": {"type": "integer"}}, "required": ["schema"]}`
	for _, wrapper := range []string{
		"\ufeff@\r\n",
		`{"schema": @}`,
		`{"name": "n", "description": "d", "strict": true, "schema": @}`,
		`{"type": "json_schema", "name": "n", "schema": @}`,
		`{"type": "json_schema", "json_schema": {"name": "n", "schema": @}}`,
		`{"response_format": {"type": "json_object", "schema": @}}`,
		`{"type": "function", "function": {"name": "n", "parameters": @}}`,
		`{"name": "n", "input_schema": @}`,
		`{"name": "n", "outputSchema": {"type": "null"}, "inputSchema": @, "annotations": {"readOnlyHint": true}}`,
	} {
		checkTexts(t, wrapper, mustCompile(t, strings.Replace(wrapper, "@", inner, 1)), `{"schema": 1} | {} ; null ; {"schema": "a"}`)
	}
	checkTexts(t, "json_object", mustCompile(t, `{"type": "json_object"}`), `{"a": 1} | 1`)
	checkTexts(t, "a keyword", mustCompile(t, `{"type": "null", "name": "n", "schema": `+inner+`}`), `null | {"schema": 1}`)
}

func TestASchemaThatWouldAskForNothingIsRefused(t *testing.T) {
	for schema, want := range map[string]string{
		`{"name": "Ada", "age": 36}`:                                  `"name" is no keyword`,
		`{"query": {"type": "string"}, "schema": {"type": "string"}}`: `"query" is no keyword`,
		`{"title": {"type": "string"}}`:                               `"title" is no keyword`,
		`{"name": "n", "strict": true, "schema": {"age": "integer"}}`: `"age" is no keyword`,
		`{"name": "n", "schema": "{}"}`:                               `"name" is no keyword`,
		`{"$defs": {"a": {"type": "null"}}}`:                          `add a "$ref"`,
		`{"type": "json_schema", "name": "n"}`:                        "not a type",
	} {
		_, err := new(Compiler).Compile([]byte(schema))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
	mustCompile(t, `{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Anything", "x-owner": 1}`)
}
