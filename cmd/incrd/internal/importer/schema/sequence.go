package schema

import "math"

// A Sequence is one of PostgreSQL or MariaDB, or a table's auto-increment.
type Sequence struct {
	Name
	// AutoIncrement means that it is the table's own, so that a row with a higher ID lifts it.
	AutoIncrement bool
	// Fills has the tables that take its values.
	Fills []*Table

	// Position is the next value, or if Used the latest that a session has taken or cached.
	Position int64
	Used     bool
	// Increment is 0 where MariaDB's follows auto_increment_increment.
	Increment int64
	Cached    bool
	// Cycles means that it starts again after Highest, and Wrapped that it is known to have.
	Cycles, Wrapped bool
	Highest         int64

	// HighestRow is the highest ID in the columns that it fills, up to the sink's Ceiling, or 0. Max is the lowest Max of
	// those columns.
	HighestRow, Max int64
	// RowsAbove means that there are IDs above the Ceiling, and RowsUnread that some column's IDs are not known.
	RowsAbove, RowsUnread bool
	// ByRows means that a dump has no Position, which was taken from the highest row.
	ByRows bool
	// Server is set for an auto-increment of a live server.
	Server *Server
}

// A Server is where an auto-increment may still be in use.
type Server struct {
	Addr string
	// A new session's inserts get the IDs with id % Increment == Offset.
	Increment, Offset int64
	// StaleSessions means that an open session is known to have other settings.
	StaleSessions bool
	// HighestRow finds the table's highest ID above a value with id % increment == offset, or 0.
	HighestRow func(increment, offset, above int64) (int64, error)
}

// Fill adds a column that takes the sequence's values.
func (s *Sequence) Fill(t *Table, c Column, highestRow int64) {
	s.Fills, s.HighestRow, s.Max = append(s.Fills, t), max(s.HighestRow, highestRow), LowerMax(s.Max, c.Max())
	s.RowsUnread = s.RowsUnread || t.RowsUnknown != "" || c.Textual()
}

// Origin returns a phrase such as `the sequence "billing.refund_no"`.
func (s *Sequence) Origin() string {
	if s.AutoIncrement {
		return s.Describe("table")
	}
	return s.Describe("sequence")
}

// Counter returns the value of a counter whose next ID is the sequence's next, and
// its stride, which is zero for an increment of 1. The sequence must not count down.
//
// The value also covers the numbers before that ID, since a caller such as
// Hibernate may take each value for the first of a block.
func (s *Sequence) Counter() (value, increment, offset int64) {
	step := max(s.Increment, 1)
	value = max(s.Position, math.MinInt64+1) - 1
	if s.Used {
		value = min(value, math.MaxInt64-step) + step
	}
	if s.Wrapped {
		value = s.Highest
	}
	if step > 1 {
		increment, offset = step, s.Position%step
		if offset < 0 {
			offset += step
		}
	}
	return value, increment, offset
}
