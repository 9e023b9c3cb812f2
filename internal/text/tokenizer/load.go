package tokenizer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/infer/infer/internal/load/modelfile"
)

const maxFileBytes = 128 << 20

// Load reads a model folder's tokenizer.json or, failing that, its vocab.txt, or its vocab.json and merges.txt. It
// applies the settings beside them.
func Load(dir string) (*Tokenizer, error) {
	settings, err := ReadSettings(dir)
	if err != nil {
		return nil, err
	}
	t, err := loadFile(filepath.Join(dir, "tokenizer.json"), settings.jsonSpec)
	if errors.Is(err, fs.ErrNotExist) {
		t, err = loadFile(filepath.Join(dir, "vocab.txt"), settings.bertSpec)
	}
	if errors.Is(err, fs.ErrNotExist) {
		t, err = loadWithMerges(dir, settings)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return t, err
	}
	for _, name := range []string{"tokenizer.model", "spm.model", "sentencepiece.bpe.model", "spiece.model", "vocab.json"} {
		_, err := os.Stat(filepath.Join(dir, name))
		if err == nil {
			return nil, fmt.Errorf("%s has %s but no tokenizer.json: %s", dir, name, howToConvert)
		}
	}
	return nil, fmt.Errorf("%s has no tokenizer.json or vocab.txt: copy the model's tokenizer files there", dir)
}

const howToConvert = "write tokenizer.json with transformers' AutoTokenizer.from_pretrained(folder).save_pretrained(folder)"

func loadWithMerges(dir string, settings *Settings) (*Tokenizer, error) {
	merges, err := modelfile.Read(filepath.Join(dir, "merges.txt"), maxFileBytes)
	if err != nil {
		return nil, err
	}
	return loadFile(filepath.Join(dir, "vocab.json"), func(vocabulary string) (*spec, error) {
		return settings.byteLevelSpec(vocabulary, string(merges))
	})
}

func loadFile(path string, parse func(content string) (*spec, error)) (*Tokenizer, error) {
	content, err := modelfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	t, err := fromContent(content, parse)
	switch {
	case errors.Is(err, errUnsupported):
		return nil, fmt.Errorf("%s: %w (docs/text.md lists what is)", path, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w: correct it or download it again", path, err)
	}
	return t, nil
}

func fromContent(content []byte, parse func(content string) (*spec, error)) (*Tokenizer, error) {
	if !utf8.Valid(content) {
		return nil, errors.New("it is not UTF-8 text")
	}
	s, err := parse(string(content))
	if err != nil {
		return nil, err
	}
	return s.build()
}
