package fsm

import (
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// Format 1 has only these bounds on the flushes and rule changes of one entry.
const (
	maxScans       = 128
	maxScannedRows = 2_000_000 // no scan begins after this many
)

var (
	tooManyScans = op.Failure(rule.ErrTooManyScans)
	tooManyKeys  = refusal(op.OverLimit, "this flush or rule change bears on too many keys to follow the others in its transaction; send it alone")
)

// deferBlock rejects a block that has a flush or a rule change which cannot run
// yet, and the rest of its request too, to keep their order.
func (t *txn) deferBlock(block []op.Op, results []op.Result) bool {
	cause := t.causeOfDeferral(block)
	if cause < 0 {
		return false
	}
	for i := range results {
		results[i] = op.Deferral(i == cause)
	}
	return true
}

// causeOfDeferral returns the place of the operation that a block must wait for, or -1.
func (t *txn) causeOfDeferral(block []op.Op) int {
	first := slices.IndexFunc(block, func(o op.Op) bool { return o.Kind.Wide() })
	if first < 0 || t.entryIsBusy() {
		return first
	}
	s := t.work.survey
	if own := slices.IndexFunc(block, func(o op.Op) bool { return s.isOf(&o) }); own >= 0 {
		if s.finished && t.verdict(s) == tooManyKeys {
			t.dropSurvey()
		} else if s.finished {
			return -1
		}
		return own
	}
	for i := first; i < len(block); i++ {
		if block[i].Kind.Wide() && t.overlapsWork(&block[i]) {
			return i
		}
	}
	// A trial must not use up what the block itself may look at.
	trial := *t
	for i := first; i < len(block) && trial.scannedRows < t.scannedRows+t.limits.EntryRows; i++ {
		if block[i].Kind.Wide() {
			if in, ok := trial.inspectionOf(&block[i]); ok && trial.tooLarge(in) {
				t.scannedRows = trial.scannedRows
				return i
			}
		}
	}
	return -1
}

// entryIsBusy reports whether the entry has done enough for flushes and rule changes.
func (t *txn) entryIsBusy() bool { return t.scannedRows >= t.limits.PieceRows || t.scans >= maxScans/2 }

// overlapsWork reports whether an operation would disturb the survey or the refit.
func (t *txn) overlapsWork(o *op.Op) bool {
	s := t.work.survey
	return s != nil && mayShareKeys(o, s.within) || t.overlapsRefit(o)
}

func (t *txn) overlapsRefit(o *op.Op) bool {
	return t.work.refit != nil && mayShareKeys(o, t.work.refit.within)
}

// mayShareKeys takes an operation's pattern in its widest sense. A flush has the empty one.
func mayShareKeys(o *op.Op, within patterns.Pattern) bool {
	prefix, _, wild := strings.Cut(string(o.Key), "*")
	return o.Kind == op.KindFlush || strings.HasPrefix(prefix, within.Prefix) || wild && strings.HasPrefix(within.Prefix, prefix)
}

func (t *txn) tooLarge(in inspection) bool {
	rows := t.countCounters(in.within.Prefix, t.limits.PieceRows+1)
	t.scannedRows += rows
	return rows > t.limits.PieceRows
}

// admitScan says whether this entry may still visit all counters with a prefix.
func (t *txn) admitScan(prefix string) op.Result {
	t.scans++
	if t.scans > maxScans || t.scannedRows >= maxScannedRows {
		return tooManyScans
	}
	if t.format >= surveys {
		left := t.limits.EntryRows - t.admittedRows
		rows := t.countCounters(prefix, left+1)
		t.admittedRows += rows
		if rows > left {
			return tooManyKeys
		}
	}
	return success
}

func (t *txn) countCounters(prefix string, limit int) (n int) {
	t.rows.Scan(counterTable+prefix, "", func(string, []byte) bool {
		n++
		return n < limit
	})
	return n
}
