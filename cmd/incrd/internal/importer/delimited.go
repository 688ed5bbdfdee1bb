package importer

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"strings"
)

// delimited reads rows of cells separated by commas, semicolons, tabs or bars.
//
// A spreadsheet quotes cells, and mysql -B writes quotes as they are. The lazy mode of encoding/csv accepts both, but
// lets one stray quote swallow the rows below it. So a row is read as strict CSV if it is that, and is otherwise one
// line split at every separator.
type delimited struct {
	separator  string
	closingBar bool          // the header ends with one
	buffer     *bufio.Reader // reused by the CSV reader of each quoted row
}

func newDelimited(separator string) *delimited {
	return &delimited{separator: separator, buffer: bufio.NewReader(nil)}
}

func delimitedBy(separator string) style {
	return func(header lines) syntax {
		d := newDelimited(separator)
		d.closingBar = strings.HasSuffix(strings.TrimSpace(header.peek()), "|")
		return d
	}
}

func (d *delimited) row(in *lines, width int) ([]string, error) {
	from := strings.TrimPrefix(in.rest, "\ufeff")
	line, err := in.next()
	if err != nil || isFiller(line) {
		return nil, err
	}
	plain := strings.Split(line, d.separator)
	if d.separator == "|" && width > 0 && len(plain) > width && !d.closingBar {
		// psql quotes nothing, so even a blank cell too many shows that others have slid.
		return nil, errors.New("the row has more columns than the header, as when a cell holds a |; export the table with psql --csv")
	}
	if !strings.Contains(line, `"`) {
		return plain, nil
	}

	cells, text, ok := d.strict(from)
	if !ok {
		return unquote(plain), nil
	}
	_, below, _ := strings.Cut(text, "\n")
	if len(plain) == width && d.containsRow(below, width) {
		if d.separator == "\t" || d.separator == "|" {
			return unquote(plain), nil
		}
		return nil, errors.New("a quote opens here and encloses what looks like further rows; close it on this line, or export only the key and value columns")
	}
	for range strings.Lines(below) {
		if _, err := in.next(); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

// strict reads one RFC 4180 record, and returns the text that it spans too.
func (d *delimited) strict(from string) (cells []string, text string, ok bool) {
	d.buffer.Reset(io.LimitReader(strings.NewReader(from), 2*maxLineBytes))
	r := csv.NewReader(d.buffer)
	r.Comma = rune(d.separator[0])
	r.TrimLeadingSpace = d.separator != "\t" // It would trim empty cells away.
	cells, err := r.Read()
	if err != nil || r.InputOffset() > maxLineBytes {
		return nil, "", false
	}
	return cells, from[:r.InputOffset()], true
}

func (d *delimited) containsRow(text string, width int) bool {
	for line := range strings.Lines(text) {
		if strings.Count(line, d.separator)+1 >= width {
			return true
		}
	}
	return false
}

// unquote strips the quotes from cells that have no others inside.
func unquote(cells []string) []string {
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		if strings.Count(cell, `"`) == 2 && cell[0] == '"' && cell[len(cell)-1] == '"' {
			cells[i] = cell[1 : len(cell)-1]
		}
	}
	return cells
}
