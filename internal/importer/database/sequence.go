package database

import "math"

// A sequence is one of PostgreSQL or MariaDB, or an auto-increment.
type sequence struct {
	key, origin string
	// position is the next value, or if used the latest that a session has taken or cached.
	position int64
	used     bool
	// increment is not 0.
	increment int64
	cached    bool
	// cycles means that it starts again after highest, and wrapped that it is known to have.
	cycles, wrapped bool
	highest         int64
	// highestRow is that of the column which it fills, if there is one to read.
	highestRow *int64
}

// passTo gives the sink a counter whose next ID is the sequence's next value.
//
// It also covers the numbers before that value, since a caller such as Hibernate
// may take each value for the first of a block.
func (q sequence) passTo(sink Sink) error {
	if q.increment < 0 {
		return sink.Skip(q.key, "the sequence counts down, and incrd only counts up")
	}
	c := Counter{Key: q.key, Origin: q.origin, Value: max(q.position, math.MinInt64+1) - 1}
	if q.used {
		c.Value = min(c.Value, math.MaxInt64-q.increment) + q.increment
	}
	if q.increment > 1 {
		c.Increment, c.Offset = q.increment, q.position%q.increment
		if c.Offset < 0 {
			c.Offset += q.increment
		}
	}
	switch {
	case q.wrapped:
		c.Value = q.highest
		sink.Warnf("%q has cycled, so it is imported at its MAXVALUE of %d; incrd never wraps", q.key, q.highest)
	case q.cycles:
		sink.Warnf("%q may cycle, and incrd never wraps; if it has started again before, raise it to its MAXVALUE of %d", q.key, q.highest)
	}
	if q.cached {
		sink.Warnf("%q has a CACHE, and goes on after the cached values; for gapless numbers, import the last one in use with --query instead", q.key)
	}
	if q.highestRow != nil && *q.highestRow > c.Value {
		c.Value = *q.highestRow
		sink.Warnf("%q is behind its table, and is imported at the highest ID there, %d", q.key, c.Value)
	}
	return sink.Counter(c)
}

// optionalInteger returns nil for NULL.
func (r row) optionalInteger(i int) (*int64, error) {
	if !r.cells[i].Valid {
		return nil, nil
	}
	n, err := r.integer(i)
	return &n, err
}

// integers reads the cells from an index on.
func (r row) integers(from int, into ...*int64) (err error) {
	for i := 0; i < len(into) && err == nil; i++ {
		*into[i], err = r.integer(from + i)
	}
	return err
}
