package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// maxListed bounds the columns or sequences that are kept in memory.
const maxListed = 5_000_000

func checkListed(n int) error {
	if n > maxListed {
		return fmt.Errorf("it has more than %d columns or sequences; choose the counters with --query", maxListed)
	}
	return nil
}

// A name is that of a table or a sequence on the server.
type name struct{ schema, name string }

func (n name) in(s session) string { return s.quote(n.schema) + "." + s.quote(n.name) }

// forSink leaves out the schema if it is the default.
func (n name) forSink(defaultSchema string) schema.Name {
	if n.schema == defaultSchema {
		return schema.Name{Name: n.name}
	}
	return schema.Name{Schema: n.schema, Name: n.name}
}

type table struct {
	schema.Table
	at name
}

// A catalog has tables in the order in which they were added.
type catalog struct {
	defaultSchema string
	list          []*table
	byName        map[name]*table
	columns       int
}

func newCatalog(defaultSchema string) *catalog {
	return &catalog{defaultSchema: defaultSchema, byName: make(map[name]*table)}
}

func (c *catalog) addColumn(at name, column schema.Column) error {
	t := c.byName[at]
	if t == nil {
		t = &table{Table: schema.Table{Name: at.forSink(c.defaultSchema)}, at: at}
		c.byName[at], c.list = t, append(c.list, t)
	}
	t.Columns = append(t.Columns, column)
	c.columns++
	return checkListed(c.columns)
}

func (t *table) read(ctx context.Context, s session, reading *schema.Reading) error {
	if reading == nil {
		return nil
	}
	selection := []string{"1"}
	for _, place := range reading.Columns {
		selection = append(selection, s.quote(t.Columns[place].Name))
	}
	statement := "SELECT " + strings.Join(selection, ", ") + " FROM " + t.at.in(s)
	if reading.Limit > 0 {
		statement += fmt.Sprint(" LIMIT ", reading.Limit)
	}
	return s.query(ctx, statement, func(r row) error {
		values := make([]schema.Value, len(t.Columns))
		for i, place := range reading.Columns {
			values[place] = r.value(1 + i)
		}
		return reading.Take(0, values)
	})
}

// highest finds the highest value of a column among the rows that meet a condition, or 0.
func highest(ctx context.Context, s session, at name, column, condition string) (n int64, err error) {
	statement := fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE %[1]s > 0 %[3]s ORDER BY 1 DESC LIMIT 1", s.quote(column), at.in(s), condition)
	err = s.query(ctx, statement, func(r row) (err error) {
		n, err = r.integer(0)
		return err
	})
	return n, err
}

// A filledColumn takes its values from a sequence or an auto-increment.
type filledColumn struct {
	table  *table
	column schema.Column
}

// fill gives a sequence the highest rows of its columns, up to a ceiling. Callers read the sequence's position
// afterwards, so that the position is never older than the rows.
func fill(ctx context.Context, s session, q *schema.Sequence, ceiling int64, columns ...filledColumn) error {
	for _, f := range columns {
		highestRow, err := highest(ctx, s, f.table.at, f.column.Name, "")
		if highestRow > ceiling {
			q.RowsAbove = true
			highestRow, err = highest(ctx, s, f.table.at, f.column.Name, fmt.Sprintf("AND %s <= %d", s.quote(f.column.Name), ceiling))
		}
		if q.Fill(&f.table.Table, f.column, highestRow); err != nil {
			q.RowsUnread = true
			return err
		}
	}
	return nil
}

// pass gives a sequence to the sink, after reading its position unless the user has left the sequence out.
func pass(sink schema.Sink, q *schema.Sequence, read func(ceiling int64) error) error {
	if sink.Wants(q.Name) {
		if err := read(sink.Ceiling(q.Name)); err != nil {
			return unread(q.Origin(), err)
		}
	}
	return sink.Sequence(*q)
}
