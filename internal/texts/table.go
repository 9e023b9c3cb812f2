package texts

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// table reads the rows of CSV or TSV.
type table struct {
	in   *source
	feed *lineFeed
	rows *csv.Reader

	columns           int
	at                fields
	keepBlank         bool
	warnedOfShortRows bool
}

// lineFeed gives a CSV reader one line at a time, so that the line that it rejects is still at hand.
type lineFeed struct {
	in           *source
	last, unread string
}

func (f *lineFeed) Read(p []byte) (int, error) {
	if f.unread == "" {
		line, err := f.in.readLine()
		if err != nil {
			return 0, err
		}
		f.last, f.unread = line, line
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func newTable(in *source, delimiter rune, keepBlank bool) *table {
	feed := &lineFeed{in: in}
	rows := csv.NewReader(feed)
	rows.Comma = delimiter
	rows.FieldsPerRecord = -1
	return &table{in: in, feed: feed, rows: rows, keepBlank: keepBlank}
}

// readRow returns a row's cells, and the line where it starts.
func (t *table) readRow() ([]string, Origin, error) {
	t.in.startText()
	cells, err := t.rows.Read()
	var syntax *csv.ParseError
	switch {
	case errors.As(err, &syntax):
		return t.readLiterally(syntax)
	case errors.Is(err, errOverLimit):
		return nil, Origin{}, fmt.Errorf("%w, or close a quote that was left open above it", err)
	case err != nil:
		return nil, Origin{}, err
	}
	line, _ := t.rows.FieldPos(0)
	return cells, Origin{Line: line}, nil
}

// readLiterally takes a line whose quotes are part of its texts, as in most TSV files. The CSV reader's own lenient
// mode would run on from such a quote, and swallow the rows below.
func (t *table) readLiterally(syntax *csv.ParseError) ([]string, Origin, error) {
	origin := Origin{Line: syntax.StartLine}
	cells := strings.Split(strings.TrimSuffix(t.feed.last, "\n"), string(t.rows.Comma))
	if t.rows.TrimLeadingSpace {
		for i, cell := range cells {
			cells[i] = strings.TrimLeft(cell, " ")
		}
	}
	if syntax.Line == syntax.StartLine && len(cells) == t.columns && !slices.ContainsFunc(cells, opensQuotedCell) {
		return cells, origin, nil
	}
	return nil, origin, fmt.Errorf(`%s has a quote that is out of place or never closed: put the cell in quotes and double those `+
		`inside it, give the right --delimiter, or take each line as a text with --input-format text`, origin.Place())
}

// opensQuotedCell reports whether a cell's first quote may be meant as syntax: it is never closed, or the cell ends in one.
func opensQuotedCell(cell string) bool {
	rest, opens := strings.CutPrefix(strings.TrimSpace(cell), `"`)
	return opens && (strings.HasSuffix(rest, `"`) || !strings.Contains(rest, `"`))
}

func (t *table) next() (Text, error) {
	for {
		cells, origin, err := t.readRow()
		if err != nil {
			return Text{}, err
		}
		if !allBlank(cells) {
			return t.parseRow(cells, origin)
		}
		// As in pandas, a line of spaces is no row, and one of empty cells is.
		lineOfSpaces := len(cells) == 1 && isBlank(t.feed.last)
		if t.keepBlank && !lineOfSpaces {
			return Text{Origin: origin}, nil
		}
	}
}

func (t *table) parseRow(cells []string, origin Origin) (Text, error) {
	hasExtraCells := len(cells) > t.columns && !allBlank(cells[t.columns:])
	if hasExtraCells || len(cells) <= t.at.text {
		return Text{}, fmt.Errorf("the number of cells is %d in the header, but %d in %s: put quotes round a cell that has %q or a line break in it, "+
			"give the right --delimiter, or take each line as a text with --input-format text",
			t.columns, len(cells), origin.Place(), t.rows.Comma)
	}
	if len(cells) < t.columns && !t.warnedOfShortRows {
		t.warnedOfShortRows = true
		t.in.note("warning: " + origin.Place() + " is the first with fewer cells than the header; the last ones count as empty, " +
			"so if a line break has cut a cell, put that in quotes")
	}
	cell := func(column int) string {
		if column < 0 || column >= len(cells) {
			return ""
		}
		return strings.Clone(cells[column]) // or the text would keep its whole row in memory
	}
	text := Text{Origin: origin, Text: cell(t.at.text)}
	if pair := cell(t.at.pair); pair != "" {
		text.Pair = &pair
	}
	if t.at.id >= 0 {
		text.ID, _ = json.Marshal(cell(t.at.id)) // a string cannot fail
	}
	return text, nil
}

// readHeader returns the first row that is not blank, below any lines to skip.
func (t *table) readHeader(skippedLines int) ([]string, Origin, error) {
	for {
		names, origin, err := t.readRow()
		if err != nil || origin.Line > skippedLines && !allBlank(names) {
			return names, origin, err
		}
	}
}

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isBlank(cell) })
}
