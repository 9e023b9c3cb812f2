//go:build models

package infer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infer/infer/internal/text/grammar"
	"github.com/infer/infer/internal/text/jsontree"
)

// BenchmarkMaskBench takes the folder maskbench/data of guidance-ai/jsonschemabench from INFER_TEST_MASKBENCH, and has
// Llama 3's vocabulary. scripts/maskbench_peer.py times llguidance in the same way.
func BenchmarkMaskBench(b *testing.B) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("INFER_TEST_MASKBENCH"), "*.json"))
	if len(files) == 0 {
		b.Skip("set INFER_TEST_MASKBENCH")
	}
	tokenizer := succeeds(OpenTokenizer(b.Context(), "HuggingFaceTB/SmolLM3-3B", nil))(b).inner
	vocabulary, outcomes := newMaskVocabulary(tokenizer, tokenizer.Size(), nil), map[string]int{}
	var compiles, masks []time.Duration
	accepts := func(rule *grammar.Rule, text string) bool {
		m := grammar.NewMatcher(rule, vocabulary)
		return !slices.ContainsFunc(succeeds(tokenizer.Encode(text, false))(b), func(token int) bool {
			start := time.Now()
			mask, err := m.Allowed()
			taken := err == nil && mask[token/64]>>(token%64)&1 == 1 && m.Take(token)
			masks = append(masks, time.Since(start))
			return !taken
		}) && m.MayEnd()
	}
	for _, file := range files {
		content, err := jsontree.Parse(succeeds(os.ReadFile(file))(b))
		if err != nil {
			outcomes["refused"]++
			continue
		}
		schema, outcome, start := []byte(content.Get("schema").String()), "passed", time.Now()
		rule, err := new(grammar.Compiler).Compile(schema)
		if err != nil {
			outcome = "refused"
		} else {
			compiles = append(compiles, time.Since(start))
		}
		for i := 0; err == nil && content.Get("tests") != nil && i < len(content.Get("tests").Items); i++ {
			test := content.Get("tests").Items[i]
			switch isValid, isAccepted := test.Get("valid").Text == "true", accepts(rule, test.Get("data").String()); {
			case isAccepted && !isValid:
				outcome = "too-lax"
				b.Errorf("%s: test %d is accepted", file, i)
			case isValid && !isAccepted && outcome == "passed":
				outcome = "too-strict"
			}
		}
		if outcome != "passed" && testing.Verbose() {
			fmt.Println(outcome, filepath.Base(file), err)
		}
		outcomes[outcome]++
	}
	for outcome, count := range outcomes {
		b.ReportMetric(float64(count), outcome)
	}
	var total time.Duration
	for _, spent := range masks {
		total += spent
	}
	slices.Sort(masks)
	slices.Sort(compiles)
	b.ReportMetric(1e6*total.Seconds()/float64(len(masks)), "mean-mask-µs")
	b.ReportMetric(1e6*masks[len(masks)*99/100].Seconds(), "p99-mask-µs")
	b.ReportMetric(1e6*compiles[len(compiles)/2].Seconds(), "median-compile-µs")
}

// BenchmarkForm alternates between filling a form and writing as many tokens freely.
func BenchmarkForm(b *testing.B) {
	var properties, names []string
	for name := range strings.FieldsSeq("first_name last_name street city country occupation") {
		properties, names = append(properties, fmt.Sprintf(`%q: {"type": "string"}`, name)), append(names, name)
	}
	properties = append(properties, `"age": {"type": "integer"}, "children": {"type": "integer"}, "married": {"type": "boolean"}, "eye_colour": {"enum": ["blue", "brown"]}`)
	required := succeeds(json.Marshal(append(names, "age", "children", "married", "eye_colour")))(b)
	form := Request{
		Prompt: "Ada King, 36, a married mathematician with brown eyes and 3 children, lives at 12 Mill Lane, London, England. Describe her in JSON.",
		Schema: fmt.Appendf(nil, `{"type": "object", "properties": {%s}, "required": %s, "additionalProperties": false}`, strings.Join(properties, ", "), required),
	}
	model := openModel(b, "smollm2", Options{})
	var ratios []float64
	for b.Loop() {
		filled := succeeds(model.Complete(b.Context(), form))(b)
		free := succeeds(model.Complete(b.Context(), Request{Prompt: form.Prompt, Force: filled.Tokens, MaxTokens: len(filled.Tokens)}))(b)
		ratios = append(ratios, free.Decode.Seconds()/filled.Decode.Seconds())
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "times-as-fast")
}

// BenchmarkCostlyMasks walks at random through schemas whose masks cost the most, with Llama 3's vocabulary.
func BenchmarkCostlyMasks(b *testing.B) {
	union := func(pattern string) string {
		branches := make([]string, 200)
		for i := range branches {
			branches[i] = fmt.Sprintf(`{"type": "string", "pattern": "`+pattern+`"}`, 'a'+i%26, 'a'+i/26, i)
		}
		return `{"anyOf": [` + strings.Join(branches, ", ") + `]}`
	}
	tokenizer := succeeds(OpenTokenizer(b.Context(), "HuggingFaceTB/SmolLM3-3B", nil))(b).inner
	vocabulary := newMaskVocabulary(tokenizer, tokenizer.Size(), nil)
	for _, c := range [][2]string{
		{"200 searches", union(`%c%c%d`)},
		{"200 endings", union(`^[a-zA-Z ]*%c%c%d$`)},
		{"200 gaps", union(`^[^0-9]*%c[^0-9]{1,3}%c%d$`)},
		{"200 counts", union(`^[^%c%c]{1,1%d}$`)},
		{"a length", `{"type": "string", "pattern": "^.{1,2000}$"}`},
		{"multiples", `{"type": "array", "minItems": 30, "items": {"type": "integer", "multipleOf": 2000}}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			rule, masks := succeeds(new(grammar.Compiler).Compile([]byte(c[1])))(b), 0
			for b.Loop() {
				m, random := grammar.NewMatcher(rule, vocabulary), rand.New(rand.NewPCG(1, 2))
				for step := 0; step < 50 && !m.MustEnd(); step++ {
					mask, token := succeeds(m.Allowed())(b), random.IntN(tokenizer.Size())
					for mask[token/64]>>(token%64)&1 == 0 {
						token = (token + 1) % tokenizer.Size()
					}
					m.Take(token)
					masks++
				}
			}
			b.ReportMetric(1e6*b.Elapsed().Seconds()/float64(masks), "mask-µs")
		})
	}
}
