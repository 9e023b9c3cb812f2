package family

import (
	"cmp"
	"fmt"
	"math"

	"github.com/infer/infer/internal/modelfile"
	"github.com/infer/infer/internal/nn"
)

// RoPEKeys are the keys of config.json that describe the rotation. A family embeds them in its own.
type RoPEKeys struct {
	Theta       float64 `json:"rope_theta"`
	Scaling     rope    `json:"rope_scaling"`
	Parameters  rope    `json:"rope_parameters"`
	RotaryShare float64 `json:"partial_rotary_factor"`
}

// rope is config.json's rope_parameters, or the older rope_scaling.
type rope struct {
	Type            string  `json:"rope_type"`
	OlderType       string  `json:"type"`
	Theta           float64 `json:"rope_theta"`
	Factor          float32 `json:"factor"`
	LowFactor       float32 `json:"low_freq_factor"`
	HighFactor      float32 `json:"high_freq_factor"`
	OriginalContext float32 `json:"original_max_position_embeddings"`
	RotaryShare     float64 `json:"partial_rotary_factor"`
}

// Resolve describes the rotation of heads of a size, in a model that was built for so many positions.
func (k RoPEKeys) Resolve(headDim, positions int) (nn.RoPESpec, error) {
	r := cmp.Or(k.Scaling, k.Parameters)
	r.Type = cmp.Or(r.Type, r.OlderType, "default")
	r.Theta = cmp.Or(r.Theta, k.Theta)
	r.OriginalContext = cmp.Or(r.OriginalContext, float32(positions))
	r.RotaryShare = cmp.Or(r.RotaryShare, k.RotaryShare, 1)
	err := cmp.Or(modelfile.CheckSize("head_dim", headDim, 1<<10), r.check(headDim))
	if err != nil {
		return nn.RoPESpec{}, err
	}
	return nn.RoPESpec{Frequencies: r.frequencies(headDim)}, nil
}

func (r rope) check(headDim int) error {
	switch {
	case headDim%2 != 0:
		return fmt.Errorf("head_dim is %d, and RoPE needs it even", headDim)
	case r.Type != "default" && r.Type != "linear" && r.Type != "llama3":
		return fmt.Errorf("the RoPE type %q is not supported: default, linear and llama3 are", r.Type)
	case r.RotaryShare != 1:
		return fmt.Errorf("partial_rotary_factor is %v, and only 1 is supported", r.RotaryShare)
	case r.Theta < 1:
		return fmt.Errorf("rope_theta is %v, and must be at least 1", r.Theta)
	case r.Type != "default" && r.Factor < 1:
		return fmt.Errorf("%s RoPE scaling needs a factor of at least 1", r.Type)
	case r.Type == "llama3" && (r.LowFactor <= 0 || r.HighFactor < r.LowFactor):
		return fmt.Errorf("llama3 RoPE scaling needs 0 < low_freq_factor <= high_freq_factor, not %v and %v", r.LowFactor, r.HighFactor)
	}
	return nil
}

// frequencies are the radians that each pair turns by from one position to the next. They round to float32 where
// transformers does, since a position multiplies any difference.
func (r rope) frequencies(headDim int) []float32 {
	frequencies := make([]float32, headDim/2)
	for i := range frequencies {
		exponent := float32(2*i) / float32(headDim)
		frequencies[i] = r.scale(1 / float32(math.Pow(r.Theta, float64(exponent))))
	}
	return frequencies
}

func (r rope) scale(frequency float32) float32 {
	switch r.Type {
	case "linear":
		return frequency / r.Factor
	case "llama3":
		// Pairs that turn often within the original context stay, slow ones are stretched, and those between blend.
		turns := r.OriginalContext / (2 * math.Pi / frequency)
		if turns <= r.LowFactor {
			return frequency / r.Factor
		} else if turns < r.HighFactor {
			kept := (turns - r.LowFactor) / (r.HighFactor - r.LowFactor)
			return (1-kept)*frequency/r.Factor + kept*frequency
		}
	}
	return frequency
}
