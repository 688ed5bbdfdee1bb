package fsm

import (
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// work is what a long change leaves in progress between entries. A flush or a rule change may affect millions of
// counters, and yet must take effect atomically, in one short entry:
//
//  1. The entry that finds the operation too large defers it, and changes nothing.
//  2. A job in the leader's planner sends the steps of a survey, which checks a few counters in each entry.
//  3. The client's node sends the operation again until it runs, on the survey's verdict. From then on, a purge or a
//     refit makes each counter read as if it had been changed.
//  4. The leader's sweeps update the rows.
//
// There is at most one survey or refit at a time. Surveys, purges and refits are stored in rows, so they survive
// a failover or a restart.
type work struct {
	survey *survey
	purge  purge
	refit  *refit
	// The deadline table is empty below dueFrom, and a dropped ledger up to removedUpTo. So scans skip the deletions that
	// are still in memory. These fields are not stored, and no result depends on them.
	dueFrom, removedUpTo string
}

// Limits bound the rows that one entry looks at. Results depend on them, so they are part of the data format.
type Limits struct {
	// PieceRows is how many counters an operation may affect without a survey, and the size of a survey's step.
	PieceRows int
	// EntryRows bounds the counters that all flushes and rule changes of one entry visit.
	EntryRows int
	// SweepRows bounds each of an op.KindSweep's jobs.
	SweepRows int
}

// FormatLimits are the limits of every real store. A test may use smaller limits, if all its replicas do.
var FormatLimits = Limits{PieceRows: 4096, EntryRows: 32768, SweepRows: 2000}

// loadWork reads the work's rows. The catalog must have been loaded.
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

// sweep removes expired rows, and continues any purge and refit. The result is Changed if there may be more to do.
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
