package nomicbert

import (
	"cmp"
	"fmt"

	"github.com/infer/infer/internal/load/family"
)

// originalFile is config.json as Nomic's own code spells it. A file may have both spellings.
type originalFile struct {
	Layers           int     `json:"n_layer"`
	Hidden           int     `json:"n_embd"`
	Heads            int     `json:"n_head"`
	FeedForward      int     `json:"n_inner"`
	Activation       string  `json:"activation_function"`
	Positions        int     `json:"n_positions"`
	TrainedPositions int     `json:"max_trained_positions"`
	Epsilon          float32 `json:"layer_norm_epsilon"`
	Theta            float64 `json:"rotary_emb_base"`
	DynamicFactor    float64 `json:"rotary_scaling_factor"`

	// Only one value of each of these gives the network that transformers has.
	RotaryShare    float64 `json:"rotary_emb_fraction"`
	RotaryDecay    float64 `json:"rotary_emb_scale_base"`
	Interleaved    bool    `json:"rotary_emb_interleaved"`
	QKVBias        bool    `json:"qkv_proj_bias"`
	UpBias         bool    `json:"mlp_fc1_bias"`
	DownBias       bool    `json:"mlp_fc2_bias"`
	NormsFirst     bool    `json:"prenorm"`
	Parallel       bool    `json:"parallel_block"`
	RMSNorm        bool    `json:"use_rms_norm"`
	Causal         bool    `json:"causal"`
	ExpertsEvery   int     `json:"moe_every_n_layers"`
	ScalesByLayers bool    `json:"scale_attn_by_inverse_layer_idx"`

	// These are in transformers' spelling.
	NewerHidden int `json:"hidden_size"`
	NewerRoPE   struct {
		Type  string  `json:"rope_type"`
		Theta float64 `json:"rope_theta"`
	} `json:"rope_parameters"`
}

// readOriginal makes the defaults of transformers' keys from Nomic's, if the file has those.
func readOriginal(config family.Config, into *configFile) (originalFile, error) {
	// These are what Nomic's code assumes for the keys that are left out.
	f := originalFile{
		Layers: 12, Heads: 12, Activation: "gelu_new", Positions: 1024, TrainedPositions: 2048, Epsilon: 1e-5, Theta: 1000,
		QKVBias: true, UpBias: true, DownBias: true,
	}
	err := family.Decode(config, &f)
	if err != nil || f.Hidden == 0 {
		return f, err
	}
	into.Layers, into.Hidden, into.Heads, into.FeedForward = f.Layers, f.Hidden, f.Heads, cmp.Or(f.FeedForward, 4*f.Hidden)
	into.Positions, into.Epsilon, into.Theta = f.Positions, f.Epsilon, f.Theta
	if f.Activation == "geglu" {
		into.Activation = "gelu"
	}
	return f, f.check()
}

func (f originalFile) check() error {
	return cmp.Or(
		only("moe_every_n_layers", f.ExpertsEvery, 0),
		only("rotary_emb_fraction", f.RotaryShare, 1),
		only("rotary_emb_scale_base", f.RotaryDecay, 0),
		only("rotary_emb_interleaved", f.Interleaved, false),
		only("qkv_proj_bias", f.QKVBias, false),
		only("mlp_fc1_bias", f.UpBias, false),
		only("mlp_fc2_bias", f.DownBias, false),
		only("prenorm", f.NormsFirst, false),
		only("parallel_block", f.Parallel, false),
		only("use_rms_norm", f.RMSNorm, false),
		only("causal", f.Causal, false),
		only("scale_attn_by_inverse_layer_idx", f.ScalesByLayers, false),
		f.checkActivation(),
	)
}

func (f originalFile) checkActivation() error {
	if f.Activation != "swiglu" && f.Activation != "geglu" {
		return fmt.Errorf("activation_function is %q, and only swiglu and geglu are supported", f.Activation)
	}
	return nil
}

func only[T bool | int | float64](key string, value, supported T) error {
	if value != supported {
		return fmt.Errorf("%s is %v, and only %v is supported", key, value, supported)
	}
	return nil
}

func (f originalFile) alone() bool { return f.Hidden != 0 && f.NewerHidden == 0 }

// avoidDynamicRoPE keeps to the lengths at which dynamic scaling leaves the rotation as it is.
func (f originalFile) avoidDynamicRoPE(c *configFile) {
	if f.DynamicFactor != 0 {
		c.Positions = min(c.Positions, f.TrainedPositions)
	}
	if f.NewerRoPE.Type == "dynamic" { // it begins past max_position_embeddings
		c.RoPEKeys = family.RoPEKeys{Theta: cmp.Or(f.NewerRoPE.Theta, c.Theta), Scaling: c.Scaling, RotaryShare: c.RotaryShare}
	}
}
