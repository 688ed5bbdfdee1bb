package sqldump

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/incrd/incrd/internal/importer/schema"
)

// A table is one that the dump creates or fills.
type table struct {
	*schema.Table
	line int

	// defined means that there was a CREATE TABLE, and hasOptions that the dump has not left out MySQL's.
	defined, hasOptions bool
	// positional has the columns of an INSERT that names none.
	positional []string
	// named has those of the latest INSERT or COPY, which are all known.
	named []string
	// children are its partitions and heirs, whose rows are its own too.
	children []*table

	autoColumn string
	// autoIncrement is the next value as the dump states it, or 0.
	autoIncrement int64
	// rowID is the column that is an auto-increment if the dump is SQLite's.
	rowID string

	// opened means that the sink has been asked for the reading, which has taken some rows.
	opened  bool
	reading *schema.Reading
	taken   int

	// loaded means that the dump has its data, even if that is no row.
	loaded bool
	rows   int64
	ids    map[string]*ids // by column, in lower case
	// These are lines of statements that add rows which cannot be seen, or change some column, or are 0.
	changedAt, updatedAt int
}

func newTable(name schema.Name) *table {
	return &table{Table: &schema.Table{Name: name}, ids: make(map[string]*ids)}
}

func (r *reader) table(name schema.Name) *table {
	t := r.tables[name]
	if t == nil {
		t = newTable(name)
		t.line, r.tables[name], r.tableList = r.errorLine, t, append(r.tableList, t)
		r.definitions++
		if name.Name == sqliteSequence {
			r.defineSQLiteSequence(t)
		}
	}
	return t
}

// open asks the sink for a table's reading, once its columns are known.
func (r *reader) open(t *table) {
	if !t.opened && !r.isSystem(t.Name) {
		t.opened, t.reading, t.taken = true, r.sink.Table(t.Table), 0
	}
}

func (r *reader) isSystem(name schema.Name) bool {
	return r.dialect == mysql && slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, name.Schema) ||
		r.sqlite && strings.HasPrefix(name.Name, "sqlite_")
}

func (t *table) changeAll(line int) { t.changedAt = cmp.Or(t.changedAt, line) }

// place is a column's index, or -1.
func (t *table) place(column string) int {
	if i := slices.IndexFunc(t.Columns, func(c schema.Column) bool { return c.Name == column }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, column) })
}

func (r *reader) idsOf(t *table, column string) *ids {
	column = strings.ToLower(column)
	if t.ids[column] == nil {
		t.ids[column] = new(ids)
		r.definitions++
	}
	return t.ids[column]
}

func (r *reader) create(ts tokens, whole bool) error {
	ts.skipAny("OR", "REPLACE", "UNLOGGED")
	kind := ts.pop()
	ts.accept("IF", "NOT", "EXISTS")
	switch {
	case kind.is("SEQUENCE"):
		return r.defineSequence(ts)
	case kind.is("SCHEMA") && ts.has("CREATE"):
		r.doubtStatement()
		return nil
	case !kind.is("TABLE"):
		return nil
	case !whole:
		return errors.New("the table's definition is longer than 8 MiB; import from the database")
	}
	hasOptions := ts.has("ENGINE", "=") || ts.has(")", "ENGINE")
	if hasOptions {
		r.learn(mysql)
	} else if ts.has("AUTOINCREMENT") {
		r.learnSQLite()
	}
	t := r.table(r.name(&ts))
	if r.isSystem(t.Name) {
		return nil
	}
	t.defined, t.hasOptions, t.opened, t.Columns, t.positional, t.named = true, hasOptions, false, nil, nil, nil
	var items []tokens
	if ts.accept("(") {
		items = ts.list()
	}
	if slices.ContainsFunc(ts, func(t token) bool { return t.isAny("CREATE", "INSERT", "ALTER") }) {
		return errUnended
	}
	r.inheritColumns(t, ts)
	for _, item := range items {
		if err := r.defineItem(t, item); err != nil {
			return err
		}
	}
	switch {
	case ts.at(0).isAny("LIKE", "OF"), len(items) > 0 && items[0].at(0).is("LIKE"):
		t.defined = false // Its columns are another's.
	case ts.has("SELECT"):
		t.loaded = true
		t.changeAll(r.errorLine)
	case ts.has("WITHOUT", "ROWID"):
		t.rowID = ""
	case ts.has("SEQUENCE", "=", "1"):
		r.defineSequenceTable(t)
	}
	return t.readOptions(ts)
}

// inheritColumns reads PostgreSQL's PARTITION OF and INHERITS.
func (r *reader) inheritColumns(t *table, options tokens) {
	var parents []tokens
	if rest, ok := options.after("INHERITS", "("); ok {
		parents = rest.list()
	} else if options.accept("PARTITION", "OF") {
		parents = []tokens{options}
	}
	for _, name := range parents {
		parent := r.table(r.name(&name))
		parent.children, t.defined = append(parent.children, t), t.defined && parent.defined
		for _, c := range parent.Columns {
			r.addColumn(t, c, true)
		}
	}
}

func (r *reader) addColumn(t *table, c schema.Column, positional bool) {
	if slices.ContainsFunc(t.Columns, func(have schema.Column) bool { return have.Name == c.Name }) || len(t.Columns) >= maxColumns {
		return
	}
	if t.Columns = append(t.Columns, c); positional {
		t.positional = append(t.positional, c.Name)
	}
	r.definitions++
}

// defineItem reads a column or a constraint.
func (r *reader) defineItem(t *table, item tokens) error {
	if r.isConstraint(item) {
		if key, ok := item.after("PRIMARY", "KEY", "("); ok && !key.has(",") {
			t.notePrimaryKey(key.at(0).text)
		}
		return nil
	}
	column := r.identifier(item.pop())
	unlisted := item.has("INVISIBLE") || r.sqlite && item.has("AS", "(")
	r.addColumn(t, schema.Column{Name: column, Type: typeOf(item)}, !unlisted)
	if item.has("PRIMARY", "KEY") {
		t.notePrimaryKey(column)
	}
	return r.defineColumn(t, column, item)
}

func (t *table) notePrimaryKey(column string) {
	if i := t.place(column); i >= 0 && t.Columns[i].Type == "integer" {
		t.rowID = column
	}
}

// typeOf writes the type at the start of a column's definition as a server's catalog does.
func typeOf(definition tokens) string {
	text := definition.pop().text
	if definition.at(0).is("(") {
		for t := definition.pop(); len(definition) > 0 && !t.is(")"); t = definition.pop() {
			text += t.text
		}
		text += ")"
	}
	if definition.at(0).isAny("unsigned", "zerofill") {
		text += " unsigned"
	} else if definition.at(0).is("[") {
		return "array"
	}
	return strings.ToLower(text)
}

// isConstraint tells an index from a column, which PostgreSQL may name key without quotes.
func (r *reader) isConstraint(item tokens) bool {
	switch first := item.at(0); {
	case r.sqlite && first.kind == plainString:
		return false
	case !first.isName() || first.isAny("PRIMARY", "UNIQUE", "CONSTRAINT", "FOREIGN", "CHECK", "LIKE"):
		return true
	case first.is("PERIOD"):
		return item.at(1).is("FOR")
	case first.is("EXCLUDE"):
		return item.at(1).isAny("USING", "(")
	default:
		return r.dialect != standard && first.isAny("KEY", "INDEX", "FULLTEXT", "SPATIAL", "VECTOR") &&
			(r.dialect == mysql || item.at(1).is("(") || item.at(2).is("(") && !number.MatchString(item.at(3).text))
	}
}

// defineColumn finds what fills a column, in its definition or in a change to that.
func (r *reader) defineColumn(t *table, column string, definition tokens) error {
	serial := definition.at(0).isAny("serial", "bigserial", "smallserial", "serial2", "serial4", "serial8")
	if definition.has("AUTO_INCREMENT") || definition.has("SERIAL", "DEFAULT", "VALUE") || serial && cmp.Or(r.dialect, r.likely) == mysql {
		r.learn(mysql)
		t.autoColumn = column
		if i := t.place(column); i >= 0 && serial {
			t.Columns[i].Type = "bigint unsigned"
		}
		return nil
	}
	if value, ok := definition.after("DEFAULT"); ok {
		r.readDefault(t, column, value)
	}
	options, identity := definition.after("AS", "IDENTITY")
	if !identity && !serial && !definition.has("RESTART") {
		return nil
	}
	r.learn(standard)
	name := schema.Name{Database: t.Database, Schema: t.Schema, Name: t.Name.Name + "_" + column + "_seq"}
	if given, ok := options.after("SEQUENCE", "NAME"); ok {
		name = r.name(&given)
	}
	r.defaults = append(r.defaults, columnDefault{t, column, name})
	return r.sequence(name).readOptions(definition)
}

func (t *table) readOptions(ts tokens) error {
	for {
		rest, ok := ts.after("AUTO_INCREMENT")
		if !ok {
			return nil
		}
		if ts = rest; !ts.accept("=") && !number.MatchString(ts.at(0).text) {
			continue // A column's attribute.
		}
		next, ok := wholePart([]byte(ts.pop().text))
		if !ok {
			return fmt.Errorf("the AUTO_INCREMENT of %q is not a plain number; import from the database", t.Name.Name)
		}
		t.autoIncrement = max(t.autoIncrement, next)
	}
}

func (r *reader) alter(ts tokens) error {
	kind := ts.pop()
	ts.accept("IF", "EXISTS")
	ts.accept("ONLY")
	switch {
	case kind.isAny("SEQUENCE", "TABLE") && (ts.has("RENAME") && !ts.has("RENAME", "CONSTRAINT") || ts.has("SET", "SCHEMA")):
		r.doubtStatement()
		return nil
	case kind.is("SEQUENCE"):
		return r.defineSequence(ts)
	case !kind.is("TABLE"):
		return nil
	}
	t := r.table(r.name(&ts))
	if err := t.readOptions(ts); err != nil {
		return err
	}
	if t.autoIncrement != 0 {
		r.learn(mysql)
	}
	for _, action := range ts.list() {
		if err := r.alterTable(t, action); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) alterTable(t *table, action tokens) error {
	verb := action.pop()
	ofColumn := action.accept("COLUMN")
	switch {
	case verb.is("ATTACH") && action.accept("PARTITION"):
		t.children = append(t.children, r.table(r.name(&action)))
	case verb.is("INHERIT"):
		parent := r.table(r.name(&action))
		parent.children = append(parent.children, t)
	case verb.is("DISABLE") && action.accept("KEYS"): // mysqldump writes it even for a table without rows.
		t.loaded, r.hasData = true, true
	case verb.is("ADD") && !action.at(0).is("PARTITION"):
		action.accept("IF", "NOT", "EXISTS")
		if action.has("FIRST") || action.has("AFTER") {
			defer t.forgetPositions()
		}
		return r.defineItem(t, action)
	case verb.is("DROP") && (ofColumn || len(action) == 1):
		t.forgetPositions()
	case verb.is("CHANGE") && !strings.EqualFold(action.at(0).text, action.at(1).text):
		r.doubtStatement()
	case verb.isAny("CHANGE", "MODIFY", "ALTER"):
		if verb.is("CHANGE") {
			action.pop()
		}
		column := r.identifier(action.pop())
		if i := t.place(column); i >= 0 && (!verb.is("ALTER") || action.accept("TYPE") || action.accept("SET", "DATA", "TYPE")) {
			t.Columns[i].Type = typeOf(action)
		}
		return r.defineColumn(t, column, action)
	}
	return nil
}

// forgetPositions follows a change in the order of the columns. A row that does not name them can then not be read.
func (t *table) forgetPositions() { t.positional = nil }

// sqliteSequence is the table in which SQLite keeps the last ID of each AUTOINCREMENT.
const sqliteSequence = "sqlite_sequence"

func (r *reader) defineSQLiteSequence(t *table) {
	r.learnSQLite()
	t.defined, t.opened = true, true
	r.addColumn(t, schema.Column{Name: "name"}, true)
	r.addColumn(t, schema.Column{Name: "seq"}, true)
	t.reading = &schema.Reading{Take: func(_ int, row []schema.Value) error {
		last, ok := wholePart([]byte(row[1].Text))
		if !ok || row[0].Kind != schema.Text {
			return errors.New("a row of sqlite_sequence has no plain name and number; dump again")
		}
		counted := r.table(schema.Name{Name: row[0].Text})
		counted.autoIncrement = max(counted.autoIncrement, min(last, math.MaxInt64-1)+1)
		return nil
	}}
}
