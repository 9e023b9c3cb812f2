package texts

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

const testLimit = 1 << 20

// outcome is what came of reading: each text as "line id text + pair", and any error.
type outcome struct {
	texts    []string
	messages string
	failed   bool
}

func readFrom(r Reader, path string, input io.Reader) (o outcome) {
	r.MaxBytes = testLimit
	for text, err := range r.Read(input, path) {
		if err != nil {
			o.messages, o.failed = err.Error(), true
			continue
		}
		spelled := strings.TrimSpace(fmt.Sprintf("%d %s", text.Line, text.ID)) + " " + text.Text
		if text.Pair != nil {
			spelled += " + " + *text.Pair
		}
		o.texts = append(o.texts, spelled)
	}
	return o
}

func read(r Reader, path, content string) outcome {
	return readFrom(r, path, strings.NewReader(content))
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func savedForms(content string) map[string]string {
	crlf := strings.ReplaceAll(content, "\n", "\r\n")
	return map[string]string{
		"LF": content, "CRLF": crlf, "CR": strings.ReplaceAll(content, "\n", "\r"), "BOM": "\ufeff" + crlf,
		"UTF-16LE": inUTF16(binary.LittleEndian, "\ufeff"+crlf), "UTF-16BE": inUTF16(binary.BigEndian, "\ufeff"+content),
	}
}

// strayQuotes is three rows, or one with a quoted cell.
const strayQuotes = "n\ttext\n1\t\"Great\n2\tok\n3\t15\"\n"

func TestEachFormatHoweverItWasSaved(t *testing.T) {
	for _, c := range []struct {
		reader        Reader
		path, content string
		want          []string
	}{
		{path: "a.txt", content: "é, \"one\"\n\n \n two", want: []string{`1 é, "one"`, "4  two"}},
		{path: "a.txt", content: "one\n\ntwo\n", reader: Reader{KeepBlank: true}, want: []string{"1 one", "2 ", "3 two"}},
		{path: "a.txt", content: "\x1b[31mone\x00\n", want: []string{"1 \x1b[31mone\x00"}},
		{path: "a.json", content: "[\"a\"]\n", reader: Reader{Format: "text"}, want: []string{`1 ["a"]`}},

		{path: "a.JSONL", content: `{"id": 7, "Text": "é\n1", "pair": null}` + "\n\n" + `{"text": "b", "pair": "c"}` + "\n\"d\"\n",
			want: []string{"1 7 é\n1", "3 b + c", "4 d"}},
		{path: "a.ndjson", content: `{"text": 1, "Body": "a"}`, reader: Reader{Field: "body"}, want: []string{"1 a"}},
		{path: "a.json", content: "[\n \"é\",\n {\"id\": [1],\n  \"text\": \"b\"}, \"\"\n]\n\n", want: []string{"1 é", "2 [1] b", "3 "}},
		{path: "a.json", content: "[]"},

		{path: "a.CSV", content: "ID,Text ,pair\n7,\"é,\n\"\"1\"\"\",\n\n,,\n8,b,c\n9,,\n",
			want: []string{"2 \"7\" é,\n\"1\"", `6 "8" b + c`, `7 "9" `}},
		{path: "a.csv", content: "n,text\n1,a\n\n  \n,\n2,b\n", reader: Reader{KeepBlank: true}, want: []string{"2 a", "5 ", "6 b"}},
		{path: "a.csv", content: "text\na\n\"\"\n\"b, c\"\n", reader: Reader{KeepBlank: true}, want: []string{"2 a", "3 ", "4 b, c"}},
		{path: "a.csv", content: "\n,\nid,text\n1,a,,\n", want: []string{`4 "1" a`}},
		{path: "a.csv", content: "Text,text\na,b\n", want: []string{"2 b"}},
		{path: "a.csv", content: "n,pair\n1,a\n", reader: Reader{Field: "pair"}, want: []string{"2 a"}},
		{path: "a.csv", content: "n;text\n1,5;a, b\n", reader: Reader{Delimiter: ";"}, want: []string{"2 a, b"}},
		{path: "a.csv", content: "sep=;\nn;text\n1,5;a, b\n", want: []string{"3 a, b"}},
		{path: "a.csv", content: "\"sep=|\"\nn|text\n1|a\n", want: []string{"3 a"}},
		{path: "a.csv", content: "n, text\n1, \"a, b\"\n2, 5\" disk\n", want: []string{"2 a, b", `3 5" disk`}},
		{path: "a.csv", content: "n,text,\n1,a,\n", want: []string{"2 a"}},
		{path: "a.csv", content: "n,text\n1,\"a\nb, c\"\n", want: []string{"2 a\nb, c"}},
		{path: "a.csv", content: "n,text\n"},
		{path: "a.csv", content: "review\n\"a, b\"\n", reader: Reader{Field: "review"}, want: []string{"2 a, b"}},
		{path: "a.tsv", content: "text\tn\n\"Hi\" I said\t1\n5\" disk\t2\n\"a\tb\"\t3\n", want: []string{`2 "Hi" I said`, `3 5" disk`, "4 a\tb"}},
		{path: "-", content: "n\ttext\n1\ta\n", reader: Reader{Format: "csv", Delimiter: `\t`}, want: []string{"2 a"}},
		{path: "a.tsv", content: "n\ttext\n1\t\"a\nb\"\n", want: []string{"2 a\nb"}},
		{path: "a.tsv", content: strayQuotes, reader: Reader{Quotes: "off"}, want: []string{`2 "Great`, "3 ok", `4 15"`}},
		{path: "a.tsv", content: strayQuotes, reader: Reader{Quotes: "on"}, want: []string{"2 Great\n2\tok\n3\t15"}},
		{path: "a.tsv", content: "\ntext\n\n\"a\"", reader: Reader{Quotes: "off", KeepBlank: true}, want: []string{`4 "a"`}},
		{path: "a.tsv", content: "\n"},
	} {
		for form, content := range savedForms(c.content) {
			got := read(c.reader, c.path, content)
			if !slices.Equal(got.texts, c.want) || got.failed {
				t.Errorf("%s %q in %s gave %q, %q; want %q", c.path, c.content, form, got.texts, got.messages, c.want)
			}
		}
	}
}

func TestAFaultIsNamedAfterTheTextsBeforeIt(t *testing.T) {
	for _, c := range []struct {
		reader        Reader
		path, content string
		before        int
		want          string
	}{
		{path: "a.jsonl", content: "\"a\"\nb\n", before: 1, want: "line 2 is not a JSON object"},
		{path: "a.jsonl", content: `[{"text": "a"}]`, want: "--input-format json for one array"},
		{path: "a.jsonl", content: `{"text": "a"} {"text": "b"}`, want: "line 1 is not a JSON object"},
		{path: "a.jsonl", content: `{"n": 1, "body": "a"}`, want: `no "text" field, only ["body" "n"]: name the text's with --field`},
		{path: "a.jsonl", content: `{"text": null}`, want: `"text" is null`},
		{path: "a.jsonl", content: `{"text": "a", "pair": 1}`, want: `"pair" is 1`},
		{path: "a.jsonl", content: `{"Text": "a", "TEXT": "b"}`, want: `line 1 has "text" twice`},
		{path: "a.json", content: `{"text": "a"}`, want: "--input-format jsonl"},
		{path: "a.json", content: " ", want: "not a JSON array"},
		{path: "a.txt", want: "the input is empty"},
		{path: "a.csv", content: "\ufeff", want: "the input is empty"},
		{path: "a.json", content: `["a", ["b"]]`, before: 1, want: "item 2 is not a JSON object"},
		{path: "a.json", content: `["a",]`, before: 1, want: "item 2 is not JSON"},
		{path: "a.json", content: `["a", "b`, before: 1, want: "cut short"},
		{path: "a.json", content: `["a"`, before: 1, want: "cut short"},
		{path: "a.json", content: `["a"}`, before: 1, want: `does not end in "]"`},
		{path: "a.json", content: `["a"] ["b"]`, before: 1, want: "more follows"},

		{path: "a.csv", content: "n,body\n1,a\n", want: `no "text" column, only ["n" "body"]: name the text's with --field, ` +
			"give a table's separator with --delimiter, or take each line as a text with --input-format text"},
		{path: "a.csv", content: "n;text\n1;a\n", want: `need --delimiter ";"`},
		{path: "a.csv", content: "\"n\";\"text\"\n1;a\n", want: `need --delimiter ";"`},
		{path: "a.csv", content: "n\ttext\n1\ta\n", want: "need --delimiter tab"},
		{path: "a.csv", content: "Report\n\nn,text\n1,a\n", want: "If line 3 is the header, delete the lines above it"},
		{path: "a.csv", content: "Report,\n,\nn,text\n1,a\n", want: "If line 3 is the header"},
		{path: "a.csv", content: "review\ngood\n", want: `only ["review"]: name the text's with --field`},
		{path: "a.csv", content: "id,text,note\n1,Good start, but awful,\n", want: "3 in the header, but 4 in line 2"},
		{path: "a.csv", content: "title,text\nHello, world,\n", want: "2 in the header, but 3 in line 2"},
		{path: "a.csv", content: "id,text,note\n1,Good\nstart,ok\n", want: "3 in the header, but 2 in line 2"},
		{path: "a.tsv", content: strayQuotes, want: "line 2 opens a quote that line 4 closes"},
		{path: "a.tsv", content: "text\tn\n\"Great\t1\n15\"\t2\n", want: "--quotes off"},
		{path: "a.tsv", content: "text\na\n\"Great\nok\n15\"", before: 1, want: "line 3 opens a quote"},
		{path: "a.csv", content: "one\ntwo\n", reader: Reader{Field: "body"}, want: `no "body" column`},
		{path: "a.csv", content: "text,text\na,b\n", want: `"text" twice`},
		{path: "a.csv", content: "text\na\nb, c\n", before: 1, want: "1 in the header, but 2 in line 3"},
		{path: "a.csv", content: "n,text\n1,a\nb\n", before: 1, want: "2 in the header, but 1 in line 3"},
		{path: "a.csv", content: "n,text\n1,a\n2,\"b\n3,c\n", before: 1, want: "line 3 has a quote"},
		{path: "a.csv", content: "n,text\n1,\"a \"b\" c\"\n", want: "line 2 has a quote"},
		{path: "a.tsv", content: "n\ttext\n1\t\"a\n2\tb \"c\" d\n", want: "line 2 has a quote"},
	} {
		got := read(c.reader, c.path, c.content)
		if len(got.texts) != c.before || !got.failed || !strings.Contains(got.messages, c.want) {
			t.Errorf("%s %q gave %q, %q; want %q", c.path, c.content, got.texts, got.messages, c.want)
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	var zipped bytes.Buffer
	compressor := gzip.NewWriter(&zipped)
	fmt.Fprint(compressor, "one")
	compressor.Close()
	for content, want := range map[string]string{
		zipped.String():                             "gzip",
		"PK\x03\x04\x14\x00":                        ".xlsx",
		"%PDF-1.4\n1 0 obj":                         "PDF",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR plain": "binary",
		"a.txt" + strings.Repeat("\x00", 95):        "binary",
		inUTF16(binary.LittleEndian, "one"):         "UTF-16 without",
		inUTF16(binary.BigEndian, "one"):            "UTF-16 without",
		inUTF16(binary.LittleEndian, "Привет"):      "UTF-16 without",
		inUTF16(binary.LittleEndian, "日本語です\n"):     "UTF-16 without",
		"\xff\xfe\x00\x00a\x00\x00\x00":             "save it as UTF-8",
	} {
		for _, format := range Formats {
			if got := read(Reader{Format: format}, "a", content); !got.failed || got.texts != nil || !strings.Contains(got.messages, want) {
				t.Errorf("%q as %s gave %q, %q", content, format, got.texts, got.messages)
			}
		}
		if got := read(readerOf(t, "windows-1252"), "a", content); checkSignature(content) != nil && !strings.Contains(got.messages, want) {
			t.Errorf("%q in Windows-1252 gave %q, %q", content, got.texts, got.messages)
		}
		_, err := Reader{MaxBytes: testLimit}.Whole(strings.NewReader(content))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q as a whole gave %v", content, err)
		}
	}
}

func TestAWholeTextHoweverItWasSaved(t *testing.T) {
	for form, content := range savedForms("\né\n\n b\n\n") {
		got, err := Reader{MaxBytes: testLimit}.Whole(iotest.OneByteReader(strings.NewReader(content)))
		if got != "é\n\n b" || err != nil {
			t.Errorf("%s gave %q, %v", form, got, err)
		}
	}
}

// endless repeats a pattern for ever.
type endless struct {
	pattern string
	sent    int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.pattern[(e.sent+i)%len(e.pattern)]
	}
	e.sent += len(p)
	return len(p), nil
}

func TestAnEndlessTextIsRefusedAtTheLimit(t *testing.T) {
	for _, c := range []struct{ path, start, pattern string }{
		{"a.txt", "", "a"}, {"a.jsonl", `"`, "a"}, {"a.json", `["`, "a"}, {"a.csv", "text\n", "a"}, {"a.csv", "text\n\"", "aaa\n"},
	} {
		got := readFrom(Reader{}, c.path, io.MultiReader(strings.NewReader(c.start), &endless{pattern: c.pattern}))
		if !strings.Contains(got.messages, "over the limit of 1 MiB") {
			t.Errorf("%s: %q", c.path, got.messages)
		}
	}
	_, err := Reader{MaxBytes: testLimit}.Whole(&endless{pattern: "aaa\n"})
	if err == nil || !strings.Contains(err.Error(), "shorten it") {
		t.Errorf("as a whole: %v", err)
	}
}

func TestEveryFormatStreams(t *testing.T) {
	const textBytes, readAhead = 1000, 16 << 10
	long := strings.Repeat("a", textBytes)
	for _, c := range []struct{ path, start, pattern string }{
		{"a.txt", "", long + "\n"}, {"a.jsonl", "", `"` + long + "\"\n"}, {"a.json", "[", `"` + long + `",`}, {"a.csv", "text\n", long + "\n"},
	} {
		rest, texts := &endless{pattern: c.pattern}, 0
		for _, err := range (Reader{MaxBytes: testLimit}).Read(io.MultiReader(strings.NewReader(c.start), rest), c.path) {
			texts++
			if err != nil || rest.sent > texts*len(c.pattern)+readAhead {
				t.Fatalf("%s: %d bytes were read for %d texts, %v", c.path, rest.sent, texts, err)
			}
			if texts*textBytes > 2*testLimit {
				break
			}
		}
	}
}

func TestWhatTheStandardWritersWriteComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", "日", ",", ";", "\t", "\n", `"`, " ", `\`}
	var want []string
	rows := [][]string{{"n", "text"}}
	for range 300 {
		text := ""
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		want, rows = append(want, text), append(rows, []string{"1", text})
	}
	array, _ := json.Marshal(want)
	files := map[string]string{"a.json": string(array)}
	for path, delimiter := range map[string]rune{"a.csv": ',', "a.tsv": '\t'} {
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = delimiter, true
		_ = writer.WriteAll(rows)
		files[path] = file.String()
	}
	for path, content := range files {
		var got []string
		reader := Reader{MaxBytes: testLimit}
		if path == "a.tsv" {
			reader.Quotes = "on" // some cells hold both tabs and line breaks
		}
		for text, err := range reader.Read(strings.NewReader(content), path) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, text.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %q, want %q", path, got, want)
		}
	}
}

func TestLastLineLeavesTheFileToBeRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	for form, content := range savedForms("a\n\nb") {
		err := os.WriteFile(path, []byte(content), 0o644)
		file, openErr := os.Open(path)
		if err != nil || openErr != nil {
			t.Fatal(err, openErr)
		}
		last, got := Reader{}.LastLine(file, path), readFrom(Reader{}, path, file)
		file.Close()
		if last != 3 || len(got.texts) != 2 {
			t.Errorf("%s: the last line is %d, and the texts are %q", form, last, got.texts)
		}
	}
}

// Line ends change neither the texts nor whether there is a fault, and no input panics.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"sep=;\nid;text\n1;\"a\nb\"\n", "text\tpair\n\"a\" b\tc", `[{"text": "a"}, "b"]`, "{\"text\": \"a\"}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, path := range []string{"a.txt", "a.jsonl", "a.json", "a.csv", "a.tsv"} {
			got := read(Reader{}, path, content)
			if strings.ContainsAny(content, "\r\ufffd") || len(content) > 1000 {
				continue
			}
			windows := read(Reader{}, path, strings.ReplaceAll(content, "\n", "\r\n"))
			if !slices.Equal(got.texts, windows.texts) || got.failed != windows.failed {
				t.Errorf("%s: %v with LF, and %v with CRLF", path, got, windows)
			}
		}
	})
}

// The bytes a second should not fall as the line grows.
func BenchmarkOneLongLine(b *testing.B) {
	for _, c := range []struct{ format, frame string }{{"text", "%s"}, {"jsonl", `{"text": "%s"}`}, {"json", `["%s"]`}, {"csv", "text\n%s"}} {
		for _, megabytes := range []int{2, 8} {
			content := fmt.Sprintf(c.frame, strings.Repeat("a", megabytes<<20))
			b.Run(fmt.Sprintf("%s/%dMiB", c.format, megabytes), func(b *testing.B) {
				b.SetBytes(int64(len(content)))
				for b.Loop() {
					for _, err := range (Reader{Format: c.format, MaxBytes: 16 << 20}).Read(strings.NewReader(content), "") {
						if err != nil {
							b.Fatal(err)
						}
					}
				}
			})
		}
	}
}
