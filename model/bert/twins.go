package bert

import (
	"math/bits"

	"github.com/infer/infer/internal/device/nn"
	"github.com/infer/infer/internal/load/family"
)

// twins has a row for each model_type. It changes BERT's names and defaults into its own.
var twins = map[string]func(*settings){
	"bert":            func(*settings) {},
	"bert-generation": bertGeneration,
	"camembert":       xlmRoberta,
	"data2vec-text":   robertaUnder("data2vec_text"),
	"distilbert":      distilBERT,
	"electra":         electra,
	"ernie":           func(s *settings) { s.prefix, s.tasks = "ernie", "task_type_embeddings" },
	"ibert":           robertaUnder("ibert"),
	"mpnet":           mpnet,
	"rembert":         remBERT,
	"roberta":         roberta,
	"splinter":        func(s *settings) { s.prefix = "splinter" },
	"xlm-roberta":     xlmRoberta,
}

// twin is where a model_type keeps its tensors, and the little that its maths does differently.
type twin struct {
	// prefix starts the body's names in a checkpoint that has a head. A bare body is saved without it.
	prefix string
	// A model lacks the tables that have no name. widen is the layer from its word vectors to its hidden states.
	segments, tasks, offsetBiases, widen string

	layers                                   string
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
	// adjust has the last word on what config.json said.
	adjust func(*settings)
}

// bertSettings has what transformers assumes for the keys that are left out.
func bertSettings() settings {
	return settings{
		configFile: configFile{
			Sizes:      family.Sizes{Layers: 12, Hidden: 768, Heads: 12, FeedForward: 3072, Vocabulary: 30522, Positions: 512},
			Activation: "gelu", PositionType: "absolute", Segments: 2, Epsilon: 1e-12, Padding: 1, Tied: true, Tasks: 3,
		},
		twin: twin{
			prefix: "bert", segments: "token_type_embeddings", layers: "encoder.layer",
			query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
			output: "attention.output.dense", attentionNorm: "attention.output.LayerNorm",
			up: "intermediate.dense", down: "output.dense", feedForwardNorm: "output.LayerNorm",
			summary: family.Step{Dense: "pooler.dense", InBody: true, Biased: true, Activation: nn.Tanh}, classifier: "classifier",
			transform: "cls.predictions.transform.dense", transformNorm: "cls.predictions.transform.LayerNorm",
			decoder: "cls.predictions.decoder", tiedBias: "cls.predictions.bias",
			adjust: func(*settings) {},
		},
	}
}

func bertGeneration(s *settings) {
	s.Layers, s.Hidden, s.Heads, s.FeedForward, s.Vocabulary = 24, 1024, 16, 4096, 50358
	s.segments = ""
}

func xlmRoberta(s *settings) {
	s.prefix, s.skipsPadding = "roberta", true
	s.summary.Dense, s.summary.InBody, s.classifier = "classifier.dense", false, "classifier.out_proj"
	s.transform, s.transformNorm, s.transformsWithGELU = "lm_head.dense", "lm_head.layer_norm", true
	s.decoder, s.tiedBias = "lm_head.decoder", "lm_head.bias"
}

func roberta(s *settings) {
	xlmRoberta(s)
	s.Vocabulary = 50265
}

func robertaUnder(prefix string) func(*settings) {
	return func(s *settings) {
		xlmRoberta(s)
		s.prefix = prefix
	}
}

func mpnet(s *settings) {
	xlmRoberta(s)
	s.Vocabulary, s.Buckets = 30527, usedBuckets
	s.prefix, s.segments, s.offsetBiases = "mpnet", "", "encoder.relative_attention_bias"
	s.query, s.key, s.value = "attention.attn.q", "attention.attn.k", "attention.attn.v"
	s.output, s.attentionNorm = "attention.attn.o", "attention.LayerNorm"
	s.adjust = func(s *settings) { s.Padding = 1 }
}

// usedBuckets is how many rows of its table of biases MPNet reads, whatever config.json says.
const usedBuckets = 32

// mpnetBucket gives each side of a query 16 buckets: one for each distance below 8, and then two for each doubling.
func mpnetBucket(offset int) int {
	const side, exact = usedBuckets / 2, usedBuckets / 4
	bucket := min(max(offset, -offset), 128)
	if bucket >= exact {
		halfDoublings := bits.Len(uint(bucket*bucket/(exact*exact))) - 1
		bucket = min(exact+halfDoublings, side-1)
	}
	if offset > 0 {
		return side + bucket
	}
	return bucket
}

func distilBERT(s *settings) {
	s.DistilLayers, s.DistilHidden, s.DistilHeads, s.DistilFeedForward, s.DistilActivation = 6, 768, 12, 3072, "gelu"
	s.prefix, s.segments, s.layers = "distilbert", "", "transformer.layer"
	s.query, s.key, s.value = "attention.q_lin", "attention.k_lin", "attention.v_lin"
	s.output, s.attentionNorm = "attention.out_lin", "sa_layer_norm"
	s.up, s.down, s.feedForwardNorm = "ffn.lin1", "ffn.lin2", "output_layer_norm"
	s.summary = family.Step{Dense: "pre_classifier", Biased: true, Activation: nn.ReLU}
	s.transform, s.transformNorm, s.decoder, s.tiedBias = "vocab_transform", "vocab_layer_norm", "vocab_projector", ""
	s.adjust = func(s *settings) {
		s.Layers, s.Hidden, s.Heads, s.FeedForward = s.DistilLayers, s.DistilHidden, s.DistilHeads, s.DistilFeedForward
		s.Activation, s.Epsilon = s.DistilActivation, 1e-12
	}
}

func electra(s *settings) {
	s.ElectraWordSize, s.Hidden, s.Heads, s.FeedForward = 128, 256, 4, 1024
	s.prefix = "electra"
	s.summary, s.classifier = family.Step{Dense: "classifier.dense", Biased: true, Activation: nn.GELU}, "classifier.out_proj"
	s.transform, s.transformNorm, s.transformsWithGELU = "generator_predictions.dense", "generator_predictions.LayerNorm", true
	s.decoder, s.tiedBias = "generator_lm_head", ""
	s.adjust = func(s *settings) {
		s.wordSize, s.transformSize = s.ElectraWordSize, s.ElectraWordSize
		if s.wordSize != s.Hidden {
			s.widen = "embeddings_project"
		}
	}
}

func remBERT(s *settings) {
	s.Layers, s.Hidden, s.Heads, s.FeedForward, s.Vocabulary = 32, 1152, 18, 4608, 250300
	s.RemWordSize, s.RemTransformSize = 256, 1664
	s.prefix, s.widen = "rembert", "encoder.embedding_hidden_mapping_in"
	s.transform, s.transformNorm = "cls.predictions.dense", "cls.predictions.LayerNorm"
	s.adjust = func(s *settings) { s.wordSize, s.transformSize, s.Tied = s.RemWordSize, s.RemTransformSize, false }
}
