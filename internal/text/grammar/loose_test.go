package grammar

import (
	"strings"
	"testing"
)

// Each schema is of the property v, and has values in the form of the examples.
var looseExamples = map[string]string{
	`{"type": "string", "pattern": "^(?!\\.)(?!.*\\.\\.)[a-z.]+@[a-z]{2,}(?<=m)\\b$"}`:                        `"a.b@cm" | "a" ; "a@c"`,
	`{"type": "string", "pattern": "^(a)\\1$", "maxLength": 2}`:                                               `"aa" | "aaa"`,
	`{"type": "string", "pattern": "a.{40}$", "minLength": 41}`:                                               `"a` + strings.Repeat("b", 40) + `" | "a"`,
	`{"type": "string", "format": "regex"}`:                                                                   `"a+" | 1`,
	`{"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": true, "contains": {"const": 1}}`:             `[2, 1] | [3]`,
	`{"type": "integer", "if": {"minimum": 5}, "then": {"multipleOf": 2}, "not": {"const": 1}}`:               `3 ; 6 | "a"`,
	`{"oneOf": [{"type": "number"}, {"type": "integer"}]}`:                                                    `1.5 | "a"`,
	`{"type": "object", "$ref": "other.json"}`:                                                                `{"a": 1} | 1`,
	`{"type": "null", "anyOf": [{"$ref": "#/properties/v"}, {}]}`:                                             `null | 1`,
	`{"type": "STRING", "required": true, "minLength": "1", "maxLength": 1}`:                                  `"a" | "ab"`,
	`{"type": "object", "properties": {"a": "string", "b": {"type": "null"}}}`:                                `{"a": "x"} | {"b": 1}`,
	`{"properties": {"a": {"const": 1}}, "patternProperties": {"^(?!a)": {}}, "additionalProperties": false}`: `{"b": 2, "a": 1} | {"a": 2}`,
	`{"type": "integer", "multipleOf": 1234567891, "minimum": 1}`:                                             `1234567891 | 0`,
	`{"type": "string", "allOf": [` + repeated(`{"anyOf": [{"title": "%d"}, {"title": "%d"}]}`, 40) + `]}`:    `"a" | 1`,
}

func TestLooseToolsAreHeldToWhatCanBeEnforced(t *testing.T) {
	for property, values := range looseExamples {
		schema := `{"type": "object", "properties": {"v": ` + property + `}, "required": ["v"]}`
		_, strictErr := new(Compiler).CompileArguments([]byte(schema))
		rule, err := new(Compiler).CompileLoosely([]byte(schema))
		if strictErr == nil || err != nil {
			t.Fatalf("%s: got %v, and loosely %v", property, strictErr, err)
		}
		calls := strings.NewReplacer(" ; ", `} ; {"v": `, " | ", `} | {"v": `).Replace(values)
		checkTexts(t, property, rule, `{"v": `+calls+`} ; {}`)
	}
}

func TestALooseToolKeepsThePropertiesOfItsConditions(t *testing.T) {
	const schema = `{"properties": {"a": {"type": "null"}}, "if": {"required": ["a"]}, "then": {"properties": {"b": {}}, "required": ["b"]}}`
	rule, err := new(Compiler).CompileLoosely([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	checkTexts(t, schema, rule, `{"a": null, "b": 1} | {"a": 1, "b": 1}`)
}

func TestCostlyToolsLeaveTheOthersTheirRules(t *testing.T) {
	var c Compiler
	for range 20 {
		_, err := c.CompileLoosely([]byte(`{"properties": {"a": {"pattern": "a.{40}$"}}}`))
		if err != nil {
			t.Fatal(err)
		}
	}
	schema := `{"properties": {"a": {"pattern": "^x+$"}, ` + repeated(`"p%d": {"minimum": 1, "title": "%d"}`, 1000) + `}}`
	rule, err := c.CompileLoosely([]byte(schema))
	if err != nil || c.spent > maxWork {
		t.Fatalf("%v, after %d steps", err, c.spent)
	}
	checkTexts(t, schema, rule, `{"a": "xx", "p7": 1} | {"a": "y"} ; {"p7": 0}`)
}

func TestALooseToolStillNeedsASchemaOfAnObject(t *testing.T) {
	for _, schema := range []string{`{"type": `, `[]`, `false`, `{"type": "string"}`} {
		_, err := new(Compiler).CompileLoosely([]byte(schema))
		if err == nil {
			t.Errorf("%s is taken", schema)
		}
	}
}

func FuzzCompileLoosely(f *testing.F) {
	for schema := range looseExamples {
		f.Add(schema, `"a"`)
	}
	f.Fuzz(func(t *testing.T, property, value string) {
		schema, call := []byte(`{"properties": {"v": `+property+`}}`), `{"v": `+value+`}`
		loose, looseErr := new(Compiler).CompileLoosely(schema)
		strict, err := new(Compiler).CompileArguments(schema)
		if err == nil && (looseErr != nil || takes(strict, call) && !takes(loose, call)) {
			t.Errorf("loosening forbids the call (%v)", looseErr)
		}
	})
}
