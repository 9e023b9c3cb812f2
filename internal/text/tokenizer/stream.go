package tokenizer

import "unicode/utf8"

// Stream decodes ids one at a time, without special tokens, into whole characters. It is for one goroutine.
type Stream struct {
	tokenizer  *Tokenizer
	isFirst    bool
	stripCount int
	pending    []byte
}

// NewStream starts a text. If it continues another, as a raw completion does, its first token keeps its leading space.
func (t *Tokenizer) NewStream(continuesText bool) *Stream {
	if continuesText {
		return &Stream{tokenizer: t}
	}
	return &Stream{tokenizer: t, isFirst: true, stripCount: t.decoder.stripCount}
}

// Next returns the characters that id completes.
func (s *Stream) Next(id int) string {
	token := s.tokenizer.Token(id)
	if token == "" || s.tokenizer.added.special[id] {
		return ""
	}
	piece, _ := s.tokenizer.decoder.piece(token, s.isFirst)
	s.isFirst = false
	s.pending = append(s.pending, piece...)
	return s.release(startOfUnfinished(s.pending))
}

// Special returns the spelling of a special token, which Next leaves out, and "" for any other.
func (s *Stream) Special(id int) string {
	if !s.tokenizer.added.special[id] {
		return ""
	}
	return s.tokenizer.Token(id)
}

// Flush returns U+FFFD if the last character was left unfinished.
func (s *Stream) Flush() string { return s.release(len(s.pending)) }

func (s *Stream) release(count int) string {
	released := validText(s.pending[:count])
	s.pending = append(s.pending[:0], s.pending[count:]...)
	released, s.stripCount = s.tokenizer.decoder.stripStart(released, s.stripCount)
	return released
}

func startOfUnfinished(bytes []byte) int {
	for at := max(0, len(bytes)-utf8.UTFMax+1); at < len(bytes); at++ {
		if !utf8.FullRune(bytes[at:]) {
			return at
		}
	}
	return len(bytes)
}
