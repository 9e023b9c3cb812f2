package tests

import (
	"slices"
	"strings"
	"testing"

	"github.com/infer/infer"
	"github.com/infer/infer/tests/kit"
)

// nomicOriginal turns a tiny checkpoint's config.json into the spelling of Nomic's own code.
const nomicOriginal = `"hidden_size": null, "num_hidden_layers": null, "num_attention_heads": null, "intermediate_size": null,
	"hidden_act": null, "max_position_embeddings": null, "layer_norm_eps": null, "rope_parameters": null, "head_dim": null,
	"n_embd": 24, "n_layer": 2, "n_head": 2, "n_inner": 40, "n_positions": 136, "activation_function": "swiglu",
	"layer_norm_epsilon": 1e-12, "rotary_emb_base": 1000, "rotary_emb_fraction": 1.0, "rotary_emb_scale_base": null,
	"rotary_scaling_factor": null, "qkv_proj_bias": false, "mlp_fc1_bias": false, "mlp_fc2_bias": false`

func withConfig(t *testing.T, name, keys string) string {
	return editedEncoder(t, name, edits{"config.json": "{" + keys + "}"})
}

func TestEncoderFamiliesReadOtherSpellings(t *testing.T) {
	for _, c := range []struct {
		name string
		task infer.Task
		keys string
	}{
		{"modernbert-labels", infer.TaskClassify, `"layer_types": null, "rope_parameters": null, "global_rope_theta": 500, "local_rope_theta": 20`},
		{"modernbert-labels", infer.TaskClassify, `"global_attn_every_n_layers": null, "local_attention": null, "sliding_window": 5`},
		{"deberta-v3-labels", infer.TaskClassify, `"pos_att_type": "P2C | c2p", "norm_rel_ebd": "none|layer_norm"`},
		{"mpnet-ranks", infer.TaskClassify, `"pad_token_id": 7`},
		{"nomic-masks", infer.TaskEmbed, nomicOriginal},
		{"nomic-masks", infer.TaskFillMask, nomicOriginal + `, "hidden_size": 24`},
		{"nomic-labels", infer.TaskClassify, `"rope_parameters": {"rope_type": "dynamic", "factor": 2, "rope_theta": 50}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			model := kit.Open(t, withConfig(t, c.name, c.keys), infer.Options{})
			checkEncoderCases(t, model, casesByTask(tinyEncoderCases(t, c.name))[c.task], 1e-4)
		})
	}
}

// Each of these changes must show, or the tiny checkpoints would not catch the same mistake in the code.
func TestTinyEncodersFeelEverySetting(t *testing.T) {
	for _, c := range []struct{ name, keys string }{
		{"modernbert-labels", `"local_attention": 12`},
		{"modernbert-labels", `"layer_types": null, "global_attn_every_n_layers": 3`},
		{"modernbert-labels", `"rope_parameters": null, "global_rope_theta": 500, "local_rope_theta": 22`},
		{"modernbert-labels", `"rope_parameters": null, "global_rope_theta": 550, "local_rope_theta": 20`},
		{"modernbert-labels", `"classifier_pooling": "cls"`},
		{"deberta-v3-labels", `"max_relative_positions": 99`},
		{"deberta-v3-labels", `"pos_att_type": ["c2p"]`},
		{"deberta-v3-labels", `"norm_rel_ebd": "none"`},
		{"deberta-v2-ranks", `"conv_kernel_size": 0`},
		{"deberta-v2-ranks", `"share_att_key": true`},
		{"ernie-labels", `"use_task_id": false`},
		{"nomic-labels", `"rope_parameters": {"rope_theta": 55}`},
	} {
		cases := casesByTask(tinyEncoderCases(t, c.name))[infer.TaskClassify]
		var largest float64
		for i, answer := range answerCases(t, kit.Open(t, withConfig(t, c.name, c.keys), infer.Options{}), cases) {
			widen(&largest, answer.Logits, cases[i].Logits)
		}
		if !(largest > 5e-4) {
			t.Errorf("%s with %s: the logits move by only %.2g", c.name, c.keys, largest)
		}
	}
}

func TestEncoderFamiliesRefuseSettingsBeforeReadingWeights(t *testing.T) {
	for name, changes := range map[string][]string{
		"mpnet-masks":   {`"relative_attention_num_buckets": 16`},
		"ibert-labels":  {`"quant_mode": true`},
		"ernie-labels":  {`"task_type_vocab_size": 0`},
		"electra-masks": {`"embedding_size": -1`},
		"modernbert-masks": {
			`"classifier_pooling": "max"`, `"global_attn_every_n_layers": 0`, `"local_attention": -4`, `"norm_eps": -1`,
			`"layer_types": ["full_attention"]`, `"num_attention_heads": 0`, `"partial_rotary_factor": 0.5`,
		},
		"deberta-v2-masks": {
			`"conv_groups": 2`, `"conv_kernel_size": 4`, `"embedding_size": 8`, `"attention_head_size": 8`,
			`"position_buckets": 1`, `"position_buckets": 198`, `"type_vocab_size": -1`, `"max_relative_positions": 99999999`,
		},
		"nomic-masks": {
			`"moe_every_n_layers": 2`, `"rotary_emb_fraction": 0.5`, `"rotary_emb_interleaved": true`, `"prenorm": true`,
			`"qkv_proj_bias": true`, `"causal": true`, `"activation_function": "gelu"`, `"type_vocab_size": 0`,
		},
	} {
		for _, change := range changes {
			key := strings.Split(change, `"`)[1]
			if name == "nomic-masks" {
				change = nomicOriginal + ", " + change
			}
			_, err := infer.Describe(t.Context(), withConfig(t, name, change), infer.ModelOptions{})
			if err == nil || !strings.Contains(err.Error(), key+" ") {
				t.Errorf("%s: got %v, want a refusal of %s", name, err, key)
			}
		}
	}
}

func TestNomicStopsWhereDynamicScalingWouldBegin(t *testing.T) {
	dir := withConfig(t, "nomic-masks", nomicOriginal+`, "rotary_scaling_factor": 2, "max_trained_positions": 64`)
	info := kit.Succeeds(infer.Describe(t.Context(), dir, infer.ModelOptions{}))(t)
	if info.Context != 64 || !slices.Equal(info.Tasks, []infer.Task{infer.TaskEmbed}) {
		t.Errorf("a context of %d, and the tasks %q", info.Context, info.Tasks)
	}
}

func TestELECTRAsDiscriminatorOnlyEmbeds(t *testing.T) {
	dir := withConfig(t, "electra-labels", `"architectures": ["ElectraForPreTraining"]`)
	tasks := kit.Succeeds(infer.Describe(t.Context(), dir, infer.ModelOptions{}))(t).Tasks
	if !slices.Equal(tasks, []infer.Task{infer.TaskEmbed}) {
		t.Errorf("the tasks are %q", tasks)
	}
}

func TestEveryEncoderAtQ8StaysNearExactAndKeepsItsBits(t *testing.T) {
	kernels := []infer.Options{{Kernel: "opt"}, {Kernel: "scalar"}}
	if testing.Short() {
		kernels = kernels[:1]
	}
	for _, name := range encodersToTest() {
		t.Run(name, func(t *testing.T) {
			dir, cases := kit.Encoder(name), tinyEncoderCases(t, name)[:4]
			logits := func(model *infer.Model) (all []float32) {
				// A mask's guesses could change places, so the body is seen through its vectors.
				if cases[0].Task != infer.TaskClassify && cases[0].Task != infer.TaskTag {
					return kit.Succeeds(model.Embed(t.Context(), cases[3].input()))(t)[0].Vector
				}
				for _, answer := range answerCases(t, model, cases) {
					all = append(all, answer.Logits...)
				}
				return all
			}
			exact := logits(kit.Open(t, dir, infer.Options{}))
			for _, options := range kernels {
				e := relativeError(logits(openAtPrecision(t, dir, "q8", options)), exact)
				if !(0 < e && e <= errorRanges["q8"].most) {
					t.Errorf("%s: the relative error is %.2g", options.Kernel, e)
				}
			}
			checkSameBits(t, openAtPrecision(t, dir, "q8", infer.Options{Threads: 3}), openAtPrecision(t, dir, "q8", kernels[0]), cases)
		})
	}
}
