// Package sequence tells where a counter goes on from a database's sequence, so
// that a dump and its live server give the same.
package sequence

import "math"

// CountsDown is why a sequence with a negative increment cannot become a counter.
const CountsDown = "the sequence counts down, and incrd only counts up"

// A State is that of a sequence of PostgreSQL or MariaDB, or of an auto-increment.
type State struct {
	Key string
	// Position is the next value, or if Used the latest that a session has taken or cached.
	Position int64
	Used     bool
	// Increment is 0 where MariaDB's follows auto_increment_increment.
	Increment int64
	Cached    bool
	// Cycles means that it starts again after Highest, and Wrapped that it is known to have.
	Cycles, Wrapped bool
	Highest         int64
	// HighestRow is that of the column which it fills, if that is known.
	HighestRow *int64
}

// Counter returns the value of a counter whose next ID is the sequence's next, and
// its stride, which is zero for an increment of 1. The sequence must not count down.
//
// The value also covers the numbers before that ID, since a caller such as
// Hibernate may take each value for the first of a block.
func (s State) Counter(warnf func(format string, args ...any)) (value, increment, offset int64) {
	step := max(s.Increment, 1)
	value = max(s.Position, math.MinInt64+1) - 1
	if s.Used {
		value = min(value, math.MaxInt64-step) + step
	}
	if step > 1 {
		increment, offset = step, s.Position%step
		if offset < 0 {
			offset += step
		}
	}
	switch {
	case s.Wrapped:
		value = s.Highest
		warnf("%q has cycled, so it is imported at its MAXVALUE of %d; incrd never wraps", s.Key, s.Highest)
	case s.Cycles:
		warnf("%q may cycle, and incrd never wraps; if it has completed any cycles, raise it to its MAXVALUE", s.Key)
	}
	if s.Cached {
		warnf("%q has a CACHE, and goes on after the cached values; for gapless numbers, import the last one in use with --query instead", s.Key)
	}
	if s.HighestRow != nil && *s.HighestRow > value {
		value = *s.HighestRow
		warnf("%q is behind its table, and is imported at the highest ID there, %d", s.Key, value)
	}
	return value, increment, offset
}
