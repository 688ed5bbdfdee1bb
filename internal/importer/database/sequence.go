package database

import "github.com/incrd/incrd/internal/importer/sequence"

// A liveSequence is a sequence or an auto-increment as the server shows it.
type liveSequence struct {
	sequence.State
	origin string
}

func (q liveSequence) passTo(sink Sink) error {
	if q.Increment < 0 {
		return sink.Skip(q.Key, sequence.CountsDown)
	}
	c := Counter{Key: q.Key, Origin: q.origin}
	c.Value, c.Increment, c.Offset = q.Counter(sink.Warnf)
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
