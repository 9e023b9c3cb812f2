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

	columns   int
	at        fields
	keepBlank bool
	quotes    string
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

func (r Reader) newTable(in *source, delimiter rune) *table {
	feed := &lineFeed{in: in}
	rows := csv.NewReader(feed)
	rows.Comma = delimiter
	rows.FieldsPerRecord = -1
	return &table{in: in, feed: feed, rows: rows, keepBlank: r.KeepBlank, quotes: r.Quotes}
}

// readRow returns a row's cells, and the line where it starts.
func (t *table) readRow() (cells []string, origin Origin, err error) {
	t.in.startText()
	if t.quotes == "off" { // the next line is a row, whatever quotes it has
		t.feed.last, err = t.in.readLine()
		return t.splitLastLine(), Origin{Line: t.in.lines}, err
	}
	cells, err = t.rows.Read()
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
	origin = Origin{Line: line}
	if t.in.lines > line && t.mayBeSeveralRows(cells) {
		return nil, origin, fmt.Errorf("%s opens a quote that line %d closes, so those lines may be one row or several: "+
			"give --quotes off if quotes are part of the texts, or --quotes on if they stand round cells", origin.Place(), t.in.lines)
	}
	return cells, origin, nil
}

// mayBeSeveralRows reports whether a row of several lines starts and ends with lines that would be rows on their own.
// That matters only between tabs, where many writers give quotes no meaning.
func (t *table) mayBeSeveralRows(cells []string) bool {
	if t.rows.Comma != '\t' || t.quotes == "on" {
		return false
	}
	lines := strings.Split(strings.Join(cells, "\t"), "\n")
	isRow := func(line string) bool { return strings.Count(line, "\t")+1 == t.columns }
	return isRow(lines[0]) && isRow(lines[len(lines)-1])
}

func (t *table) splitLastLine() []string {
	cells := strings.Split(strings.TrimSuffix(t.feed.last, "\n"), string(t.rows.Comma))
	if t.rows.TrimLeadingSpace {
		for i, cell := range cells {
			cells[i] = strings.TrimLeft(cell, " ")
		}
	}
	return cells
}

// readLiterally takes a line whose quotes are part of its texts, as in most TSV files. The CSV reader's own lenient
// mode would run on from such a quote, and swallow the rows below.
func (t *table) readLiterally(syntax *csv.ParseError) ([]string, Origin, error) {
	cells, origin := t.splitLastLine(), Origin{Line: syntax.StartLine}
	if syntax.Line == syntax.StartLine && len(cells) == t.columns && !slices.ContainsFunc(cells, opensQuotedCell) {
		return cells, origin, nil
	}
	return nil, origin, fmt.Errorf(`%s has a quote that is out of place or never closed: put the cell in quotes and double those `+
		`inside it, give --quotes off if quotes are part of the texts, give the right --delimiter, or take each line as a text `+
		`with --input-format text`, origin.Place())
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

// checkCells refuses a row that a delimiter or a line break in a cell may have shifted or cut.
func (t *table) checkCells(cells []string, origin Origin) error {
	advice := fmt.Sprintf("put quotes round a cell that has %q in it, or add to the header the columns that it lacks", t.rows.Comma)
	switch {
	case len(cells) == t.columns || len(cells) > t.columns && t.hasOnlyText(cells):
		return nil
	case len(cells) < t.columns:
		advice = fmt.Sprintf("put quotes round a cell that has a line break in it, or add a %q for each empty cell", t.rows.Comma)
	}
	return fmt.Errorf("the number of cells is %d in the header, but %d in %s: %s; else give the right --delimiter, "+
		"or take each line as a text with --input-format text", t.columns, len(cells), origin.Place(), advice)
}

// hasOnlyText reports whether a row has nothing but its text, after any id. Then no cell can be a piece of another.
func (t *table) hasOnlyText(cells []string) bool {
	comesFirst := t.at.text == 0 || t.at.text == 1 && t.at.id == 0
	return comesFirst && allBlank(cells[t.at.text+1:])
}

func (t *table) parseRow(cells []string, origin Origin) (Text, error) {
	err := t.checkCells(cells, origin)
	if err != nil {
		return Text{}, err
	}
	cell := func(column int) string {
		if column < 0 {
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
