package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/infer/infer"
	"github.com/infer/infer/internal/cli/console"
	"github.com/infer/infer/internal/cli/texts"
)

// standardInput stands for it in place of a path.
const standardInput = "-"

func newTextReader() texts.Reader { return texts.Reader{MaxBytes: infer.MaxTextBytes} }

func registerEncoding(cmd *cobra.Command, reader *texts.Reader) {
	cmd.Flags().Var(&reader.Encoding, "encoding", "the input's encoding, such as windows-1252 or shift_jis; a byte order mark overrides it")
	complete(cmd, "encoding", []string{"utf-8", "utf-16le", "windows-1252", "windows-1251", "shift_jis", "gb18030", "big5", "euc-kr"})
}

func openInput(path string) (*os.File, error) {
	if path != standardInput {
		return os.Open(path)
	}
	if console.IsTerminal(os.Stdin) {
		console.Notef("Reading from the terminal; Ctrl-D ends the input.")
	}
	return os.Stdin, nil
}

// readWhole returns a file as one text.
func readWhole(reader texts.Reader, path string) (string, error) {
	file, err := openInput(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return reader.Whole(file)
}

// noteUnreadInput is for the end of a job that read the file at path, or none: by then, whatever feeds standard
// input has had time to write.
func noteUnreadInput(path, advice string) {
	if path != standardInput && !isStandardInput(path) && console.HasUnreadData(os.Stdin) {
		console.Notef("note: standard input has text that was not read; %s", advice)
	}
}

// isStandardInput knows it by another name, such as /dev/stdin.
func isStandardInput(path string) bool {
	named, namedErr := os.Stat(path)
	standard, standardErr := os.Stdin.Stat()
	return namedErr == nil && standardErr == nil && os.SameFile(named, standard)
}

// textFlags are the flags of the commands that take many texts.
type textFlags struct {
	input  string
	reader texts.Reader
}

func (f *textFlags) register(cmd *cobra.Command) {
	f.reader = newTextReader()
	flags := cmd.Flags()
	flags.StringVar(&f.input, "input", "", "read texts from this `file` (default the arguments, else standard input)")
	flags.StringVar(&f.reader.Format, "input-format", "auto", "text (one a line), jsonl, json, csv or tsv; auto goes by the file's extension")
	flags.StringVar(&f.reader.Field, "field", "", "the `name` of the key or column that has the text (default text)")
	flags.StringVar(&f.reader.Delimiter, "delimiter", "", "the `character` between a table's cells (default a comma; for tsv, a tab)")
	flags.StringVar(&f.reader.Quotes, "quotes", "", "on if quotes stand round a table's cells, off if they are always part of the texts")
	registerEncoding(cmd, &f.reader)
	complete(cmd, "input-format", texts.Formats)
	complete(cmd, "quotes", []string{"on", "off"})
}

// textInput is where a command's texts come from.
type textInput struct {
	texts.Stream
	// lastLine is about the last text's, or 0 if that is not known.
	lastLine func() int
	// file is nil for arguments.
	file *os.File
	path string
}

// open checks the flags and opens the input.
func (f *textFlags) open(args []string) (*textInput, error) {
	err := f.reader.Check(f.input)
	switch {
	case err != nil:
		return nil, usageError{err}
	case len(args) > 0 && f.input != "":
		return nil, usagef("give texts as arguments or with --input, not both")
	case len(args) > 0:
		stream, err := f.reader.Arguments(args)
		if err != nil {
			return nil, usageError{err}
		}
		return &textInput{Stream: stream, lastLine: func() int { return len(args) }}, nil
	}
	path := cmp.Or(f.input, standardInput)
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	return &textInput{f.reader.Read(file, path), func() int { return f.reader.LastLine(file, path) }, file, path}, nil
}

// whole is all of the input as one text.
func (in *textInput) whole(reader texts.Reader) (string, error) {
	if in.file != nil && reader.IsPlain(in.path) {
		return reader.Whole(in.file)
	}
	return reader.Join(in.Stream)
}

func (in *textInput) isTyped() bool { return in.file != nil && console.IsTerminal(in.file) }

func (in *textInput) close() {
	noteUnreadInput(in.path, "to read it, give no texts as arguments and no --input")
	if in.file != nil && in.file != os.Stdin {
		in.file.Close()
	}
}
