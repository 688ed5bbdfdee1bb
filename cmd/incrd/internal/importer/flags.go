package importer

import (
	"cmp"
	"errors"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// columnFlags are --key-column and --value-column. Each may be given once as a column, which counts
// for every table, and any number of times as table.column, which counts for that table of SQL.
type columnFlags struct{ keys, values []string }

func (o *Options) columnFlags() columnFlags { return columnFlags{o.KeyColumns, o.ValueColumns} }

func (f columnFlags) given() bool { return f.forHeader(true) != columnNames{} }

func (f columnFlags) validate() error {
	if len(columnsAfter("", f.keys)) > 1 || len(columnsAfter("", f.values)) > 1 {
		return errors.New("several --key-column or --value-column flags must each name their table, as in --value-column counters.last_id")
	}
	return nil
}

// columnsAfter returns the rest of the flags that have a prefix and then no dot.
func columnsAfter(prefix string, flags []string) (columns []string) {
	for _, flag := range flags {
		if column, ok := strings.CutPrefix(flag, prefix); ok && !strings.Contains(column, ".") {
			columns = append(columns, column)
		}
	}
	return columns
}

func (f columnFlags) after(prefix string) columnNames {
	return columnNames{cmp.Or(columnsAfter(prefix, f.keys)...), cmp.Or(columnsAfter(prefix, f.values)...)}
}

// forTable returns the columns for a table of SQL, and whether the flags name that table. The name is tried with and
// without its schema, since a dump's only database is dropped from names only at the dump's end.
func (f columnFlags) forTable(name schema.Name) (columnNames, bool) {
	for _, table := range []string{name.Key(), name.Name} {
		if names := f.after(table + "."); names != (columnNames{}) {
			return names, true
		}
	}
	return f.after(""), false
}

// forHeader is for a file of one table, or a query. If that is the only source, a dot is part of a column's name.
func (f columnFlags) forHeader(alone bool) columnNames {
	if alone {
		return columnNames{cmp.Or(f.keys...), cmp.Or(f.values...)}
	}
	return f.after("")
}
