package texts

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func readerOf(t *testing.T, label string) (r Reader) {
	t.Helper()
	err := r.Encoding.Set(label)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestWindows1252IsRefusedUnlessItIsNamed(t *testing.T) {
	for path, content := range map[string]string{
		"a.txt": "a\nCaf\xe9 \x80\n", "a.csv": "text\nCaf\xe9 \x80", "a.jsonl": "\"a\"\n\"Caf\xe9 \x80\"", "a.json": "[\"a\", \"Caf\xe9 \x80\"]",
	} {
		refused := read(Reader{}, path, content)
		if !strings.Contains(refused.messages, " 2 is not UTF-8: name its encoding, as in --encoding") || len(refused.texts) > 1 {
			t.Errorf("%s gave %q, %q", path, refused.texts, refused.messages)
		}
		named := read(readerOf(t, "Windows-1252"), path, content)
		if named.failed || !slices.Contains(named.texts, "2 Café €") {
			t.Errorf("%s in its encoding gave %q, %q", path, named.texts, named.messages)
		}
	}
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct{ label, content, want, fault string }{
		{label: "utf8", content: "a\ufffd", want: "a\ufffd"},
		{label: "latin1", content: "\ufeffé", want: "é"},
		{label: "koi8-r", content: "\xff\xfe\xe9\x00", want: "é"},
		{label: "shift_jis", content: "a\x93\xfa\x96\x7b\r\n", want: "a日本"},
		{label: "utf-16le", content: "a\x00\xe9\x00", want: "aé"},
		{label: "utf-16be", content: "\x00a\x00\xe9", want: "aé"},
		{label: "shift_jis", content: "a\n\x93\n", fault: "line 2 is not shift_jis"},
		{label: "utf-8", content: "\ufeffa\xe9", fault: "line 1 is not UTF-8"},
	} {
		reader := readerOf(t, c.label)
		reader.MaxBytes = testLimit
		got, err := reader.Whole(iotest.OneByteReader(strings.NewReader(c.content)))
		if got != c.want || (err != nil) != (c.fault != "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	for _, label := range []string{"", "klingon", "iso-2022-kr"} {
		if new(Encoding).Set(label) == nil {
			t.Errorf("%q was accepted", label)
		}
	}
}
