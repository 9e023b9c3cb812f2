// Package texts reads users' texts from files, standard input and arguments: as lines, JSON or a table, or as one
// whole. It streams, and guesses at nothing but whether its input is text at all. Start at [Reader.Read].
package texts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// Formats are the values of Reader.Format.
var Formats = []string{"auto", "text", "jsonl", "json", "csv", "tsv"}

// Origin says where a text came from.
type Origin struct {
	// Line counts from 1. In a JSON array and among arguments, it is the text's position.
	Line int             `json:"line"`
	ID   json.RawMessage `json:"id,omitempty"`

	inArray bool
}

// Place names the origin in a message.
func (o Origin) Place() string {
	if o.inArray {
		return fmt.Sprint("item ", o.Line)
	}
	return fmt.Sprint("line ", o.Line)
}

// Text is one text of many.
type Text struct {
	Origin
	Text string
	Pair *string
}

// Stream gives texts in order. An error ends it.
type Stream = iter.Seq2[Text, error]

// Reader says how to read. Its messages name the command line's flags.
type Reader struct {
	// Format, Field, Delimiter and Quotes are the values of --input-format, --field, --delimiter and --quotes, or empty.
	Format, Field, Delimiter, Quotes string
	Encoding                         Encoding
	// PairField names the key or column of the second text, if that is not "pair".
	PairField string
	// KeepBlank makes an empty text of a blank line or of a row of empty cells, where results must line up with those.
	KeepBlank bool
	// MaxBytes is the most that a line, a row, an item or a whole text may have.
	MaxBytes int
}

// parser returns a format's next text, or io.EOF.
type parser func() (Text, error)

// formatFor is the format that was asked for, or else the one that the file's extension stands for.
func (r Reader) formatFor(path string) string {
	if r.Format != "" && r.Format != "auto" {
		return r.Format
	}
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".jsonl", ".json", ".csv", ".tsv":
		return extension[1:]
	case ".ndjson":
		return "jsonl"
	}
	return "text"
}

// IsPlain reports whether the file at this path is read as plain text.
func (r Reader) IsPlain(path string) bool { return r.formatFor(path) == "text" }

func (r Reader) textField() string { return cmp.Or(r.Field, "text") }

// Check reports settings that are wrong, or that would do nothing for the file at this path.
func (r Reader) Check(path string) error {
	format := r.formatFor(path)
	switch {
	case !slices.Contains(Formats, format):
		return fmt.Errorf("unknown --input-format %q: use %s", format, strings.Join(Formats, ", "))
	case r.Field != "" && format == "text":
		return errors.New("--field names a key or a column, but this input is read as plain text: give its --input-format too")
	case r.Quotes != "" && r.Quotes != "on" && r.Quotes != "off":
		return fmt.Errorf("--quotes must be on or off, not %q", r.Quotes)
	case r.Delimiter+r.Quotes != "" && format != "csv" && format != "tsv":
		return fmt.Errorf("--delimiter and --quotes are for a table, but this input is read as %s: add --input-format csv", format)
	case r.Delimiter == "":
		return nil
	}
	_, err := parseDelimiter(r.Delimiter)
	return err
}

// Read streams the texts of an input. Its path may decide the format.
func (r Reader) Read(input io.Reader, path string) Stream {
	return func(yield func(Text, error) bool) {
		next, err := r.newParser(input, path)
		for err == nil {
			var text Text
			text, err = next()
			if err == nil && !yield(text, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(Text{}, err)
		}
	}
}

func (r Reader) newParser(input io.Reader, path string) (parser, error) {
	in, err := r.newSource(input)
	if err != nil {
		return nil, err
	}
	switch format := r.formatFor(path); format {
	case "json":
		return r.arrayParser(in)
	case "csv", "tsv":
		return r.tableParser(in, format)
	default:
		return r.lineParser(in, format), nil
	}
}

func (r Reader) lineParser(in *source, format string) parser {
	return func() (Text, error) {
		for {
			in.startText()
			line, err := in.readLine()
			if err != nil {
				return Text{}, err
			}
			if !isBlank(line) {
				return r.parseLine(in.lines, strings.TrimSuffix(line, "\n"), format)
			}
			if r.KeepBlank {
				return Text{Origin: Origin{Line: in.lines}}, nil
			}
		}
	}
}

func (r Reader) parseLine(number int, line, format string) (Text, error) {
	if format == "jsonl" {
		return r.parseJSON(Origin{Line: number}, []byte(line))
	}
	return Text{Origin: Origin{Line: number}, Text: line}, nil
}

// Arguments streams one text for each argument, even a blank one.
func (r Reader) Arguments(args []string) (Stream, error) {
	format := r.formatFor("")
	if format != "text" && format != "jsonl" {
		return nil, fmt.Errorf("--input-format %s is for --input or standard input: arguments can be text or jsonl", format)
	}
	return func(yield func(Text, error) bool) {
		for i, arg := range args {
			var text Text
			line, err := r.Encoding.Argument(fmt.Sprint("argument ", i+1), arg)
			if err == nil {
				text, err = r.parseLine(i+1, line, format)
			}
			if !yield(text, err) || err != nil {
				return
			}
		}
	}, nil
}

// Whole reads an input as one text, without the empty lines round it.
func (r Reader) Whole(input io.Reader) (string, error) {
	in, err := r.newSource(input)
	var whole strings.Builder
	for err == nil {
		var line string
		line, err = in.readLine()
		whole.WriteString(line)
	}
	if errors.Is(err, errOverLimit) {
		return "", r.wholeOverLimit()
	}
	if !errors.Is(err, io.EOF) {
		return "", err
	}
	return strings.Trim(whole.String(), "\n"), nil
}

// Join makes one text of many, with a line break between them.
func (r Reader) Join(texts Stream) (string, error) {
	var whole strings.Builder
	for text, err := range texts {
		if err != nil {
			return "", err
		}
		whole.WriteString(text.Text + "\n")
		if whole.Len() > r.MaxBytes {
			return "", r.wholeOverLimit()
		}
	}
	return strings.TrimSuffix(whole.String(), "\n"), nil
}

func (r Reader) wholeOverLimit() error {
	return fmt.Errorf("the input is %w of %d MiB for one text: shorten it", errOverLimit, r.MaxBytes>>20)
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
