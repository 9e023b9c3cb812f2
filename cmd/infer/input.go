package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/console"
)

// openInput opens a file, or standard input for "-".
func openInput(path string) (*os.File, error) {
	if path != "-" {
		return os.Open(path)
	}
	if console.IsTerminal(os.Stdin) {
		console.Notef("Reading from the terminal; Ctrl-D ends the input.")
	}
	return os.Stdin, nil
}

// decoded reads UTF-8, or what a byte order mark says.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, &eagerDecoder{Transformer: unicode.BOMOverride(transform.Nop)})
}

// eagerDecoder does not wait for three bytes when the first cannot start a mark: a typed line may be shorter.
type eagerDecoder struct {
	transform.Transformer
	started bool
}

func (d *eagerDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if !d.started && len(src) > 0 {
		d.started, atEOF = true, atEOF || src[0] < utf8.RuneSelf
	}
	return d.Transformer.Transform(dst, src, atEOF)
}

// readWhole returns a file as one text, whatever its line ends, without the empty lines round it.
func readWhole(path string) (string, error) {
	file, err := openInput(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(decoded(file), infer.MaxTextBytes+1))
	if err != nil {
		return "", err
	}
	if len(content) > infer.MaxTextBytes {
		return "", fmt.Errorf("%s is over the limit of %d MiB for one text: shorten it", file.Name(), infer.MaxTextBytes>>20)
	}
	return strings.Trim(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n"), nil
}

// textFlags are the flags of the commands that take many texts.
type textFlags struct {
	input, format string
	// keepsBlankLines makes an empty text of each, where results must line up with lines.
	keepsBlankLines bool
}

func (f *textFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.input, "input", "", "read texts from this `file`, one a line (default the arguments, else standard input)")
	cmd.Flags().StringVar(&f.format, "input-format", "text", `text, or jsonl for lines of {"id", "text", "pair"}`)
	complete(cmd, "input-format", []string{"text", "jsonl"})
}

// origin says where a text came from. It starts each line of JSON output.
type origin struct {
	Line int             `json:"line"`
	ID   json.RawMessage `json:"id,omitempty"`
}

type inputText struct {
	origin
	text string
	pair *string
}

// texts checks the flags and opens the input. The texts stream, without blank lines, and an error ends them.
func (f *textFlags) texts(args []string) (iter.Seq2[inputText, error], error) {
	switch {
	case f.format != "text" && f.format != "jsonl":
		return nil, usagef("unknown --input-format %q: use text or jsonl", f.format)
	case len(args) > 0 && f.input != "":
		return nil, usagef("give texts as arguments or with --input, not both")
	case len(args) > 0:
		return func(yield func(inputText, error) bool) {
			for i, arg := range args {
				if text, err := f.parse(i+1, arg); !yield(text, err) || err != nil {
					return
				}
			}
		}, nil
	}
	path := f.input
	if path == "" {
		path = "-"
	}
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	return f.lines(file), nil
}

func (f *textFlags) lines(file *os.File) iter.Seq2[inputText, error] {
	return func(yield func(inputText, error) bool) {
		defer file.Close()
		scanner := bufio.NewScanner(decoded(file))
		scanner.Buffer(nil, infer.MaxTextBytes)
		scanner.Split(splitAtAnyLineEnd())
		line, warned := 1, false
		for ; scanner.Scan(); line++ {
			if line == 1 && strings.Contains(fmt.Sprintf("%.2s", scanner.Bytes()), "\x00") {
				yield(inputText{}, errors.New("the input looks like UTF-16 without a byte order mark, or binary data: save it as UTF-8"))
				return
			}
			if !warned && !utf8.Valid(scanner.Bytes()) {
				console.Notef("warning: line %d is the first that is not UTF-8; such bytes read as U+FFFD, so save the input as UTF-8", line)
				warned = true
			}
			if strings.TrimSpace(scanner.Text()) == "" {
				if f.keepsBlankLines && !yield(inputText{origin: origin{Line: line}}, nil) {
					return
				}
				continue
			}
			if text, err := f.parse(line, scanner.Text()); !yield(text, err) || err != nil {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(inputText{}, fmt.Errorf("line %d is over the limit of %d MiB for one text: split it", line, infer.MaxTextBytes>>20))
		} else if err != nil {
			yield(inputText{}, err)
		}
	}
}

// splitAtAnyLineEnd ends a line at LF, CRLF or CR, as Python does, without waiting to see what follows a CR.
func splitAtAnyLineEnd() bufio.SplitFunc {
	afterCR := false
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			advance, data = 1, data[1:]
		}
		if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
			afterCR = data[end] == '\r'
			return advance + end + 1, data[:end], nil
		} else if atEOF && len(data) > 0 {
			return advance + len(data), data, nil
		}
		return 0, nil, nil
	}
}

func (f *textFlags) parse(line int, content string) (inputText, error) {
	if f.format == "text" {
		return inputText{origin: origin{Line: line}, text: content}, nil
	}
	var record struct {
		ID         json.RawMessage
		Text, Pair *string
	}
	if err := json.Unmarshal([]byte(content), &record); err != nil {
		return inputText{}, fmt.Errorf(`line %d is not a JSON object like {"text": "…"}: %w`, line, err)
	}
	if record.Text == nil {
		return inputText{}, fmt.Errorf(`line %d has no "text" field`, line)
	}
	return inputText{origin{line, record.ID}, *record.Text, record.Pair}, nil
}
