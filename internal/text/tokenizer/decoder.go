package tokenizer

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// decoder holds the decoding steps in the one order that can be streamed: rewrite each token, read it as bytes, join,
// and strip the start.
type decoder struct {
	rewrites                []func(token string, isFirst bool) string
	byteLevel, byteFallback bool
	joined                  bool
	strip                   string
	stripCount              int
}

func (t *Tokenizer) addDecoder(spec step) error {
	d := &t.decoder
	switch spec.Type {
	case "Fuse":
		d.joined = true
		return nil
	case "Strip":
		if !d.joined || d.stripCount > 0 || spec.Stop != 0 || utf8.RuneCountInString(spec.Content) != 1 {
			return fmt.Errorf("anything but stripping the start of the fused text once is %w", errUnsupported)
		}
		d.strip, d.stripCount = spec.Content, spec.Start
		return nil
	}
	if d.joined || d.byteFallback {
		return fmt.Errorf("its place after ByteLevel, ByteFallback or Fuse is %w", errUnsupported)
	}
	switch spec.Type {
	case "ByteLevel":
		d.byteLevel, d.joined = true, true
	case "ByteFallback":
		d.byteFallback = true
	case "Replace":
		if spec.Pattern.String == "" {
			return fmt.Errorf("a pattern that is not a plain string is %w", errUnsupported)
		}
		d.rewrites = append(d.rewrites, func(token string, _ bool) string {
			return strings.ReplaceAll(token, spec.Pattern.String, spec.Content)
		})
	case "Metaspace":
		scheme, err := spec.prependScheme()
		if err != nil {
			return err
		}
		d.rewrites = append(d.rewrites, func(token string, isFirst bool) string {
			if isFirst && scheme != "never" {
				return strings.ReplaceAll(token, spec.Replacement, "")
			}
			return strings.ReplaceAll(token, spec.Replacement, " ")
		})
	case "WordPiece":
		d.rewrites = append(d.rewrites, func(token string, isFirst bool) string {
			if rest, continues := strings.CutPrefix(token, spec.Prefix); continues && !isFirst {
				return rest
			}
			return spaceBetween(token, isFirst)
		})
		if isSet(spec.Cleanup) {
			d.rewrites = append(d.rewrites, func(token string, _ bool) string {
				return strings.ReplaceAll(closeUpPunctuation(token), " do not", " don't")
			})
		}
	default:
		return errUnsupported
	}
	return nil
}

func spaceBetween(token string, isFirst bool) string {
	if isFirst {
		return token
	}
	return " " + token
}

func closeUpPunctuation(s string) string {
	for _, spaced := range [...]string{" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"} {
		s = strings.ReplaceAll(s, spaced, strings.TrimSpace(spaced))
	}
	return s
}

// piece returns a token's bytes, and whether it is a fallback byte such as <0x0A>.
func (d *decoder) piece(token string, isFirst bool) (piece string, isByte bool) {
	for _, rewrite := range d.rewrites {
		token = rewrite(token, isFirst)
	}
	if d.byteLevel {
		return unspellBytes(token), false
	}
	if d.byteFallback && len(token) == len("<0x0A>") && token[:3] == "<0x" && token[5] == '>' {
		b, err := strconv.ParseUint(token[3:5], 16, 8)
		if err == nil {
			return string([]byte{byte(b)}), true
		}
	}
	return token, false
}

// stripStart removes up to count leading copies of the stripped character, and returns how many more may follow.
func (d *decoder) stripStart(s string, count int) (string, int) {
	for count > 0 && s != "" {
		var found bool
		s, found = strings.CutPrefix(s, d.strip)
		if !found {
			return s, 0
		}
		count--
	}
	return s, count
}

// Decode returns the text of ids, leaving out those that the vocabulary lacks. Broken characters read as U+FFFD.
// Unlike a Stream, it follows the setting clean_up_tokenization_spaces.
func (t *Tokenizer) Decode(ids []int, skipSpecial bool) string {
	var out, fallbackBytes []byte
	endFallbackBytes := func() {
		if utf8.Valid(fallbackBytes) {
			out = append(out, fallbackBytes...)
		} else { // one bad byte spoils the whole run in Python too
			out = append(out, strings.Repeat("\uFFFD", len(fallbackBytes))...)
		}
		fallbackBytes = fallbackBytes[:0]
	}
	isFirst := true
	for _, id := range ids {
		token := t.Token(id)
		if token == "" || skipSpecial && t.added.special[id] {
			continue
		}
		if piece, isByte := t.decoder.piece(token, isFirst); isByte {
			fallbackBytes = append(fallbackBytes, piece...)
		} else {
			endFallbackBytes()
			out = append(out, piece...)
		}
		isFirst = false
	}
	endFallbackBytes()
	decoded, _ := t.decoder.stripStart(validText(out), t.decoder.stripCount)
	if t.settings.closesUpPunctuation {
		return closeUpPunctuation(decoded)
	}
	return decoded
}

// Piece returns a token's text as it reads in the middle of a sequence. It may be part of a character.
func (t *Tokenizer) Piece(id int) string {
	token := t.Token(id)
	if token == "" {
		return ""
	}
	piece, _ := t.decoder.piece(token, false)
	return piece
}

// validText gives one U+FFFD for each broken character, as Python does. strings.ToValidUTF8 gives one for a whole run.
func validText(bytes []byte) string {
	if !utf8.Valid(bytes) {
		bytes, _ = unicode.UTF8.NewDecoder().Bytes(bytes) // it replaces, and never fails
	}
	return string(bytes)
}
