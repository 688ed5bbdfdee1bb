package sqldump

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Table is one that the dump creates or fills.
type Table struct {
	Name
	Line int
	// AutoIncrement is the next value as the dump states it, or 0.
	AutoIncrement int64
	// HasOptions tells that the dump has not left out the table's options, as its ANSI mode does.
	HasOptions bool

	autoColumn string
	columns    []string          // nil without a CREATE TABLE
	types      map[string]string // by column, in lower case
	highest    map[string]int64  // of each column's integers; the dump may name autoColumn after the rows
	read       bool              // Rows has chosen it
}

// HighestRow returns the highest value in the auto-increment column, or 0. It
// reports whether the table has such a column.
func (t *Table) HighestRow() (int64, bool) {
	return t.highest[strings.ToLower(t.autoColumn)], t.autoColumn != "" || t.AutoIncrement != 0
}

func (r *reader) table(name Name) *Table {
	t := r.tables[name]
	if t == nil {
		t = &Table{Name: name, Line: r.errorLine, types: make(map[string]string), highest: make(map[string]int64)}
		r.tables[name], r.dump.Tables = t, append(r.dump.Tables, t)
		r.definitions++
	}
	return t
}

func (r *reader) create(ts tokens, whole bool) error {
	ts.skipAny("OR", "REPLACE", "UNLOGGED")
	kind := ts.pop()
	ts.accept("IF", "NOT", "EXISTS")
	switch {
	case kind.is("SEQUENCE"):
		return r.defineSequence(ts)
	case !kind.is("TABLE"):
		return nil
	case !whole:
		return errors.New("the table's definition is longer than 8 MiB; import from the database")
	}
	_, hasOptions := ts.after("ENGINE", "=")
	if hasOptions {
		r.learn(mysql)
	}
	t := r.table(r.name(&ts))
	t.HasOptions = hasOptions
	if !ts.accept("(") {
		return nil
	}
	t.columns = nil
	for _, item := range ts.list() {
		if r.isConstraint(item) {
			continue
		}
		column := r.identifier(item.pop())
		t.columns, t.types[column] = append(t.columns, column), strings.ToLower(item.at(0).text)
		r.definitions++
		if err := r.defineColumn(t, column, item); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(ts, func(t token) bool { return t.isAny("CREATE", "INSERT", "ALTER") }) {
		return errUnended
	}
	return t.readOptions(ts)
}

// isConstraint tells an index from a column, which PostgreSQL may name key without quotes.
func (r *reader) isConstraint(item tokens) bool {
	switch first := item.at(0); {
	case !first.isName() || first.isAny("PRIMARY", "UNIQUE", "CONSTRAINT", "FOREIGN", "CHECK", "LIKE"):
		return true
	case first.is("PERIOD"):
		return item.at(1).is("FOR")
	default:
		return r.dialect != standard && first.isAny("KEY", "INDEX", "FULLTEXT", "SPATIAL") &&
			(r.dialect == mysql || item.at(1).is("(") || item.at(2).is("(") && !number.MatchString(item.at(3).text))
	}
}

func (r *reader) defineColumn(t *Table, column string, definition tokens) error {
	if _, ok := definition.after("AUTO_INCREMENT"); ok {
		r.learn(mysql)
		t.autoColumn = column
	}
	options, identity := definition.after("AS", "IDENTITY")
	_, restarts := definition.after("RESTART")
	serial := r.dialect != mysql && definition.at(0).isAny("serial", "bigserial", "smallserial", "serial2", "serial4", "serial8")
	if !identity && !restarts && !serial {
		return nil
	}
	r.learn(standard)
	name := Name{t.Database, t.Schema, t.Name.Name + "_" + column + "_seq"}
	if given, ok := options.after("SEQUENCE", "NAME"); ok {
		name = r.name(&given)
	}
	s := r.sequence(name)
	s.Owner, s.column = t, column
	return s.readOptions(definition)
}

func (t *Table) readOptions(ts tokens) error {
	for {
		rest, ok := ts.after("AUTO_INCREMENT")
		if !ok {
			return nil
		}
		if ts = rest; !ts.accept("=") && !number.MatchString(ts.at(0).text) {
			continue // A column's attribute.
		}
		next, err := ts.integer()
		if err != nil {
			return fmt.Errorf("the AUTO_INCREMENT of %q does not fit in a signed 64-bit integer, which is all that a counter holds; dump without that table", t.Name.Name)
		}
		t.AutoIncrement = max(t.AutoIncrement, next)
	}
}

func (r *reader) alter(ts tokens) error {
	kind := ts.pop()
	ts.accept("IF", "EXISTS")
	ts.accept("ONLY")
	switch {
	case kind.is("SEQUENCE"):
		return r.defineSequence(ts)
	case !kind.is("TABLE"):
		return nil
	}
	t := r.table(r.name(&ts))
	if err := t.readOptions(ts); err != nil {
		return err
	}
	if t.AutoIncrement != 0 {
		r.learn(mysql)
	}
	for _, action := range ts.list() {
		verb := action.pop()
		action.accept("COLUMN")
		if verb.is("CHANGE") {
			action.pop() // The old name.
		} else if !verb.isAny("MODIFY", "ALTER") {
			continue
		}
		column := r.identifier(action.pop())
		if err := r.defineColumn(t, column, action); err != nil {
			return err
		}
	}
	return nil
}
