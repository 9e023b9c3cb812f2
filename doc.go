// Package infer runs language models and BERT-family encoders from safetensors checkpoints and GGUF files, in pure Go,
// with the numbers that transformers gives.
//
// Start at [Open], which loads a model by name and downloads it on first use. [Model.Generate] writes text, and
// [Model.Embed], [Model.Classify] and their like read it. An [Engine] chooses the kernel, precision and threads, and
// shares its threads and memory among its models. Models are safe for concurrent use.
package infer
