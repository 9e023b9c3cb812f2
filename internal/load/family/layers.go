package family

import (
	"fmt"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/modelfile"
)

// LayerType is how far a layer's attention sees.
type LayerType string

// The types of layer.
const (
	FullAttention    LayerType = "full_attention"
	SlidingAttention LayerType = "sliding_attention"
)

// LayerTypes is config.json's layer_types.
type LayerTypes []LayerType

// Windows has the window for each sliding layer, and 0 for the others. If the config lists no types, slides tells them.
func (types LayerTypes) Windows(layers, window int, slides func(layer int) bool) ([]int, error) {
	err := modelfile.CheckSize("num_hidden_layers", layers, 1<<10)
	if err != nil {
		return nil, err
	}
	if types != nil && len(types) != layers {
		return nil, fmt.Errorf("layer_types has %d entries, and num_hidden_layers is %d", len(types), layers)
	}
	windows := make([]int, layers)
	for i := range windows {
		switch {
		case types == nil && !slides(i), types != nil && types[i] == FullAttention:
		case types != nil && types[i] != SlidingAttention:
			return nil, fmt.Errorf("layer_types has %q, and only %s and %s are supported", types[i], FullAttention, SlidingAttention)
		case window < 1:
			return nil, fmt.Errorf("layer %d has %s, and needs a sliding_window of at least 1", i, SlidingAttention)
		default:
			windows[i] = min(window, nn.MaxPosition)
		}
	}
	return windows, nil
}

// AttentionStates is a Blueprint's State where every layer attends. With nil for the windows, none has one.
func AttentionStates(heads nn.Heads, windows []int) func(layer int) nn.State {
	return func(layer int) nn.State {
		if windows == nil {
			return heads.State(0)
		}
		return heads.State(windows[layer])
	}
}
