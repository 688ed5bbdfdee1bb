package database

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// maxListed bounds the tables or sequences that are held in memory.
const maxListed = 1_000_000

func checkListed(n int) error {
	if n > maxListed {
		return fmt.Errorf("it has more than %d tables or sequences; choose the counters with --query", maxListed)
	}
	return nil
}

// A name is that of a table or a sequence.
type name struct{ schema, name string }

func (n name) String() string { return n.schema + "." + n.name }

func (n name) in(s session) string { return s.quote(n.schema) + "." + s.quote(n.name) }

// key leaves out the schema if it is the default.
func (n name) key(defaultSchema string) string {
	if n.schema == defaultSchema {
		return n.name
	}
	return n.String()
}

// A table has what tells whether it holds counters.
type table struct {
	name
	key   string
	width int
	// columns has only the tellingColumns, by their names in lower case.
	columns map[string]string
}

var tellingColumns = []string{
	"biz_tag", "biz_type", "max_id", "delta", "remainder", "token",
	"sequence_name", "next_val", "next_hi", "sequence_next_hi_value",
}

// A tableList gathers tables from their columns, which come table by table.
type tableList []table

func (list *tableList) add(n name, key, column string) error {
	if last := len(*list) - 1; last < 0 || (*list)[last].name != n {
		if last >= 0 && (*list)[last].columns == nil {
			*list = (*list)[:last]
		}
		*list = append(*list, table{name: n, key: key})
	}
	t := &(*list)[len(*list)-1]
	t.width++
	if lower := strings.ToLower(column); slices.Contains(tellingColumns, lower) {
		if t.columns == nil {
			t.columns = make(map[string]string)
		}
		t.columns[lower] = column
	}
	return checkListed(len(*list))
}

// selection returns the columns that hold a table's counters or tokens, or none.
func (t *table) selection() []string {
	layouts := [][]string{
		{"biz_type", "max_id", "delta", "remainder"},
		{"biz_type", "max_id"},
		{"biz_tag", "max_id"},
		{"sequence_name", "next_val"},
	}
	// Tokens become passwords, so the columns alone are not enough.
	if strings.EqualFold(t.name.name, "tiny_id_token") {
		layouts = append(layouts, []string{"biz_type", "token"})
	}
	// Where a database has no sequences, Hibernate makes a table for each.
	if t.width == 1 {
		layouts = append(layouts, []string{"next_val"})
	}
	for _, layout := range layouts {
		if !slices.ContainsFunc(layout, func(column string) bool { return t.columns[column] == "" }) {
			return layout
		}
	}
	return nil
}

// doubt says why a table that may hold counters has no selection, or is empty.
func (t *table) doubt() string {
	switch {
	case t.columns["next_hi"] != "" || t.columns["sequence_next_hi_value"] != "":
		return "it counts Hibernate's hi/lo blocks, whose size only the application knows; import the highest IDs with --query"
	case t.columns["next_val"] != "":
		return "it may be Hibernate's table, but has no column sequence_name; import it with --query"
	}
	return ""
}

// readTables reads the tables of Leaf, Tinyid and Hibernate, and returns their names.
func readTables(ctx context.Context, s session, sink Sink) (map[name]bool, error) {
	tables, err := s.tables(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the tables: %w", err)
	}
	read := make(map[name]bool)
	for _, t := range tables {
		if selection := t.selection(); selection != nil {
			read[t.name] = true
			err = t.read(ctx, s, selection, sink)
		} else if doubt := t.doubt(); doubt != "" && sink.Wants(t.key) {
			err = sink.Skip(t.key, doubt)
		}
		if err != nil {
			return nil, fmt.Errorf("the table %q: %w", t.name, err)
		}
	}
	return read, nil
}

func (t *table) read(ctx context.Context, s session, selection []string, sink Sink) error {
	var quoted []string
	for _, column := range selection {
		quoted = append(quoted, s.quote(t.columns[column]))
	}
	rows := rowReader{sink: sink, origin: fmt.Sprintf("the table %q", t.name)}
	if t.width > 1 {
		return s.query(ctx, "SELECT "+strings.Join(quoted, ", ")+" FROM "+t.in(s), rows.read)
	}
	if !sink.Wants(t.key) {
		return nil
	}
	return s.query(ctx, "SELECT '', "+quoted[0]+" FROM "+t.in(s), func(r row) error {
		r.cells[0].String = t.key
		return rows.read(r)
	})
}
