package texts

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	unpack = "unpack it first, or pipe it in"
	export = "save its content as CSV or plain text, in UTF-8"
)

// signatures start the files that people most often take for text.
var signatures = []struct{ start, kind, wayOut string }{
	{"\x1f\x8b", "a gzip file", unpack},
	{"\x28\xb5\x2f\xfd", "a zstd file", unpack},
	{"\xfd7zXZ\x00", "an xz file", unpack},
	{"BZh91AY&SY", "a bzip2 file", unpack},
	{"PK\x03\x04", "a zip archive or an Office file (.xlsx, .docx)", "unpack it, or " + export},
	{"\xd0\xcf\x11\xe0", "an Office file (.xls, .doc)", export},
	{"PAR1\x15", "a Parquet file", export},
	{"%PDF-", "a PDF", "extract its text first, as pdftotext does"},
}

// checkSignature judges an input by its first bytes, before they are decoded.
func checkSignature(head string) error {
	for _, s := range signatures {
		if strings.HasPrefix(head, s.start) {
			return fmt.Errorf("the input is %s, not text: %s", s.kind, s.wayOut)
		}
	}
	return nil
}

// checkIsText judges an input by its decoded head. It lets a stray control character pass, and a legacy encoding too, but not both.
func checkIsText(head string) error {
	const usualControls = "\a\b\t\n\v\f\x1a\x1b"
	controls, malformed := 0, false
	for i, r := range head {
		if r < ' ' && !strings.ContainsRune(usualControls, r) {
			controls++
		}
		// The head may end inside a character.
		if r == utf8.RuneError && utf8.FullRuneInString(head[i:]) && !strings.HasPrefix(head[i:], "\ufffd") {
			malformed = true
		}
	}
	startsWithNUL := strings.Contains(head[:min(2, len(head))], "\x00")
	if startsWithNUL || controls > len(head)/4 || controls > 0 && malformed {
		return errors.New("the input is not text: it looks like UTF-16 without a byte order mark, or binary data; " +
			"save it as UTF-8, or name its encoding, as in --encoding utf-16le")
	}
	return nil
}
