package grammar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// orders lists every sequence of some of the names, each at most once.
func orders(names []string) [][]string {
	all := [][]string{nil}
	for i, first := range names {
		for _, rest := range orders(slices.Delete(slices.Clone(names), i, i+1)) {
			all = append(all, append([]string{first}, rest...))
		}
	}
	return all
}

func objectOf(names []string) string {
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = fmt.Sprintf(`%q: 0`, name)
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func randomObjectSchema(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string { return pick(`"a"`, `"ab"`, `"c"`, `"x"`) }
	value := func() string { return pick(`{"const": 0}`, `{"const": 0}`, `{"enum": [0, 1]}`, `false`) }
	return `{"type": "object", "properties": {"a": ` + value() + `, "ab": ` + value() + `, "c": ` + value() + `}` +
		`, "additionalProperties": ` + value() +
		pick(``, `, "required": [`+name()+`]`, `, "required": ["c", "a"]`) +
		pick(``, ``, `, "minProperties": 2`, `, "minProperties": 4`) +
		pick(``, ``, `, "maxProperties": 2`, `, "maxProperties": 3`) +
		pick(``, `, "dependentRequired": {"a": [`+name()+`], "x": [`+name()+`], "c": [`+name()+`]}`) +
		pick(``, ``, `, "dependentSchemas": {`+name()+`: {"required": [`+name()+`]}}`) +
		pick(``, `, "propertyNames": {"pattern": "^(ab?|[cxy])$"}`) + `}`
}

func TestObjectsAgreeWithAValidatorInEveryOrder(t *testing.T) {
	random, all := rand.New(rand.NewPCG(1, 2)), orders([]string{"a", "ab", "c", "x", "y"})
	for range 50 {
		schema := randomObjectSchema(random)
		validator, err := independentValidator(schema)
		if err != nil {
			t.Fatal(err)
		}
		rule, err := new(Compiler).Compile([]byte(schema))
		if err != nil {
			rule = nothing // right only if no order is valid
		}
		m := NewMatcher(rule, testVocabulary)
		m.state()
		takes := func(names []string) bool {
			after := m.follow([]byte(objectOf(names)), 0)
			return after != nil && after.mayEnd
		}
		for _, names := range all {
			value, _ := jsonschema.UnmarshalJSON(strings.NewReader(objectOf(names)))
			if takes(names) != (validator.Validate(value) == nil) {
				t.Fatalf("%s is wrong about %s (%v)", schema, objectOf(names), err)
			}
			if len(names) > 0 && takes(slices.Concat(names, names[:1])) {
				t.Fatalf("%s takes %s twice", schema, names[0])
			}
		}
		if err == nil {
			text, ended := walk(t, rule, random)
			if ended {
				checkValid(t, validator, text)
			}
		}
	}
}

func TestAToolsArgumentsComeInTheModelsOrder(t *testing.T) {
	const schema = `{"properties": {"limit": {"type": "integer"}, "offset": {"type": "integer"}, "path": {"type": "string"}}, "required": ["path"]}`
	rule, err := new(Compiler).CompileArguments([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	checkTexts(t, schema, rule, `{"path": "a", "offset": 1, "limit": 2} ; {"path": "a"} | {"limit": 2} ; {"path": "a", "path": "b"} ; {"path": "a", "b": 1}`)
}

func TestOtherMembersCannotPutOffARequiredOneForEver(t *testing.T) {
	const schema = `{"properties": {"a": {}, "b": {}}, "required": ["a"]}`
	checkTexts(t, schema, mustCompile(t, schema), `{"a": 0, "x": 0, "b": 0} ; {"b": 0, "a": 0} | {"x": 0, "a": 0}`)
	const open = `{"required": ["a"], "additionalProperties": true}`
	others := func(count int) string { return repeated(`"%d": %d`, count) }
	checkTexts(t, open, mustCompile(t, open), `{`+others(maxAhead)+`, "a": 0, "x": 0} ; {"a": 0, `+others(99)+`} | {`+others(maxAhead+1)+`, "a": 0}`)
}

func TestThousandsOfPropertiesComeInAnyOrder(t *testing.T) {
	names := make([]string, 3000)
	for i := range names {
		names[i] = fmt.Sprint("p", i)
	}
	rule := mustCompile(t, `{"properties": {`+repeated(`"p%d": {"maxLength": %d}`, len(names))+`}, "additionalProperties": false}`)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	if !takes(rule, objectOf(names)) || takes(rule, objectOf(append(names, names[1500]))) {
		t.Error("they are not taken, or one is taken twice")
	}
}

func TestHundredsOfPropertiesMayEachHaveTheirOwnBounds(t *testing.T) {
	schema := `{"properties": {` + repeated(`"p%d": {"type": "number", "maximum": %d}`, 500) + `}}`
	checkTexts(t, schema, mustCompile(t, schema), `{"p499": 500, "p0": 1} | {"p0": 2}`)
}

func TestTheLastWayOnIsForced(t *testing.T) {
	rule := mustCompile(t, `{"properties": {"first": {"type": "null"}, "second": {"type": "boolean"}}, "required": ["first", "second"]}`)
	for text, want := range map[string]string{`{`: `"`, `{"s`: `econd": `, `{"f`: `irst": null, "second": `, `{"second": f`: `alse, "first": null`} {
		m := NewMatcher(rule, testVocabulary)
		m.TakeText(text)
		got, _ := m.forcedText()
		if got != want {
			t.Errorf("after %s, got %q, want %q", text, got, want)
		}
	}
}

func TestNestedUnionsStayOpenUntilTheirTagsCome(t *testing.T) {
	const branches, depth = 30, 40
	branch := `{"type": "object", "properties": {"of": {"$ref": "#"}, "tag": {"const": %d}}, "required": ["tag"], "title": "%d"}`
	m := NewMatcher(mustCompile(t, `{"oneOf": [`+repeated(branch, branches)+`]}`), testVocabulary)
	if !m.TakeText(strings.Repeat(`{"of": `, depth)+`{"`) || len(m.state().waiting) != branches {
		t.Fatalf("%d ways are open", len(m.state().waiting))
	}
	if !m.TakeText(`tag": 0}`+strings.Repeat(`, "tag": 29}`, depth)) || !m.MustEnd() {
		t.Error("the last branch is lost")
	}
}
