package gpt2

import (
	"fmt"
	"strings"
	"testing"

	"github.com/infer/infer/internal/load/family"
)

func configured(keys string) (*family.Blueprint, error) {
	return configure(family.Config{ModelType: "gpt2", JSON: []byte("{" + keys + "}")})
}

func TestTheDefaultsAreTheSmallestGPT2(t *testing.T) {
	const parameters, inBiasesAndNorms = 124_439_808, 121_344
	b, err := configured(`"n_inner": null`)
	if err != nil || b.Parameters() != parameters-inBiasesAndNorms || b.Heads.Dim != 64 {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestSettingsThatWeDoNotImplementAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		`"add_cross_attention": true`:   "add_cross_attention",
		`"is_causal": false`:            "is_causal",
		`"activation_function": "mish"`: "mish",
		`"n_head": 7`:                   "multiple",
		`"layer_norm_epsilon": -1`:      "layer_norm_epsilon",
	} {
		_, err := configured(keys)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want an error with %q", keys, err, want)
		}
	}
}
