package chat

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	greeting   = []Message{{"user", "hi"}}
	testTokens = map[string]string{"bos_token": "<s>", "eos_token": "</s>"}
)

func readTestdata(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func render(source string, messages []Message) (string, error) {
	template, err := compile(source, testTokens)
	if err != nil {
		return "", err
	}
	return template.Render(messages)
}

type expectedRender struct {
	File, Source, Prompt, Error string
	Messages                    []Message
}

func expectedRenders(t testing.TB) []expectedRender {
	var cases []expectedRender
	if err := json.Unmarshal([]byte(readTestdata(t, "expected.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	for i, c := range cases {
		if c.File != "" {
			cases[i].Source = readTestdata(t, c.File)
		}
	}
	return cases
}

func TestRendersAsTransformersDoes(t *testing.T) {
	for _, c := range expectedRenders(t) {
		got, err := render(c.Source, c.Messages)
		if got != c.Prompt || (err != nil) != (c.Error != "") || err != nil && !strings.Contains(err.Error(), c.Error) {
			t.Errorf("%q on %q:\n got %q, %v\nwant %q, %s", cmp.Or(c.File, c.Source), c.Messages, got, err, c.Prompt, c.Error)
		}
	}
}

func TestTinyLlamaPromptHasNoBOS(t *testing.T) {
	got, err := render(readTestdata(t, "tinyllama.jinja"), greeting)
	if want := "<|user|>\nhi</s>\n<|assistant|>\n"; got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestStrftimeNowGivesToday(t *testing.T) {
	const layout = "02 Jan 2006, January 2"
	before := time.Now().Format(layout)
	got, err := render(`{{ strftime_now("%d %b %Y, %B %-d") }}`, greeting)
	if got != before && got != time.Now().Format(layout) {
		t.Errorf("got %q, %v, want %q", got, err, before)
	}
}

func TestLongConversationsFitTheBudget(t *testing.T) {
	var messages []Message
	for range 2500 {
		messages = append(messages, Message{"user", strings.Repeat("q", 2000)}, Message{"assistant", "answer"})
	}
	for _, family := range []string{"tinyllama", "smollm2", "llama3", "mistral", "qwen2", "qwen3", "gemma3", "phi4", "smollm3", "granite"} {
		got, err := render(readTestdata(t, family+".jinja"), messages)
		if count := strings.Count(got, "answer"); count != 2500 {
			t.Errorf("%s: %d answers, %v", family, count, err)
		}
	}
}

func TestRendersConcurrently(t *testing.T) {
	template, err := compile(readTestdata(t, "mistral.jinja"), testTokens)
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for _, question := range []string{"a", "b", "c", "d"} {
		group.Go(func() {
			for range 50 {
				if got, err := template.Render([]Message{{"user", question}}); got != "<s>[INST] "+question+"[/INST]" {
					t.Errorf("got %q, %v", got, err)
				}
			}
		})
	}
	group.Wait()
}

func TestBadTemplatesAreErrors(t *testing.T) {
	repeatedly := func(first, next string) string {
		return "{% set ns = namespace(x=" + first + ") %}{% for i in range(99) %}{% set ns.x = " + next + " %}{% endfor %}"
	}
	const big = "{% set s = 'x' * 100000 %}"
	for name, c := range map[string]struct{ source, want string }{
		"huge source":        {strings.Repeat("x", maxTemplateBytes+1), "256 KiB"},
		"huge output":        {big + "{% for i in range(999) %}{{ s }}{% endfor %}", "output is over the limit of 16 MiB"},
		"huge range":         {"{{ range(9999999999)|length }}", "100000 numbers"},
		"nested ranges":      {"{% set r = range(99999) %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}", "loop turns"},
		"multiplied string":  {"{{ 'x' * 9999 * 9999 * 9999 }}", "32 MiB"},
		"multiplied list":    {"{{ 9999999999 * [1] }}", "32 MiB"},
		"doubled by +":       {repeatedly("'x'", "ns.x + ns.x"), "32 MiB"},
		"doubled by ~":       {"{% set s = 'x' %}" + strings.Repeat("{% set s = s ~ s %}", 99), "32 MiB"},
		"doubled list":       {repeatedly("[1]", "ns.x + ns.x"), "limit of"},
		"doubled by sharing": {repeatedly("[1]", "[ns.x, ns.x]"), "limit of"},
		"replace":            {big + "{{ s.replace('x', s) }}", "32 MiB"},
		"join":               {big + "{{ range(99999)|join(s) }}", "32 MiB"},
		"indent":             {"{{ 'a\nb'|indent(9999999999) }}", "32 MiB"},
		"tojson":             {big + "{{ range(99999)|tojson(indent=s) }}", "32 MiB"},
		"cycle":              {"{% set ns = namespace() %}{% set ns.x = ns %}{{ ns|string }}", "32 deep"},
		"append":             {"{% set l = [] %}{{ l.append(l) }}{{ l|string }}", "append is not supported"},
		"split":              {"{{ (',' * 2000000).split(',')|length }}", "32 MiB"},
		"characters":         {"{{ ('x' * 2000000)|list|length }}", "32 MiB"},
		"map":                {big + "{{ range(99999)|map('replace', '1', s)|length }}", "MiB of values"},
		"map of another":     {"{{ [1]|map('abs')|list }}", "map with the filter"},
		"ignored argument":   {"{{ messages|sort(attribute='role') }}", "an argument to the filter sort is not supported"},
		"bounded search":     {"{{ 'aa'.find('a', 1) }}", "a part of a text"},
		"format by %":        {"{{ '%s' % 1 }}", "with % is not supported"},
		"division by zero":   {"{{ 1 // 0 }}", "by zero"},
		"empty separator":    {"{{ 'a'.split('') }}", "empty separator"},
		"missing addend":     {"{{ messages[0]['content'][0]['text'] + 'a' }}", "undefined or none cannot be added"},
		"condition on pairs": {"{% for k, v in {'a': 1}.items() if k %}{% endfor %}", "a loop with two names is not supported"},
		"recursion":          {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "32 deep"},
		"recursive default":  {"{% macro f(a=f()) %}{% endmacro %}{{ f() }}", "32 deep"},
		"deep brackets":      {"{{ " + strings.Repeat("(", 999), "32 deep"},
		"deep blocks":        {strings.Repeat("{% if 1 %}", 999), "32 deep"},
		"deep operators":     {"{{ " + strings.Repeat("-", 9999) + "1 }}", "2048 tokens"},
		"reserved name":      {"{% set __turn = 1 %}", "reserved"},
		"library panic":      {"{{ messages|select }}", "chat template failed"},
		"unknown statement":  {"\n{% include 'x' %}", `line 2: the statement "include"`},
		"unknown filter":     {"{{ 1|shout }}", "shout"},
		"bad expression":     {"\n{% if 1 %}\n{{ 1 + }}{% endif %}", "line 3"},
		"open block":         {"{% for m in messages %}", `"for" is not closed`},
		"open tag":           {"{{ 'a }}", "expected }}"},
		"control characters": {`{{ raise_exception('\x1b[2J') }}`, `\x1b[2J`},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "nested ranges" {
				t.Skip("spends the whole budget")
			}
			if _, err := render(c.source, greeting); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestRenderingStopsAtItsDeadline(t *testing.T) {
	b := budget{deadline: time.Now().Add(-time.Second)}
	if _, err := b.turn(call{}); err == nil || !strings.Contains(err.Error(), "10s") {
		t.Errorf("got %v", err)
	}
}

func FuzzRender(f *testing.F) {
	for _, c := range expectedRenders(f) {
		f.Add(c.Source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if got, _ := render(source, greeting); len(got) > maxOutputBytes {
			t.Errorf("%d bytes of output", len(got))
		}
	})
}
