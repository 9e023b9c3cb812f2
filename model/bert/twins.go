package bert

import (
	"github.com/infer/infer/internal/family"
	"github.com/infer/infer/internal/nn"
)

// twin is where a model_type keeps its tensors, and the little that its maths does differently.
type twin struct {
	// prefix starts the body's names in a checkpoint that has a head. A bare body is saved without it.
	prefix           string
	segments, layers string

	query, key, value, output, attentionNorm string
	up, down, feedForwardNorm                string

	// summary is the layer between the first token's state and the classifier.
	summary    family.Step
	classifier string

	// The masked-LM head. Its bias has a second name, for when the decoder is tied.
	transform, transformNorm, decoder, tiedBias string
	transformsWithGELU                          bool // whatever the layers use

	// skipsPadding starts positions after the padding id, which itself takes none.
	skipsPadding bool
}

func bertTwin() twin {
	return twin{
		prefix: "bert", segments: "token_type_embeddings", layers: "encoder.layer",
		query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
		output: "attention.output.dense", attentionNorm: "attention.output.LayerNorm",
		up: "intermediate.dense", down: "output.dense", feedForwardNorm: "output.LayerNorm",
		summary: family.Step{Dense: "pooler.dense", InBody: true, Biased: true, Activation: nn.Tanh}, classifier: "classifier",
		transform: "cls.predictions.transform.dense", transformNorm: "cls.predictions.transform.LayerNorm",
		decoder: "cls.predictions.decoder", tiedBias: "cls.predictions.bias",
	}
}

func robertaTwin() twin {
	t := bertTwin()
	t.prefix, t.skipsPadding = "roberta", true
	t.summary.Dense, t.summary.InBody, t.classifier = "classifier.dense", false, "classifier.out_proj"
	t.transform, t.transformNorm, t.transformsWithGELU = "lm_head.dense", "lm_head.layer_norm", true
	t.decoder, t.tiedBias = "lm_head.decoder", "lm_head.bias"
	return t
}

func distilTwin() twin {
	return twin{
		prefix: "distilbert", layers: "transformer.layer",
		query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin",
		output: "attention.out_lin", attentionNorm: "sa_layer_norm",
		up: "ffn.lin1", down: "ffn.lin2", feedForwardNorm: "output_layer_norm",
		summary: family.Step{Dense: "pre_classifier", Biased: true, Activation: nn.ReLU}, classifier: "classifier",
		transform: "vocab_transform", transformNorm: "vocab_layer_norm",
		decoder: "vocab_projector", tiedBias: "vocab_projector.bias",
	}
}
