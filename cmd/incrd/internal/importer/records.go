package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxFields bounds the columns of a record.
const maxFields = 5000

// A recordStyle is a line that opens a record with its number, and the lines
// below it, each a column's name and its value.
type recordStyle struct{ opening, field *regexp.Regexp }

var recordStyles = []recordStyle{
	{regexp.MustCompile(`(?i)^\*+ (\d+)\. row \*+$`), regexp.MustCompile(`^\s*([^:]+):(?: (.*))?$`)},            // mysql's \G
	{regexp.MustCompile(`(?i)^-\[ RECORD (\d+) \]`), regexp.MustCompile(`^([^|│║]*)[|│║](.*)$`)},                // psql's \x
	{regexp.MustCompile(`(?i)^\+-\[ RECORD (\d+) \]`), regexp.MustCompile(`^\s*[|│║]([^|│║]*)[|│║](.*)[|│║]$`)}, // with border 2
	{regexp.MustCompile(`(?i)^\* Record (\d+)$`), regexp.MustCompile(`^(\S*)(.*)$`)},                            // with border 0
}

// A record is a row that names its own columns.
type record struct{ names, values []string }

// transposer turns records into a header and rows.
type transposer struct {
	names []string
}

// row returns the names before the first record that has them. It then stays at
// that record, so that the values come next and with its line.
func (t *transposer) row(in *lines, read func(*lines) (record, error)) ([]string, error) {
	at := *in
	r, err := read(in)
	if err != nil || r.names == nil {
		return nil, err
	}
	if !slices.Equal(r.names, t.names) {
		t.names, *in = r.names, at
		return r.names, nil
	}
	return r.values, nil
}

// records reads the tables that mysql and psql print with a line for each cell.
type records struct {
	recordStyle
	transposer transposer
	number     int // of the last record
	numberLine int
}

func newRecords(at lines) syntax {
	for _, s := range recordStyles {
		if s.opening.MatchString(asciiRule(at.peek())) {
			return &records{recordStyle: s}
		}
	}
	return nil
}

func (r *records) row(in *lines, _ int) ([]string, error) { return r.transposer.row(in, r.read) }

func (r *records) read(in *lines) (record, error) {
	line, err := in.next()
	line = asciiRule(line)
	opening := r.opening.FindStringSubmatch(line)
	switch {
	case err != nil || isFiller(line) || borderLine.MatchString(line) || promptLine.MatchString(line):
		return record{}, err
	case opening == nil:
		return record{}, errNotRow
	}
	previous, again := r.number, r.numberLine == in.number
	r.number, _ = strconv.Atoi(opening[1])
	r.numberLine = in.number
	if r.number == 1 {
		return r.readFields(in, nil)
	}
	rec, err := r.readFields(in, r.transposer.names)
	switch {
	case err != nil || r.transposer.names == nil:
		return rec, err // The header is still being looked for.
	case again || r.number != previous+1:
		return rec, fmt.Errorf("rows are missing above row %d; %s", r.number, exportInstead)
	case len(rec.names) < len(r.transposer.names):
		return rec, fmt.Errorf("row %d lacks columns, so it may be cut short; %s", r.number, exportInstead)
	}
	return rec, nil
}

// readFields takes any line that does not name the next column for part of the
// cell above it, which then has a line break.
func (r *records) readFields(in *lines, names []string) (record, error) {
	var rec record
	for in.more() && len(rec.names) < maxFields {
		next := asciiRule(in.peek())
		if r.opening.MatchString(next) || rowCount(next) != "" || borderLine.MatchString(next) || promptLine.MatchString(next) {
			break
		}
		line, err := in.next()
		if err != nil {
			return rec, err
		}
		name, n := "", len(rec.names)
		field := r.field.FindStringSubmatch(strings.TrimRight(line, " \t\r"))
		if field != nil {
			name = strings.TrimSpace(field[1])
		}
		switch {
		case isFiller(line):
		case name != "" && (names == nil || n < len(names) && name == names[n]):
			rec.names, rec.values = append(rec.names, name), append(rec.values, strings.TrimSpace(field[2]))
		case n == 0:
			return rec, errNotRow
		case !strings.HasSuffix(rec.values[n-1], runsOn):
			rec.values[n-1] += runsOn
		}
	}
	return rec, nil
}

// pairs reads psql's expanded output when that is unaligned or CSV: a name and a
// value on each line. A record ends where its first name comes again.
type pairs struct {
	lines      *delimited
	transposer transposer
}

func pairsBy(separator string) style {
	return func(lines) syntax { return &pairs{lines: newDelimited(separator)} }
}

func (p *pairs) row(in *lines, _ int) ([]string, error) { return p.transposer.row(in, p.read) }

func (p *pairs) read(in *lines) (record, error) {
	var rec record
	for in.more() && len(rec.names) < maxFields {
		at := *in
		cells, err := p.lines.row(in, 0)
		switch {
		case err != nil:
			return record{}, err
		case cells == nil && rec.names == nil:
			return rec, nil
		case cells == nil:
		case len(cells) < 2:
			return record{}, errNotRow
		case rec.names != nil && cells[0] == rec.names[0]:
			*in = at
			return rec, nil
		default:
			rec.names, rec.values = append(rec.names, cells[0]), append(rec.values, strings.Join(cells[1:], p.lines.separator))
		}
	}
	return rec, nil
}
