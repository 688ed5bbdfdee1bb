package sqldump

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// A table is one that the dump creates or fills.
type table struct {
	*schema.Table
	line int

	// defined means that there was a CREATE TABLE, and hasOptions that the dump has not left out MySQL's.
	defined, hasOptions bool
	// positional has the columns of an INSERT that names none.
	positional []string
	// named has the columns of the latest INSERT or COPY, all of which are in Columns.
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
	// changedAt is the line of a statement that adds rows which cannot be read, and updatedAt of one that changes a
	// column. Each is 0 for none.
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
