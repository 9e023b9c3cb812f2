package texts

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errOverLimit = errors.New("over the limit")

// source is an input as every format sees it: UTF-8, with LF at the end of each line.
type source struct {
	buffer *bufio.Reader
	// head is the input's start: what had arrived at the first read, up to a few kilobytes.
	head string
	// lines counts those that readLine has returned.
	lines int

	textBytes, maxBytes int
	note                func(string)
	warnedOfEncoding    bool
}

// newSource refuses an input that is not text. It waits for no more than the first bytes.
func (r Reader) newSource(input io.Reader) (*source, error) {
	buffer := bufio.NewReader(normalized(input))
	_, err := buffer.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	head, _ := buffer.Peek(buffer.Buffered())
	in := &source{buffer: buffer, head: string(head), maxBytes: r.MaxBytes, note: r.Note}
	return in, checkIsText(in.head)
}

// startText begins the count of bytes that keeps one endless text from filling the memory.
func (s *source) startText() { s.textBytes = 0 }

func (s *source) overLimit(origin Origin) error {
	return fmt.Errorf("%s is %w of %d MiB for one text: split it", origin.Place(), errOverLimit, s.maxBytes>>20)
}

// Read is for formats that have no lines.
func (s *source) Read(p []byte) (int, error) {
	if s.textBytes > s.maxBytes {
		return 0, errOverLimit
	}
	n, err := s.buffer.Read(p)
	s.textBytes += n
	return n, err
}

// readLine returns a line with its LF, which the last may lack.
func (s *source) readLine() (string, error) {
	origin := Origin{Line: s.lines + 1}
	var line []byte
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		var part []byte
		part, err = s.buffer.ReadSlice('\n')
		s.textBytes += len(part)
		if s.textBytes > s.maxBytes {
			return "", s.overLimit(origin)
		}
		line = append(line, part...)
	}
	unendedLine := errors.Is(err, io.EOF) && len(line) > 0
	if err != nil && !unendedLine {
		return "", err
	}
	s.lines++
	s.warnUnlessUTF8(origin, line)
	return string(line), nil
}

func (s *source) warnUnlessUTF8(origin Origin, content []byte) {
	if !s.warnedOfEncoding && !utf8.Valid(content) {
		s.warnedOfEncoding = true
		s.note("warning: " + origin.Place() + " is the first that is not UTF-8; such bytes read as U+FFFD, so save the input as UTF-8")
	}
}

// normalized reads UTF-8, or what a byte order mark says, and ends every line in LF.
func normalized(input io.Reader) io.Reader {
	return &lineEndReader{in: transform.NewReader(input, &eagerDecoder{Transformer: unicode.BOMOverride(transform.Nop)})}
}

// eagerDecoder does not wait for three bytes when the first cannot start a byte order mark: a typed line may be shorter.
type eagerDecoder struct {
	transform.Transformer
	started bool
}

func (d *eagerDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if !d.started && len(src) > 0 {
		d.started = true
		atEOF = atEOF || src[0] < utf8.RuneSelf
	}
	return d.Transformer.Transform(dst, src, atEOF)
}

// lineEndReader turns CRLF and CR into LF, as Python does, without waiting to see what follows a CR.
type lineEndReader struct {
	in      io.Reader
	afterCR bool
}

func (r *lineEndReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !r.afterCR {
			kept = append(kept, b)
		}
		r.afterCR = b == '\r'
	}
	return len(kept), err
}
