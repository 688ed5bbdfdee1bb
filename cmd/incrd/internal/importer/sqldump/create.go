package sqldump

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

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
