package network

import (
	"fmt"
	"path"

	"github.com/infer/infer/internal/load/source"
)

// verdict is a LogitScore module: a decoder scores a text by its next token's logit for yes, less any for no.
type verdict struct {
	Yes   int    `json:"true_token_id"`
	No    *int   `json:"false_token_id"`
	Input string `json:"module_input_name"`
}

func (s *Sentence) readVerdict(settings source.Settings, folder string) error {
	name := path.Join(folder, configName)
	s.verdict = &verdict{Yes: -1, Input: causalLogitsName}
	err := source.ReadJSON(settings, name, s.verdict)
	if err != nil {
		return fmt.Errorf("the LogitScore module's settings: %w", err)
	}
	if s.verdict.Input != causalLogitsName {
		return fmt.Errorf("%s: module_input_name is %.40q, and only %q is supported", settings.Path(name), s.verdict.Input, causalLogitsName)
	}
	return nil
}

func (v *verdict) check(vocabulary int) error {
	isToken := func(id int) bool { return id >= 0 && id < vocabulary }
	if !isToken(v.Yes) || v.No != nil && !isToken(*v.No) {
		return fmt.Errorf("the LogitScore module's true_token_id and false_token_id must be from 0 to %d", vocabulary-1)
	}
	return nil
}

func (v *verdict) of(logits []float32) float32 {
	if v.No == nil {
		return logits[v.Yes]
	}
	return logits[v.Yes] - logits[*v.No]
}
