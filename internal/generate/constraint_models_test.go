//go:build models

package generate_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infer/infer/internal/generate"
	"github.com/infer/infer/internal/load/hub"
	"github.com/infer/infer/internal/load/source"
	"github.com/infer/infer/internal/text/grammar"
	"github.com/infer/infer/internal/text/jsontree"
	"github.com/infer/infer/internal/text/tokenizer"
	"github.com/infer/infer/tests/kit"
)

func llama3Tokenizer(b *testing.B) *tokenizer.Tokenizer {
	from := kit.Succeeds(source.Locate(b.Context(), "HuggingFaceTB/SmolLM3-3B", hub.Options{}))(b)
	return kit.Succeeds(from.Tokenizer(b.Context()))(b)
}

// BenchmarkMaskBench takes the folder maskbench/data of guidance-ai/jsonschemabench from INFER_TEST_MASKBENCH, and has
// Llama 3's vocabulary. scripts/maskbench_peer.py times llguidance in the same way.
func BenchmarkMaskBench(b *testing.B) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("INFER_TEST_MASKBENCH"), "*.json"))
	if len(files) == 0 {
		b.Skip("set INFER_TEST_MASKBENCH")
	}
	tokenizer := llama3Tokenizer(b)
	vocabulary, outcomes := generate.NewMaskVocabulary(tokenizer, tokenizer.Size(), nil), map[string]int{}
	var compiles, masks []time.Duration
	accepts := func(rule *grammar.Rule, text string) bool {
		m := grammar.NewMatcher(rule, vocabulary)
		return !slices.ContainsFunc(kit.Succeeds(tokenizer.Encode(text, false))(b), func(token int) bool {
			start := time.Now()
			mask, err := m.Allowed()
			taken := err == nil && mask[token/64]>>(token%64)&1 == 1 && m.Take(token)
			masks = append(masks, time.Since(start))
			return !taken
		}) && m.MayEnd()
	}
	for _, file := range files {
		content, err := jsontree.Parse(kit.Succeeds(os.ReadFile(file))(b))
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

// BenchmarkCostlyMasks walks at random through schemas whose masks cost the most, with Llama 3's vocabulary.
func BenchmarkCostlyMasks(b *testing.B) {
	union := func(pattern string) string {
		branches := make([]string, 200)
		for i := range branches {
			branches[i] = fmt.Sprintf(`{"type": "string", "pattern": "`+pattern+`"}`, 'a'+i%26, 'a'+i/26, i)
		}
		return `{"anyOf": [` + strings.Join(branches, ", ") + `]}`
	}
	tokenizer := llama3Tokenizer(b)
	vocabulary := generate.NewMaskVocabulary(tokenizer, tokenizer.Size(), nil)
	for _, c := range [][2]string{
		{"200 searches", union(`%c%c%d`)},
		{"200 endings", union(`^[a-zA-Z ]*%c%c%d$`)},
		{"200 gaps", union(`^[^0-9]*%c[^0-9]{1,3}%c%d$`)},
		{"200 counts", union(`^[^%c%c]{1,1%d}$`)},
		{"a length", `{"type": "string", "pattern": "^.{1,2000}$"}`},
		{"multiples", `{"type": "array", "minItems": 30, "items": {"type": "integer", "multipleOf": 2000}}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			rule, masks := kit.Succeeds(new(grammar.Compiler).Compile([]byte(c[1])))(b), 0
			for b.Loop() {
				m, random := grammar.NewMatcher(rule, vocabulary), rand.New(rand.NewPCG(1, 2))
				for step := 0; step < 50 && !m.MustEnd(); step++ {
					mask, token := kit.Succeeds(m.Allowed())(b), random.IntN(tokenizer.Size())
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
