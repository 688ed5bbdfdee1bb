package sqldump

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

const (
	// maxColumns is above the limit of any of these databases.
	maxColumns = 5000
	// maxValueTokens is enough for every form of literal.
	maxValueTokens = 12
)

var (
	errNotRows = errors.New("this statement fills a table of counters, but not from a plain list of rows; import from the database, or from a dump of it")
	errBadRow  = errors.New("a row is not closed, or has thousands of columns; dump again")

	fieldEnds = setOf("\t\r\n")
)

// A load is one INSERT or COPY.
type load struct {
	table   *Table
	columns []string
	highest []int64                           // by column
	take    func(line int, row []Value) error // nil if the rows are not wanted
}

// startLoad consumes a table's name and its list of columns, if there is one.
func (r *reader) startLoad(ts *tokens) (load, error) {
	l := load{table: r.table(r.name(ts))}
	l.columns = l.table.columns
	if ts.accept("(") {
		l.columns = nil
		for _, item := range ts.list() {
			l.columns = append(l.columns, r.identifier(item.at(0)))
		}
	}
	l.highest = make([]int64, len(l.columns))
	r.dump.MySQL = r.dialect == mysql
	var err error
	l.take, err = r.rows(&r.dump, l.table.Name, l.columns)
	l.table.read = l.table.read || l.take != nil
	return l, err
}

func (l *load) add(line int, row []Value) error {
	if len(row) != len(l.columns) {
		return fmt.Errorf("a row of %q has %d values for %d columns; dump again, with the columns' names in each INSERT", l.table.Name.Name, len(row), len(l.columns))
	}
	for i, v := range row {
		switch columnType := l.table.types[l.columns[i]]; {
		case v.Kind != Text:
		case columnType == "bytea", columnType == "" && byteaHex.MatchString(v.Text): // Without a definition, the spelling has to tell.
			row[i] = v.asBytea()
		case strings.HasSuffix(columnType, "binary") || strings.HasSuffix(columnType, "blob"):
			row[i].Kind = Bytes
		}
	}
	return l.take(line, row)
}

func (r *reader) insert() error {
	depth, previous := 0, ""
	head, _ := r.collect(func() bool {
		if r.isSymbol('(') {
			depth++
		} else if r.isSymbol(')') {
			depth--
		}
		found := depth == 0 && (r.isWord("VALUES") || r.isWord("VALUE") && !strings.EqualFold(previous, "SYSTEM"))
		previous = string(r.text)
		return found
	})
	head.skipAny("INSERT", "REPLACE", "IGNORE", "DELAYED", "LOW_PRIORITY", "HIGH_PRIORITY", "OR", "INTO")
	l, err := r.startLoad(&head)
	switch {
	case err != nil:
	case r.inStatement():
		err = r.insertRows(&l)
	case l.take != nil:
		err = errNotRows
	}
	for err == nil && r.inStatement() {
		r.next()
	}
	if r.kind == endOfInput {
		return errCut
	}
	return err
}

func (r *reader) insertRows(l *load) error {
	for more := true; more; more = r.isSymbol(',') {
		if r.next(); !r.isSymbol('(') {
			if l.take != nil {
				return errNotRows
			}
			return nil
		}
		r.errorLine = r.line
		row, err := r.row(l.take != nil, l.highest)
		if err == nil && l.take != nil {
			err = l.add(r.errorLine, row)
		}
		if err != nil {
			return err
		}
		r.next()
	}
	r.endLoad(l)
	if r.inStatement() && r.token().isAny("INSERT", "REPLACE", "CREATE", "ALTER", "SELECT", "(") {
		return errUnended
	}
	return nil
}

func (r *reader) endLoad(l *load) {
	for i, n := range l.highest {
		if n == 0 {
			continue
		}
		column := strings.ToLower(l.columns[i])
		if l.table.highest[column] == 0 {
			r.definitions++
		}
		l.table.highest[column] = max(l.table.highest[column], n)
	}
}

// row reads from a row's ( to its ), and notes each column's highest integer. It
// allocates only for a row that is wanted.
func (r *reader) row(wanted bool, highest []int64) ([]Value, error) {
	var (
		row   []Value
		value tokens
	)
	for column, depth, first := 0, 0, true; column < maxColumns; {
		r.next()
		switch {
		case !r.inStatement():
			return nil, errBadRow
		case depth == 0 && (r.isSymbol(',') || r.isSymbol(')')):
			if wanted {
				row, value = append(row, literal(value)), value[:0]
			}
			if r.isSymbol(')') {
				return row, nil
			}
			column, first = column+1, true
			continue
		case r.isSymbol('(') || r.isSymbol('['):
			depth++
		case r.isSymbol(')') || r.isSymbol(']'):
			depth--
		case first && column < len(highest):
			highest[column] = max(highest[column], digitsValue(r.text))
		}
		first = false
		if wanted && len(value) <= maxValueTokens {
			value = append(value, r.token())
			value[0].long = value[0].long || len(value) > maxValueTokens
		}
	}
	return nil, errBadRow
}

// digitsValue is 0 for anything but digits, and stops at the largest integer.
func digitsValue(text []byte) int64 {
	var n int64
	for _, c := range text {
		switch digit := int64(c - '0'); {
		case digit > 9:
			return 0
		case n > (math.MaxInt64-digit)/10:
			n = math.MaxInt64
		default:
			n = n*10 + digit
		}
	}
	return n
}

// copy reads the lines that follow a COPY, up to its closing \. line.
func (r *reader) copy(ts tokens) error {
	options, inline := ts.after("FROM", "stdin")
	r.learn(standard)
	l, err := r.startLoad(&ts)
	switch {
	case err != nil:
		return err
	case l.take != nil && (!inline || len(options) > 0):
		return errNotRows
	case !inline:
		return nil
	}
	for r.restOfLine(); ; {
		for lineEnds[r.at(0)] {
			r.skip(1)
		}
		line := r.line
		switch {
		case r.ended():
			return errors.New(`the dump ends before the \. that closes this COPY, so it is cut short; dump again`)
		case r.startsWith(`\.`):
			r.restOfLine()
			r.endLoad(&l)
			return nil
		}
		if row := r.copyRow(l.take != nil, l.highest); row != nil {
			if err := l.add(line, row); err != nil {
				r.errorLine = line
				return err
			}
		}
	}
}

// copyRow is row for one line of a COPY.
func (r *reader) copyRow(wanted bool, highest []int64) []Value {
	var row []Value
	for column := 0; ; column++ {
		r.startToken()
		r.takeUntil(fieldEnds)
		if column < len(highest) {
			highest[column] = max(highest[column], digitsValue(r.text))
		}
		switch {
		case !wanted || column > maxColumns:
		case string(r.text) == `\N`:
			row = append(row, Value{Kind: Null})
		default:
			row = append(row, literal(tokens{{postgresString, string(r.text), r.long}}))
		}
		if r.at(0) != '\t' {
			return row
		}
		r.skip(1)
	}
}
