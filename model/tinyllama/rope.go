package tinyllama

import (
	"cmp"
	"fmt"
	"math"
)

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

func (f configFile) resolveRope() (rope, error) {
	r := cmp.Or(f.RopeScaling, f.RopeParameters)
	r.Type = cmp.Or(r.Type, r.OlderType, "default")
	r.Theta = cmp.Or(r.Theta, f.RopeTheta)
	r.OriginalContext = cmp.Or(r.OriginalContext, float32(f.Positions))
	switch share := cmp.Or(r.RotaryShare, f.RotaryShare); {
	case r.Type != "default" && r.Type != "linear" && r.Type != "llama3":
		return r, fmt.Errorf("the RoPE type %q is not supported: default, linear and llama3 are", r.Type)
	case share != 1:
		return r, fmt.Errorf("partial_rotary_factor is %v, and only 1 is supported", share)
	case r.Theta < 1:
		return r, fmt.Errorf("rope_theta is %v, and must be at least 1", r.Theta)
	case r.Type != "default" && r.Factor < 1:
		return r, fmt.Errorf("%s RoPE scaling needs a factor of at least 1", r.Type)
	case r.Type == "llama3" && (r.LowFactor <= 0 || r.HighFactor < r.LowFactor):
		return r, fmt.Errorf("llama3 RoPE scaling needs 0 < low_freq_factor <= high_freq_factor, not %v and %v", r.LowFactor, r.HighFactor)
	}
	return r, nil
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
