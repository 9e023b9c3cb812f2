package main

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
	keyCtrlC = 0x03
	keyCtrlG = 0x07
	// A terminal puts these round a paste.
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	// lineBreak stands for a pasted one, so that a paste is one message that can be edited.
	lineBreak = "␤"
)

// lineEditor reads messages from the terminal, with editing and history.
type lineEditor struct{ terminal *term.Terminal }

func newLineEditor() lineEditor {
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&keyboard{in: bufio.NewReader(os.Stdin)}, os.Stderr}, "> ")
	terminal.AutoCompleteCallback = func(line string, _ int, key rune) (newLine string, position int, replaced bool) {
		if key == keyCtrlG && line == "" {
			fmt.Fprintln(terminal, "Ctrl-D or /exit ends the chat.")
		}
		return "", 0, key == keyCtrlG
	}
	return lineEditor{terminal}
}

// read keeps the terminal raw only meanwhile, so that during an answer Ctrl-C is a signal.
func (e lineEditor) read() (_ string, err error) {
	input := int(os.Stdin.Fd())
	state, err := term.MakeRaw(input)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(input, state)) }()
	if width, height, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		_ = e.terminal.SetSize(width, height) // it fails only if writing does, and then reading will
	}
	e.terminal.SetBracketedPasteMode(true)
	defer e.terminal.SetBracketedPasteMode(false)
	line, err := e.terminal.ReadLine()
	if err != nil {
		fmt.Fprint(os.Stderr, "\r\n")
	}
	return strings.ReplaceAll(line, lineBreak, "\n"), err
}

// keyboard changes the keys at which term.Terminal would end the input or the line too soon: Ctrl-C becomes Ctrl-G,
// which clears the line, and a pasted line break becomes a symbol.
type keyboard struct {
	in      *bufio.Reader
	recent  string
	pasting bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	key, _, err := k.in.ReadRune()
	if err != nil {
		return 0, err
	}
	k.recent = k.recent[max(len(k.recent)-len(pasteStart)+1, 0):] + string(key)
	switch {
	case k.recent == pasteStart || k.recent == pasteEnd:
		k.pasting = k.recent == pasteStart
	case k.pasting && strings.HasSuffix(k.recent, "\r\n"):
		return 0, nil
	case k.pasting && (key == '\r' || key == '\n'):
		return copy(p, lineBreak), nil
	case key == keyCtrlC:
		key = keyCtrlG
	case key == '\ufffd': // which term.Terminal takes for half a key
		key = '?'
	}
	return copy(p, string(key)), nil
}
