package tokenizer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

type files map[string]string

func (f files) write(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func withModel(model string) files { return files{"tokenizer.json": `{"model": ` + model + `}`} }

const tinyModel = `"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}`

func withSteps(steps string) files {
	return files{"tokenizer.json": "{" + steps + "," + tinyModel + "}"}
}

// with adds a model family and the content of tokenizer_config.json.
func (f files) with(family, config string) files {
	f["config.json"], f["tokenizer_config.json"] = `{"model_type": "`+family+`"}`, config
	return f
}

// largeModel has as many tokens as Mistral's Tekken.
func largeModel() string {
	entries := make([]string, 1<<17)
	for id := range entries {
		entries[id] = fmt.Sprintf(`"%d": %d`, id, id)
	}
	return `{"type": "BPE", "vocab": {` + strings.Join(entries, ",") + `}}`
}

func sequenceOf(list, step string, count int) string {
	return `{"type": "Sequence", "` + list + `": [` + strings.Repeat(step+",", count-1) + step + `]}`
}

func TestLoadNamesWhatItRefuses(t *testing.T) {
	const bertVocabulary = "[UNK]\n[CLS]\n[SEP]\n"
	const digitsThenBytes = `"pre_tokenizer": {"type": "Sequence",
		"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel", "add_prefix_space": false}]}`
	for want, folder := range map[string]files{
		"no tokenizer.json or vocab.txt":          {},
		"tokenizer.model but no tokenizer.json":   {"tokenizer.model": "\n\x0e"},
		"Git LFS":                                 {"tokenizer.json": "version https://git-lfs.github.com/spec/v1"},
		"cut short":                               {"tokenizer.json": `{"model": {"vocab": {"a": 0, "b`},
		"lacks '{' at byte 0":                     {"tokenizer.json": "<html>"},
		"lacks the end of the file":               {"tokenizer.json": "{" + tinyModel + "}}"},
		"not UTF-8":                               {"vocab.txt": "\xff\xfe[\x00"},
		`lacks the token "[CLS]"`:                 {"vocab.txt": "a\nb\n"},
		`"BertJapaneseTokenizer" is not`:          {"vocab.txt": bertVocabulary, "tokenizer_config.json": `{"tokenizer_class": "BertJapaneseTokenizer"}`},
		"vocab.json but no tokenizer.json":        {"vocab.json": `{"a": 0}`},
		"merges.txt beside it is empty":           {"vocab.json": `{"a": 0}`, "merges.txt": "#version: 0.2\n"},
		`"CLIPTokenizer" is not`:                  files{"vocab.json": `{}`, "merges.txt": "a a"}.with("clip", `{"tokenizer_class": "CLIPTokenizer"}`),
		"add_bos_token or add_eos_token is not":   files{"vocab.json": `{}`, "merges.txt": "a a"}.with("gpt2", `{"add_bos_token": true}`),
		"vocabulary is empty":                     withModel(`{"type": "BPE"}`),
		`model "WordLevel": not supported`:        withModel(`{"type": "WordLevel", "vocab": {"a": 0}}`),
		"dropout is not supported":                withModel(`{"type": "BPE", "vocab": {"a": 0}, "dropout": 0.1}`),
		"end_of_word_suffix is not supported":     withModel(`{"type": "BPE", "vocab": {"a": 0}, "end_of_word_suffix": "</w>"}`),
		"outside the limit":                       withModel(`{"type": "BPE", "vocab": {"a": 4000000000}}`),
		"share id 0":                              withModel(`{"type": "BPE", "vocab": {"a": 0, "b": 0}}`),
		"over the limit of 4096 bytes":            withModel(`{"type": "BPE", "vocab": {"` + strings.Repeat("a", 4097) + `": 0}}`),
		`merge of "a" and "a"`:                    withModel(`{"vocab": {"a": 0}, "merges": [["a", "a"]]}`),
		"unk_id names no token":                   withModel(`{"vocab": [["a", -1.5]], "unk_id": 1}`),
		`normalizer "Nmt": not supported`:         withSteps(`"normalizer": ` + sequenceOf("normalizers", `{"type": "Nmt"}`, 1)),
		`pre-tokenizer "UnicodeScripts": not`:     withSteps(`"pre_tokenizer": {"type": "UnicodeScripts"}`),
		`post-processor "Novel": not supported`:   withSteps(`"post_processor": {"type": "Novel"}`),
		`decoder "CTC": not supported`:            withSteps(`"decoder": {"type": "CTC"}`),
		`decoder "Strip"`:                         withSteps(`"decoder": {"type": "Strip", "content": " ", "start": 1}`),
		`behavior "Sideways"`:                     withSteps(`"pre_tokenizer": {"type": "Punctuation", "behavior": "Sideways"}`),
		"pattern is not supported":                withSteps(`"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "("}}`),
		"precompiled_charsmap is damaged":         withSteps(`"normalizer": {"type": "Precompiled", "precompiled_charsmap": "////////////"}`),
		"lacks the special id 7":                  withSteps(`"post_processor": {"type": "BertProcessing", "cls": ["a", 0], "sep": ["x", 7]}`),
		"tokenizer_config.json is not":            {"tokenizer_config.json": `{"legacy": "no"}`},
		`"eos_token" holds something that is not`: {"special_tokens_map.json": `{"eos_token": 2}`},
		"do_lower_case in tokenizer_config.json":  withModel(`{"type": "WordPiece", "vocab": {"a": 0}}`).with("bert", `{"do_lower_case": true}`),
		"add_prefix_space in tokenizer_config":    withSteps(digitsThenBytes).with("roberta", `{"add_prefix_space": true}`),
		"fix_mistral_regex in tokenizer_config":   withModel(largeModel()).with("mistral", `{"fix_mistral_regex": true}`),
		"bos_token in tokenizer_config":           files{"tokenizer.json": readFile(t, smallDir("mistral/tokenizer.json"))}.with("llama", `{"bos_token": "</s>"}`),
		"limit of 64 steps":                       withSteps(`"normalizer": ` + sequenceOf("normalizers", `{"type": "NFC"}`, 65)),
		`"ByteLevel": using it twice is not supp`: withSteps(`"pre_tokenizer": ` + sequenceOf("pretokenizers", `{"type": "ByteLevel"}`, 2)),
	} {
		if _, err := Load(folder.write(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRunawayNormalizerIsAnError(t *testing.T) {
	const tenfold = `{"type": "Replace", "pattern": {"String": "a"}, "content": "aaaaaaaaaa"}`
	tokenizer := mustLoad(t, withSteps(`"normalizer": `+sequenceOf("normalizers", tenfold, 16)).write(t))
	if _, err := tokenizer.Encode("a", false); err == nil || !strings.Contains(err.Error(), "times longer") {
		t.Errorf("got %v", err)
	}
	if ids := mustEncode(t, tokenizer, "b"); len(ids) != 1 {
		t.Errorf("after the error, got %v", ids)
	}
}

func TestAddedTokensAreNumberedFromTheVocabularysCount(t *testing.T) {
	dir := files{"tokenizer.json": `{"added_tokens": [{"id": 9, "content": "<x>"}],
		"model": {"type": "BPE", "vocab": {"a": 0, "b": 5}, "merges": []}}`}.write(t)
	if id, _ := mustLoad(t, dir).ID("<x>"); id != 2 {
		t.Errorf("got id %d", id)
	}
}

func TestFilesSavedOnWindowsReadTheSame(t *testing.T) {
	for name, fileNames := range map[string]string{"vocab_uncased": "vocab.txt", "qwen": "tokenizer.json", "vocab_merges": "vocab.json merges.txt"} {
		folder := files{}
		for file := range strings.FieldsSeq(fileNames) {
			content := readFile(t, filepath.Join(smallDir(name), file))
			if json.Valid([]byte(content)) {
				indented, _ := json.MarshalIndent(json.RawMessage(content), "", "\t")
				content = string(indented)
			}
			folder[file] = "\ufeff" + strings.ReplaceAll(content+"\n\n", "\n", "\r\n")
		}
		checkAgainstPython(t, mustLoad(t, folder.write(t)), filepath.Join(smallDir(name), "expected.json"))
	}
}

func TestTokenizerJSONOfAnotherKindThanItsClassStaysAsItIs(t *testing.T) {
	dir := files{
		"tokenizer.json":        readFile(t, filepath.Join(smallDir("xlm_roberta"), "tokenizer.json")),
		"vocab.txt":             readFile(t, filepath.Join(smallDir("vocab_cased"), "vocab.txt")),
		"tokenizer_config.json": `{"tokenizer_class": "BertTokenizer", "do_lower_case": true}`,
	}.write(t)
	checkAgainstPython(t, mustLoad(t, dir), filepath.Join(smallDir("xlm_roberta"), "expected.json"))
}

func FuzzLoad(f *testing.F) {
	const text = " Ｆe\u0301 <s>  it's 12\n你 <mask>ab\xff"
	f.Add([]byte("{"+tinyModel+"}"), text)
	for _, name := range smallNames(f) {
		if content, err := os.ReadFile(filepath.Join(smallDir(name), "tokenizer.json")); err == nil {
			f.Add(content, text)
		}
	}
	f.Fuzz(func(t *testing.T, content []byte, text string) {
		tokenizer, err := fromContent(content, parseJSON)
		if err != nil {
			return
		}
		encoding, err := tokenizer.EncodeInput(t.Context(), Input{Text: text, Pair: text, HasPair: true, MaxTokens: 99, Offsets: true})
		if err != nil {
			return
		}
		for i, id := range encoding.IDs {
			span := encoding.Offsets[i]
			if id < 0 || id >= tokenizer.Size() || span.Start < 0 || span.Start > span.End || span.End > len([]rune(text)) {
				t.Errorf("token %d has id %d and span %v", i, id, span)
			}
		}
		if !utf8.ValidString(tokenizer.Decode(encoding.IDs, false) + streamed(t, tokenizer.NewStream(false), encoding.IDs)) {
			t.Error("the decoded text is not UTF-8")
		}
	})
}
