package bert

import "github.com/infer/infer/kernels"

// family is where a model_type keeps its tensors, and the little that its maths does differently.
type family struct {
	// prefix starts the encoder's names in a checkpoint that has a head. A bare encoder is saved without it.
	prefix           string
	segments, layers string

	query, key, value, output, attentionNorm string
	up, down, feedForwardNorm                string

	// summary is the layer between the first token's state and the classifier.
	summary, classifier string
	summaryInEncoder    bool
	summaryActivation   kernels.Activation

	// The masked-LM head. Its bias has a second name, for when the decoder is tied.
	transform, transformNorm, decoder, tiedBias string
	transformsWithGELU                          bool // whatever the layers use

	// skipsPadding starts positions after the padding id, which itself takes none.
	skipsPadding bool
}

func bertFamily() family {
	return family{
		prefix: "bert", segments: "token_type_embeddings", layers: "encoder.layer",
		query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
		output: "attention.output.dense", attentionNorm: "attention.output.LayerNorm",
		up: "intermediate.dense", down: "output.dense", feedForwardNorm: "output.LayerNorm",
		summary: "pooler.dense", summaryInEncoder: true, summaryActivation: kernels.Tanh, classifier: "classifier",
		transform: "cls.predictions.transform.dense", transformNorm: "cls.predictions.transform.LayerNorm",
		decoder: "cls.predictions.decoder", tiedBias: "cls.predictions.bias",
	}
}

func robertaFamily() family {
	f := bertFamily()
	f.prefix, f.skipsPadding = "roberta", true
	f.summary, f.summaryInEncoder, f.classifier = "classifier.dense", false, "classifier.out_proj"
	f.transform, f.transformNorm, f.transformsWithGELU = "lm_head.dense", "lm_head.layer_norm", true
	f.decoder, f.tiedBias = "lm_head.decoder", "lm_head.bias"
	return f
}

func distilFamily() family {
	return family{
		prefix: "distilbert", layers: "transformer.layer",
		query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin",
		output: "attention.out_lin", attentionNorm: "sa_layer_norm",
		up: "ffn.lin1", down: "ffn.lin2", feedForwardNorm: "output_layer_norm",
		summary: "pre_classifier", summaryActivation: kernels.ReLU, classifier: "classifier",
		transform: "vocab_transform", transformNorm: "vocab_layer_norm",
		decoder: "vocab_projector", tiedBias: "vocab_projector.bias",
	}
}
