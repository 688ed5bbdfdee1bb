package sqldump

import "strings"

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
