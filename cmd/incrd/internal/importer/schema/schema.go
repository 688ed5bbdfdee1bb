// Package schema is what an SQL dump and a live database have in common: tables,
// their rows, and sequences. Both readers describe their source to a Sink, which alone
// decides what is a counter. So a database and its dump are judged alike.
package schema

import "fmt"

// A Sink is told of everything in a source that could bear on a counter.
type Sink interface {
	// Table returns how to read a table's rows, or nil if they hold no counter.
	// It is asked about every table before any sequence is passed.
	Table(*Table) *Reading
	// Wants reports whether the user has left a name in the import.
	Wants(Name) bool
	// Ceiling is the highest ID that counts among the rows which a sequence or an auto-increment fills. Any above it
	// are another site's.
	Ceiling(Name) int64
	// Sequence takes a sequence or an auto-increment.
	Sequence(Sequence) error
	// Doubt is told of what the reader cannot vouch for. The text continues a sentence about the name.
	Doubt(about Name, format string, args ...any)
}

// A Name is that of a table or a sequence.
type Name struct {
	// Database is PostgreSQL's, where a dump has several.
	Database string
	// Schema is PostgreSQL's schema or MySQL's database. It is empty for the default one.
	Schema string
	Name   string
}

// These name doubts about a whole source, for --ignore.
var (
	Replica     = Name{Name: "@replica"}
	Privileges  = Name{Name: "@privileges"}
	Definitions = Name{Name: "@schema"}
)

// Statement names a doubt about the statement at a line of a dump.
func Statement(line int) Name { return Name{Name: fmt.Sprint("@line", line)} }

// Key is the name as a counter has it.
func (n Name) Key() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Describe returns a phrase such as `the table "billing.orders"`.
func (n Name) Describe(kind string) string {
	if n.Database != "" {
		return fmt.Sprintf("the %s %q", kind, n.Key()+" of "+n.Database)
	}
	return fmt.Sprintf("the %s %q", kind, n.Key())
}

// A Table is final only once its whole source has been read: a dump may define a column further after its rows.
type Table struct {
	Name
	Columns []Column
	// RowsUnknown says why the rows that were read may not be the table's, or is empty.
	RowsUnknown string
}

// A Reading takes the rows of a table.
type Reading struct {
	// Columns has the places of those that Take looks at. The others may be left Null.
	Columns []int
	// Limit is how many rows Take needs, or 0 for all.
	Limit int
	// Take gets a value for each of the table's columns. The line is 0 outside a dump.
	Take func(line int, row []Value) error
}

// A Value is one cell of a row.
type Value struct {
	Kind Kind
	// Text is free of quotes and escapes. For Unreadable, it is a cause and a
	// remedy that continue a sentence about the cell.
	Text string
}

// A Kind tells how far a Value's text can be trusted.
type Kind int

// The kinds of values.
const (
	Null       Kind = iota
	Text            // characters or a number, which a change of encoding may have damaged
	Bytes           // exact
	Unreadable      // an expression, or a literal whose bytes are not certain
)
