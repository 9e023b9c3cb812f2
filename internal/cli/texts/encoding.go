package texts

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// EncodingError is for bytes that the input's encoding has no character for.
type EncodingError struct{ Place, Encoding string }

func (e EncodingError) Error() string {
	return fmt.Sprintf("%s is not %s: name its encoding, as in --encoding windows-1252, or save it as UTF-8", e.Place, e.Encoding)
}

// Encoding is how bytes stand for characters. The zero value is UTF-8.
type Encoding struct {
	label string
	other encoding.Encoding // nil for UTF-8
}

// Set takes a label of the WHATWG's Encoding Standard.
func (e *Encoding) Set(label string) error {
	found, err := htmlindex.Get(label)
	switch {
	case err != nil || found == encoding.Replacement:
		return errors.New("use a name that web browsers know, such as utf-8, windows-1252, shift_jis or utf-16le")
	case found == unicode.UTF8:
		*e = Encoding{}
	default:
		*e = Encoding{label, found}
	}
	return nil
}

func (e *Encoding) String() string {
	if e.other == nil {
		return "UTF-8"
	}
	return e.label
}

// Type is what a flag's help calls its value.
func (*Encoding) Type() string { return "name" }

// Argument returns a command's argument as UTF-8. One that is so already stays as it is: the encoding may be a file's.
func (e *Encoding) Argument(place, given string) (string, error) {
	if utf8.ValidString(given) {
		return given, nil
	}
	decoded, _, err := transform.String(e.decoder(), given)
	if err != nil {
		return "", err
	}
	return decoded, e.check(place, decoded)
}

// decoder leaves UTF-8 as it is, so that check can tell a wrong byte from a U+FFFD that was written on purpose.
func (e *Encoding) decoder() transform.Transformer {
	if e.other == nil {
		return transform.Nop
	}
	return e.other.NewDecoder()
}

// check refuses a text that has lost a character in the decoder, or would lose it later.
func (e *Encoding) check(place, decoded string) error {
	if utf8.ValidString(decoded) && (e.other == nil || !strings.ContainsRune(decoded, utf8.RuneError)) {
		return nil
	}
	return EncodingError{place, e.String()}
}

// normalized decodes an input, as a byte order mark says if it has one, and ends every line in LF.
func (e *Encoding) normalized(input io.Reader) io.Reader {
	return &lineEndReader{in: transform.NewReader(input, &eagerDecoder{Transformer: unicode.BOMOverride(e.decoder())})}
}

// eagerDecoder does not wait for three bytes when the first cannot start a byte order mark: a typed line may be shorter.
type eagerDecoder struct {
	transform.Transformer
	started bool
}

func (d *eagerDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if !d.started && len(src) > 0 {
		d.started = true
		atEOF = atEOF || len(src) < len("\ufeff") && src[0] < utf8.RuneSelf && src[len(src)-1] == '\n'
	}
	return d.Transformer.Transform(dst, src, atEOF)
}
