package grammar

import (
	"fmt"
	"strings"
	"testing"
)

func TestCompilingIsLinearInASchemasSize(t *testing.T) {
	class := func(child string) string {
		return `"C%d": {"type": "object", "title": "%d", "required": ["name"], "properties": {
			"kind": {"const": "k%[1]d", "default": "k%[1]d", "type": "string"}, "name": {"type": "string"}, "child": ` + child + `}}`
	}
	union := func(n int) string {
		return `{"discriminator": {"propertyName": "kind"}, "oneOf": [` + repeated(`{"$ref": "#/$defs/C%d", "title": "%d"}`, n) + `]}`
	}
	for name, schemaOf := range map[string]func(n int) string{
		"pydantic's union": func(n int) string {
			return `{"properties": {"pet": ` + union(n) + `}, "$defs": {` + repeated(class(`{"type": "integer"}`), n) + `}}`
		},
		"a union within each of its classes": func(n int) string {
			return `{"$ref": "#/$defs/U", "$defs": {"U": ` + union(n) + `, ` + repeated(class(`{"anyOf": [{"$ref": "#/$defs/U"}, {"type": "null"}]}`), n) + `}}`
		},
		"a union by the name of the member": func(n int) string {
			return `{"type": "object", "oneOf": [` + repeated(`{"properties": {"m%d": {"const": %d}}, "required": ["m%[1]d"], "additionalProperties": false}`, n) + `]}`
		},
		"titled constants": func(n int) string { return `{"oneOf": [` + repeated(`{"const": "c%d", "title": "%d"}`, n) + `]}` },
		"a count":          func(n int) string { return fmt.Sprintf(`{"pattern": "^.{1,%d}$"}`, 20*n) },
		"a count inside":   func(n int) string { return fmt.Sprintf(`{"pattern": "^a+-[a-z]{1,%d}$"}`, 20*n) },
		"a divisor":        func(n int) string { return fmt.Sprintf(`{"multipleOf": %d}`, 36*n) },
		"dependencies":     func(n int) string { return `{"dependentRequired": {` + repeated(`"p%d": ["p%d"]`, n) + `}}` },
		"a long enum, often used": func(n int) string {
			return `{"$defs": {"E": {"enum": [` + repeated(`"%d-%d"`, n) + `]}}, "properties": {` + repeated(`"p%d": {"$ref": "#/$defs/E", "title": "%d"}`, n) + `}}`
		},
		"a chain of definitions": func(n int) string {
			link := `"p%[2]d": {"type": "object", "required": ["next"], "properties": {"next": {"$ref": "#/properties/p%[1]d"}}}`
			return `{"properties": {"p0": {}, ` + repeated(link, n) + `}}`
		},
	} {
		var work [2]int
		for i, n := range []int{100, 800} {
			var c Compiler
			_, err := c.Compile([]byte(schemaOf(n)))
			if err != nil {
				t.Errorf("%s, of %d: %v", name, n, err)
			}
			work[i] = c.spent
		}
		if work[1] > 9*work[0] {
			t.Errorf("%s: %d steps, and at 8 times the size %d", name, work[0], work[1])
		}
	}
}

func TestOverlapsAreFoundAmongManyBranches(t *testing.T) {
	tagged := repeated(`{"properties": {"is": {"enum": [%d, "%d"]}}, "required": ["is"], "additionalProperties": false}`, 50)
	for last, overlaps := range map[string]bool{
		`{"properties": {"is": {"const": 50}}}`:                                false,
		`{"properties": {"is": {"type": "null"}}}`:                             false,
		`{"properties": {"is": {"$ref": "#/$defs/nine"}}, "required": ["is"]}`: true,
		`{"properties": {"is": {"type": "string"}}, "required": ["is"]}`:       true,
		`{"properties": {"is": {"const": 7}}}`:                                 true,
		`{"const": {"is": 7}}`:                                                 true,
		`{}`:                                                                   true,
	} {
		_, err := new(Compiler).Compile([]byte(`{"type": "object", "$defs": {"nine": {"const": 9}}, "oneOf": [` + tagged + `, ` + last + `]}`))
		if (err != nil) != overlaps || overlaps && !strings.Contains(err.Error(), "overlap") {
			t.Errorf("%s: %v", last, err)
		}
	}
}

func TestTooManyWaysAreAnErrorAndNotALoss(t *testing.T) {
	constants := mustCompile(t, `{"oneOf": [`+repeated(`{"const": %d, "title": "%d"}`, 2*maxThreads)+`]}`)
	if !takes(constants, fmt.Sprint(2*maxThreads-1)) {
		t.Error("the last constant is lost")
	}
	_, err := NewMatcher(mustCompile(t, `{"enum": [`+repeated(`[%d, %d]`, maxThreads+1)+`]}`), testVocabulary).Allowed()
	if err == nil {
		t.Error("an array is lost without a word")
	}
}
