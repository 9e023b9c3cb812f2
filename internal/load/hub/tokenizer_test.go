package hub

import "testing"

func TestRareTokenizerFilesAreFetchedOnlyWhereTheyCount(t *testing.T) {
	const multimodal = `{"processor_class": "Gemma3Processor", "chat_template": null}`
	rare := folder{"vocab.json": "words", "merges.txt": "pairs", "chat_template.json": "template"}
	for name, fetched := range map[string]folder{
		"plain":      {"tokenizer.json": "tokens", "tokenizer_config.json": "{}"},
		"older":      {"vocab.json": "words", "merges.txt": "pairs"},
		"multimodal": {"tokenizer.json": "tokens", "tokenizer_config.json": multimodal, "chat_template.json": "template"},
	} {
		t.Run(name, func(t *testing.T) {
			want := fetched.with(folder{configFile: "{}", single: "1"})
			serve(t, rare.with(want))
			wantFiles(t, mustPull(t, Options{}).Dir, want)
		})
	}
}
