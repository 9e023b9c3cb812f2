// Package infer runs Llama-family language models and BERT-family encoders from Hugging Face safetensors
// checkpoints, in pure Go, with the numbers that transformers gives.
//
// [Open] loads a model by name, downloading it on first use. An [Engine] chooses the kernel, instruction set,
// precision and threads, and shares its threads among its models. Models are safe for concurrent use.
package infer
