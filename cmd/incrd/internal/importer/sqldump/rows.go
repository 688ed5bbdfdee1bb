package sqldump

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

const (
	// maxColumns is above the limit of any of these databases.
	maxColumns = 5000
	// maxValueTokens is enough for every form of literal.
	maxValueTokens = 12
)

var (
	errBadRow = errors.New("a row is not closed, or has thousands of columns; dump again")

	fieldEnds = setOf("\t\r\n")
)

// A load is one INSERT or COPY.
type load struct {
	table   *table
	columns []string // nil if the dump does not name them
	ids     []ids    // by column
}

// startLoad consumes a table's name and its list of columns, if there is one.
func (r *reader) startLoad(ts *tokens) *load {
	t := r.table(r.name(ts))
	if ts.accept("AS") {
		ts.pop()
	}
	if !ts.accept("(") {
		return r.newLoad(t, nil)
	}
	var columns []string
	for _, item := range ts.list() {
		if len(item) > 0 && !item[0].is("SELECT") {
			columns = append(columns, r.identifier(item[0]))
		}
	}
	return r.newLoad(t, columns)
}

func (r *reader) newLoad(t *table, columns []string) *load {
	t.loaded, r.hasData = true, true
	if columns == nil {
		columns = t.positional
	} else if !t.defined && !slices.Equal(columns, t.positional) {
		// Without a definition, each list of columns stands for one.
		t.Table, t.positional = &schema.Table{Name: t.Name}, columns
	}
	if !slices.Equal(columns, t.named) {
		for _, name := range columns {
			if t.place(name) < 0 {
				r.addColumn(t, schema.Column{Name: name}, false)
				t.opened = false
			}
		}
		t.named = columns
	}
	r.open(t)
	return &load{table: t, columns: columns, ids: make([]ids, len(columns))}
}

// wanted reports whether the sink needs the next row.
func (l *load) wanted() bool {
	reading := l.table.reading
	return reading != nil && (reading.Limit == 0 || l.table.taken < reading.Limit)
}

// add takes a row of some width. It has its values only if it is wanted.
func (l *load) add(line, width int, row []schema.Value) error {
	t := l.table
	switch t.rows++; {
	case t.Columns == nil:
		row = nil // The sink knows that it gets no values.
	case width != len(l.columns) && l.wanted():
		return fmt.Errorf("a row of %q has %d values for %d columns; dump again, with the columns' names in each INSERT", t.Name.Name, width, len(l.columns))
	case width != len(l.columns) && width != 0:
		t.changeAll(line)
	}
	if !l.wanted() {
		return nil
	}
	whole := slices.Repeat([]schema.Value{leftOut}, len(t.Columns))
	for i, v := range row {
		if place := t.place(l.columns[i]); place >= 0 {
			whole[place] = asType(v, t.Columns[place].Type)
		}
	}
	t.taken++
	return t.reading.Take(line, whole)
}

func asType(v schema.Value, columnType string) schema.Value {
	switch {
	case v.Kind != schema.Text:
	case strings.HasPrefix(columnType, "bytea"), columnType == "" && byteaHex.MatchString(v.Text): // Without a definition, the spelling has to tell.
		return asBytea(v)
	case strings.Contains(columnType, "binary") || strings.Contains(columnType, "blob"):
		v.Kind = schema.Bytes
	}
	return v
}

func (r *reader) endLoad(l *load) {
	for i, column := range l.columns {
		r.idsOf(l.table, column).add(l.ids[i])
	}
}

func (r *reader) insert() error {
	depth, previous := 0, ""
	head, _ := r.collect(func() bool {
		if r.isSymbol('(') {
			depth++
		} else if r.isSymbol(')') {
			depth--
		}
		found := depth == 0 && (r.isWord("VALUES") || r.isWord("VALUE") && !strings.EqualFold(previous, "SYSTEM") || r.isWord("SET"))
		previous = string(r.text)
		return found
	})
	head.skipAny("INSERT", "REPLACE", "IGNORE", "DELAYED", "LOW_PRIORITY", "HIGH_PRIORITY", "OR", "INTO")
	var err error
	switch {
	case !r.inStatement() || head.has("SELECT"):
		query, _ := head.after("SELECT")
		head = head[:len(head)-len(query)]
		r.startLoad(&head).table.changeAll(r.errorLine)
	case r.isWord("SET"):
		err = r.insertAssignments(r.table(r.name(&head)))
	default:
		err = r.insertRows(r.startLoad(&head), head.has("DEFAULT"))
	}
	for err == nil && r.inStatement() {
		r.next()
	}
	if r.kind == endOfInput {
		return errCut
	}
	return err
}

func (r *reader) insertRows(l *load, allDefaults bool) error {
	if allDefaults {
		return l.add(r.errorLine, 0, nil)
	}
	for more := true; more; more = r.isSymbol(',') {
		if r.next(); !r.isSymbol('(') {
			l.table.changeAll(r.errorLine)
			return nil
		}
		r.errorLine = r.line
		if err := r.row(l); err != nil {
			return err
		}
		r.next()
	}
	r.endLoad(l)
	if r.inStatement() && r.token().isAny("INSERT", "REPLACE", "CREATE", "ALTER", "SELECT", "(") {
		return errUnended
	}
	rest, _ := r.collect(never)
	if assignments, upserts := rest.after("UPDATE"); upserts {
		r.assign(l.table, assignments)
	}
	return nil
}

// insertAssignments reads MySQL's INSERT ... SET.
func (r *reader) insertAssignments(t *table) error {
	r.next()
	ts, _ := r.collect(never)
	if assignments, upserts := ts.after("ON", "DUPLICATE", "KEY", "UPDATE"); upserts {
		ts = ts[:len(ts)-len(assignments)-4]
		r.assign(t, assignments)
	}
	var columns []string
	items := ts.list()
	for i := range items {
		columns = append(columns, r.name(&items[i]).Name)
		items[i].accept("=")
	}
	l := r.newLoad(t, columns)
	row := make([]schema.Value, len(items))
	for i, item := range items {
		var c cell
		for _, t := range item {
			c.add(t.kind, []byte(t.text))
		}
		l.ids[i].note(c, r.errorLine, r.zeroIsAnID(), r.shareEnd)
		row[i] = literal(item)
	}
	r.endLoad(l)
	return l.add(r.errorLine, len(row), row)
}

func (r *reader) zeroIsAnID() bool { return r.keepsZero || r.dialect == standard }

// row reads from a row's ( to its ). It allocates only for a row that is wanted.
func (r *reader) row(l *load) error {
	var (
		row    []schema.Value
		value  tokens
		c      cell
		wanted = l.wanted()
	)
	for column, depth := 0, 0; column < maxColumns; {
		r.next()
		switch {
		case !r.inStatement():
			return errBadRow
		case r.isSymbol(')') && column == 0 && c.shape == empty:
			return l.add(r.errorLine, 0, nil)
		case depth == 0 && (r.isSymbol(',') || r.isSymbol(')')):
			if column < len(l.ids) {
				l.ids[column].note(c, r.errorLine, r.zeroIsAnID(), r.shareEnd)
			}
			if wanted {
				row, value = append(row, literal(value)), value[:0]
			}
			if column, c = column+1, (cell{}); r.isSymbol(')') {
				return l.add(r.errorLine, column, row)
			}
			continue
		case r.isSymbol('(') || r.isSymbol('['):
			depth++
		case r.isSymbol(')') || r.isSymbol(']'):
			depth--
		}
		c.add(r.kind, r.text)
		if wanted && len(value) <= maxValueTokens {
			value = append(value, r.token())
			value[0].long = value[0].long || len(value) > maxValueTokens
		}
	}
	return errBadRow
}

// copy reads the lines that follow a COPY, up to its closing \. line.
func (r *reader) copy(ts tokens) error {
	options, inline := ts.after("FROM", "stdin")
	if !ts.has("FROM") || ts.at(0).is("(") {
		return nil
	}
	r.learn(standard)
	l := r.startLoad(&ts)
	if !inline || len(options) > 0 {
		l.table.changeAll(r.errorLine)
		l = &load{table: newTable(l.table.Name)} // The lines have another form, and are only passed over.
	}
	if !inline {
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
			r.endLoad(l)
			return nil
		}
		if err := r.copyRow(l, line); err != nil {
			r.errorLine = line
			return err
		}
	}
}

// copyRow is row for one line of a COPY.
func (r *reader) copyRow(l *load, line int) error {
	var row []schema.Value
	for column, wanted := 0, l.wanted(); ; column++ {
		r.startToken()
		r.takeUntil(fieldEnds)
		if column == 0 && len(l.columns) > 1 && r.at(0) != '\t' && len(bytes.TrimSpace(r.text)) == 0 {
			return nil // An editor's blank line.
		}
		isNull := string(r.text) == `\N`
		if column < len(l.ids) {
			c := cell{shape: numeral}
			if !isNull { // COPY stores a NULL, and takes no ID for it.
				c = cell{}
				c.add(plainString, r.text)
			}
			l.ids[column].note(c, line, true, r.shareEnd)
		}
		switch {
		case !wanted || column > maxColumns:
		case isNull:
			row = append(row, schema.Value{Kind: schema.Null})
		default:
			row = append(row, literal(tokens{{postgresString, string(r.text), r.long}}))
		}
		if r.at(0) != '\t' {
			return l.add(line, column+1, row)
		}
		r.skip(1)
	}
}

func (r *reader) update(ts tokens) {
	ts.skipAny("ONLY", "IGNORE", "LOW_PRIORITY")
	t := r.table(r.name(&ts))
	if ts.accept("AS"); !ts.at(0).is("SET") {
		ts.pop() // An alias, unless there are more tables.
	}
	if !ts.accept("SET") || t.Name.Name == sqliteSequence {
		r.doubtStatement()
		return
	}
	r.assign(t, ts)
}

// assign notes the columns that a list of assignments changes.
func (r *reader) assign(t *table, ts tokens) {
	t.updatedAt = r.errorLine
	ts.accept("SET")
	for _, item := range ts.list() {
		for _, name := range item[:max(0, slices.IndexFunc(item, func(t token) bool { return t.is("=") }))] {
			r.idsOf(t, name.text).computedAt = r.errorLine
		}
	}
}
