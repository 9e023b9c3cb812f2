// Package editor reads lines from the terminal, with editing and history. It counts in the characters that people
// see and in the cells that they take, where x/term's editor counts in code points, liner knows no paste, and
// reeflective/readline misplaces combining marks and lets a pasted escape sequence drive the terminal.
package editor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	prompt       = "> "
	historyLines = 100
)

// Editor reads keys from standard input, and draws on standard error.
type Editor struct {
	keys   *bufio.Reader
	screen *screen
	// history has the oldest line first.
	history []string
}

// New returns an editor for when both streams are terminals.
func New() *Editor {
	return &Editor{keys: bufio.NewReader(os.Stdin), screen: &screen{out: os.Stderr, size: terminalSize}}
}

func terminalSize() (columns, rows int) {
	columns, rows, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}

// ReadLine returns a line, in which a paste may have put line breaks, or io.EOF. The terminal is raw only meanwhile,
// so that at other times Ctrl-C is a signal.
func (e *Editor) ReadLine() (string, error) {
	restoreOutput, ok := enableEscapeCodes(os.Stderr)
	if !ok {
		return e.readPlainly()
	}
	defer restoreOutput()
	input := int(os.Stdin.Fd())
	state, err := term.MakeRaw(input)
	if err != nil {
		return e.readPlainly()
	}
	fmt.Fprint(os.Stderr, markPastes)
	line, err := e.edit()
	fmt.Fprint(os.Stderr, stopMarkingPastes)
	return line, errors.Join(err, term.Restore(input, state))
}

// readPlainly leaves the editing to a terminal that knows no escape codes.
func (e *Editor) readPlainly() (string, error) {
	fmt.Fprint(e.screen.out, prompt)
	line, err := e.keys.ReadString('\n')
	if err != nil {
		fmt.Fprintln(e.screen.out)
	}
	return strings.TrimRight(line, "\r\n"), err
}

func (e *Editor) edit() (string, error) {
	l := newLine(e.history)
	for {
		// Keys that came together are drawn together.
		if e.keys.Buffered() == 0 {
			e.screen.draw(l.before, l.after)
		}
		key, err := readKey(e.keys)
		text := l.text()
		switch {
		case err != nil:
			e.screen.leave(text)
			return "", err
		case key == keyEnter:
			e.screen.leave(text)
			e.remember(text)
			return text, nil
		case key == ctrlD && text == "":
			e.screen.leave("")
			return "", io.EOF
		case key == ctrlC && text == "":
			e.screen.leave("")
			fmt.Fprint(e.screen.out, "Ctrl-D ends the input.\r\n")
		case key == ctrlL:
			e.screen.clear()
		case key == pasteStart:
			l.before += readPaste(e.keys)
		default:
			l.press(key)
		}
	}
}

func (e *Editor) remember(line string) {
	if line != "" {
		e.history = append(e.history, line)
		e.history = e.history[max(len(e.history)-historyLines, 0):]
	}
}
