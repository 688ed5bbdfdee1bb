package fsm

import (
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// work is what goes on from one entry to the next. A flush or a rule change may
// bear on millions of counters, and yet takes effect in one short entry:
//
//  1. The entry that finds it too large defers it, and changes nothing.
//  2. Its sender has a survey check the counters, a few in each entry.
//  3. Sent again, it takes the survey's verdict. From then on a counter is read as
//     if it had been changed, by way of a purge or a refit.
//  4. The leader's sweeps bring the rows into line.
//
// There is at most one survey or refit. Format 1 has none of this.
type work struct {
	survey *survey
	purge  purge
	refit  *refit
	// dueFrom is a key below which the deadline table is empty. It only spares a
	// scan the deletions that have not reached the file, and is not stored.
	dueFrom string
}

// Limits bound the rows that one entry looks at. They are part of the log format.
type Limits struct {
	// PieceRows is how many counters an operation may bear on without a survey, and a step of one checks.
	PieceRows int
	// EntryRows bounds the counters that a block of several such operations visits.
	EntryRows int
	// SweepRows bounds each of an op.KindSweep's jobs.
	SweepRows int
}

// FormatLimits are those of every real store. A test may use smaller ones, on all its replicas.
var FormatLimits = Limits{PieceRows: 4096, EntryRows: 32768, SweepRows: 2000}

// loadWork reads the rows of the work, once the catalog has been loaded.
func (t *txn) loadWork() (err error) {
	r := codec.NewReader(t.rows.Get(purgeRow))
	*t.work = work{purge: purge{r.Int(), r.Int()}}
	if data := t.rows.Get(surveyRow); data != nil {
		t.work.survey = t.decodeSurvey(data)
	}
	if data := t.rows.Get(refitRow); data != nil {
		t.work.refit, err = decodeRefit(data)
	}
	return err
}

// sweep removes expired rows, and goes on with the work. Its result is Changed if there may be more.
func (t *txn) sweep(o *op.Op) op.Result {
	if o.OnTick() {
		t.ageSurvey()
	}
	expiring, purging, refitting := t.expireSome(), t.purgeSome(), t.refitSome()
	return op.ChangedResult(expiring || purging || refitting)
}

// SweepDue reports whether an op.KindSweep has anything to do, and the disk has time for it.
func (s *Store) SweepDue(nowMs int64) (due bool) {
	if s.rows.Backlogged() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows.Do(func(tx *storage.Tx) { due = len(s.newTxn(tx, nowMs).dueRows(1)) > 0 })
	return due || s.work.survey != nil || s.work.purge.pending() || s.work.refit != nil
}
