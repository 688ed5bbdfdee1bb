package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/incrd/incrd/internal/importer/sqldump"
)

// isCounterTable goes by the name, which is all that a dump without a schema or without rows gives.
func isCounterTable(table sqldump.Name) bool {
	known := []string{"leaf_alloc", "tiny_id_info", "tiny_id_token", "hibernate_sequence", "hibernate_sequences"}
	return slices.Contains(known, strings.ToLower(table.Name))
}

// dumpRows finds a dump's tables of counters by their columns.
type dumpRows struct {
	table  *table
	byName map[sqldump.Name]*dumpTable
	chosen []*dumpTable // in the order of the file
	named  bool         // a table has had the columns that the flags name
}

// A dumpTable is a table that has rows in the dump.
type dumpTable struct {
	name    sqldump.Name
	columns []string
	take    takeRow // nil if it holds no counters
	// knownColumns means those of Leaf, Tinyid or Hibernate.
	knownColumns bool

	// A table of key and value is as likely to hold settings. So its rows wait in
	// a plan of their own, until all have proved to be numbers.
	trial     *table
	trialErr  error
	isSetting bool

	// Hibernate's tables of one next_val stand for a sequence of their name.
	nextValue *int64
}

type takeRow = func(line int, row []sqldump.Value) error

func newDumpRows(t *table) dumpRows {
	return dumpRows{table: t, byName: make(map[sqldump.Name]*dumpTable)}
}

// isGeneratorTable reports whether a table is an ID generator's own, so that the IDs of
// its rows mean nothing. Any other that holds counters may be the application's.
func (d *dumpRows) isGeneratorTable(name sqldump.Name) bool {
	t := d.byName[name]
	return t != nil && t.take != nil && t.knownColumns || isCounterTable(name)
}

func (d *dumpRows) choose(dump *sqldump.Dump, name sqldump.Name, columns []string) (takeRow, error) {
	t := d.byName[name]
	switch {
	case isSystemTable(dump, name):
		return nil, nil
	case columns == nil && isCounterTable(name):
		return nil, fmt.Errorf("the dump does not name the columns of %q; dump its schema too, or use --complete-insert or --column-inserts", name.Name)
	case t == nil:
		t = &dumpTable{name: name}
		d.byName[name] = t
	case slices.Equal(columns, t.columns):
		return t.take, nil
	}
	wasChosen := t.take != nil
	t.columns = columns
	take, err := d.taker(dump, t)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", originOf("table", name), err)
	case take == nil && wasChosen && t.trial == nil:
		return nil, fmt.Errorf("these rows of %q lack a column that others have; import from the database, or from a dump of it", name.Name)
	case take != nil && !slices.Contains(d.chosen, t):
		d.chosen = append(d.chosen, t)
	}
	t.take = take
	return take, nil
}

func (d *dumpRows) taker(dump *sqldump.Dump, t *dumpTable) (takeRow, error) {
	has := func(name string) bool {
		return slices.ContainsFunc(t.columns, func(c string) bool { return columnName(c) == name })
	}
	h, err := d.table.names.parseHeader(t.columns)
	named := d.table.names != columnNames{} && (h != nil || err != nil)
	if d.named = d.named || named; !named {
		h, err = columnNames{}.parseHeader(t.columns)
	}
	t.knownColumns = has("maxid") || has("nextval") || has("token") && has("biztype") && strings.EqualFold(t.name.Name, "tiny_id_token")
	certain := named || t.knownColumns
	switch {
	case len(t.columns) == 1 && has("nextval"):
		return t.takeNextValue, nil
	case has("sequencenexthivalue") || has("nexthi"):
		d.table.plan.warnf("%s is Hibernate's hi/lo, whose IDs depend on the application's block size, and is not imported", originOf("table", t.name))
		return nil, nil
	case certain && h != nil:
		return t.rowsInto(d.table, h, dump), nil
	case certain && err != nil:
		return nil, err
	case h == nil && (isCounterTable(t.name) || has("nextval")):
		d.table.plan.warnf("%s may hold counters, but is not imported; name its columns with --key-column and --value-column", originOf("table", t.name))
		return nil, nil
	case h == nil:
		return nil, nil
	case h.has(tokenRole):
		// The tokens of an application's own table must not become passwords.
		d.table.plan.warnf("%s has the columns of tiny_id_token under another name, and is not imported; if they are Tinyid's, export it as CSV", originOf("table", t.name))
		return nil, nil
	}
	if t.trial == nil {
		t.trial = newTable(newPlan(0), columnNames{})
	}
	take := t.rowsInto(t.trial, h, dump)
	return func(line int, row []sqldump.Value) error {
		if _, err := parseNumber(row[h.columns[valueRole]-1].Text); err != nil {
			t.isSetting, t.trial.plan = true, newPlan(0)
		} else if !t.isSetting && t.trialErr == nil {
			if err := take(line, row); err != nil {
				t.trialErr = atLine(line, err)
			}
		}
		return nil
	}, nil
}

func (t *dumpTable) rowsInto(into *table, h *header, dump *sqldump.Dump) takeRow {
	origin := originOf("table", t.name)
	return func(line int, row []sqldump.Value) error {
		into.header, into.line, into.origin, into.legacyEncoding = h, line, origin, dump.Charset != ""
		cells := make([]string, len(row))
		for r, column := range h.columns {
			if column == 0 {
				continue
			}
			switch v := row[column-1]; {
			case v.Kind == sqldump.Unreadable:
				return fmt.Errorf("the %s %s", t.columns[column-1], v.Text)
			case v.Kind == sqldump.Null && role(r) != ttlRole && role(r) != keyHexRole:
				return fmt.Errorf("the %s is NULL; fill it in, or delete the row", t.columns[column-1])
			default:
				cells[column-1] = v.Text
			}
		}
		keys, err := into.dumpedKey(row, cells)
		switch {
		case err != nil:
			return err
		case h.has(tokenRole):
			return into.addGrant(keys, cells)
		}
		return into.addCounter(keys, cells)
	}
}

// dumpedKey takes a key as it is, since SQL can spell any.
func (t *table) dumpedKey(row []sqldump.Value, cells []string) ([]string, error) {
	if !t.header.has(keyRole) || t.header.cell(cells, keyHexRole) != "" {
		return t.rowKeys(cells)
	}
	key := row[t.header.columns[keyRole]-1]
	if key.Kind == sqldump.Bytes {
		return []string{key.Text}, checkLength("key", key.Text)
	}
	if key.Text != strings.TrimSpace(key.Text) {
		t.warn("spaces around keys are kept, although the database may ignore those at the end")
	}
	return []string{key.Text}, t.checkText("key", key.Text)
}

// checkText judges a name's encoding by itself, since the binary columns of a dump are no text.
func (t *table) checkText(what, name string) error {
	n := t.nameReader
	n.legacyEncoding = n.legacyEncoding || !utf8.ValidString(name)
	return n.checkEncoding(what, name)
}

func (t *dumpTable) takeNextValue(_ int, row []sqldump.Value) error {
	value, err := parseNumber(row[0].Text)
	if err != nil {
		return fmt.Errorf("the next_val of %q %w", t.name.Name, err)
	}
	if t.nextValue == nil || value > *t.nextValue {
		t.nextValue = &value
	}
	return nil
}

// finishRows adds the counters that had to wait for the end of the dump.
func (d *dumpRows) finishRows(keyOf func(sqldump.Name) (string, error)) error {
	if d.table.names != (columnNames{}) && !d.named {
		return errors.New("no table with rows in the dump has the columns that --key-column and --value-column name; check both")
	}
	p := d.table.plan
	for _, t := range d.chosen {
		origin := originOf("table", t.name)
		switch {
		case t.nextValue != nil:
			key, err := keyOf(t.name)
			if err := cmp.Or(err, p.addCounter(counter{key: key, value: *t.nextValue, origin: origin})); err != nil {
				return err
			}
		case t.trial == nil:
		case t.isSetting:
			p.warnf("%s has keys and values, but is not imported, since not all of them are whole numbers", origin)
		case t.trialErr != nil:
			return t.trialErr
		default:
			p.warnf("%s is taken for counters, since it has keys and its values are all whole numbers", origin)
			for _, warning := range t.trial.plan.warnings {
				p.warnf("%s", warning)
			}
			for _, c := range t.trial.plan.counters {
				if err := p.addCounter(c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
