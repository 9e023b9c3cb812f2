package modelfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
)

// ReadJSON decodes a file over the defaults that into already holds.
func ReadJSON[T any](path string, limit int64, into *T) error {
	content, err := Read(path, limit)
	if err != nil {
		return err
	}
	return DecodeJSON(path, content, into)
}

// DecodeJSON is ReadJSON for a file's content. It takes JSON as Python writes it, with infinities and NaN.
func DecodeJSON[T any](path string, content []byte, into *T) error {
	err := json.Unmarshal(withFiniteNumbers(content), into)
	if err != nil {
		return fmt.Errorf("%s is not the UTF-8 JSON expected (%w): correct it or download it again", path, err)
	}
	return nil
}

// Python writes these numbers bare, and transformers 5 in an object. Strings are matched so that they are passed over.
var numberOrString = regexp.MustCompile(`\{\s*"__float__"\s*:\s*"(-?Infinity|NaN)"\s*\}|(-?Infinity|NaN)|"(?:[^"\\]|\\.)*"`)

// standIns are not null, which would pass for a key's default. A key that cannot take its stand-in is named in an error.
var standIns = map[string][]byte{"Infinity": []byte("1e308"), "-Infinity": []byte("-1e308"), "NaN": []byte(`"NaN"`)}

func withFiniteNumbers(content []byte) []byte {
	if !bytes.Contains(content, []byte("Infinity")) && !bytes.Contains(content, []byte("NaN")) {
		return content
	}
	return numberOrString.ReplaceAllFunc(content, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		tagged, bare := 1, 2
		groups := numberOrString.FindSubmatch(match)
		return standIns[string(slices.Concat(groups[tagged], groups[bare]))]
	})
}
