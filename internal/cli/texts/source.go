package texts

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// ErrEmpty is for an input with nothing in it, which is what a pipe from a command that failed gives.
var ErrEmpty = errors.New("the input is empty: check the file, or the command that feeds the pipe")

var errOverLimit = errors.New("over the limit")

// source is an input as every format sees it: UTF-8, with LF at the end of each line.
type source struct {
	buffer *bufio.Reader
	// head is the input's start: what had arrived at the first read, up to a few kilobytes.
	head string
	// lines counts those that readLine has returned.
	lines int

	textBytes, maxBytes int
	encoding            Encoding
}

// newSource refuses an input that is empty or is not text. It waits for no more than the first bytes.
func (r Reader) newSource(input io.Reader) (*source, error) {
	raw := bufio.NewReader(input)
	rawHead, err := peekArrived(raw)
	if err == nil {
		err = checkSignature(rawHead)
	}
	if err != nil {
		return nil, err
	}
	in := &source{buffer: bufio.NewReader(r.Encoding.normalized(raw)), maxBytes: r.MaxBytes, encoding: r.Encoding}
	in.head, err = peekArrived(in.buffer)
	if err != nil {
		return nil, err
	}
	return in, checkIsText(in.head)
}

// peekArrived returns what the first read brings.
func peekArrived(buffer *bufio.Reader) (string, error) {
	_, err := buffer.Peek(1)
	if errors.Is(err, io.EOF) {
		return "", ErrEmpty
	}
	arrived, _ := buffer.Peek(buffer.Buffered())
	return string(arrived), err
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
	text := string(line)
	err = s.encoding.check(origin.Place(), text)
	if err != nil {
		return "", err
	}
	return text, nil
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
