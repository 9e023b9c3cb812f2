package main

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestKeyboard(t *testing.T) {
	for typed, want := range map[string]string{
		"é\x03b\r": "é\x07b\r",
		"a: " + pasteStart + "世\r\nb\nc\r" + pasteEnd + "\r": "a: " + pasteStart + "世␤b␤c␤" + pasteEnd + "\r",
		"caf\xe9\r": "caf?\r",
	} {
		got, err := io.ReadAll(&keyboard{in: bufio.NewReader(strings.NewReader(typed))})
		if string(got) != want || err != nil {
			t.Errorf("%q became %q, %v; want %q", typed, got, err, want)
		}
	}
}
