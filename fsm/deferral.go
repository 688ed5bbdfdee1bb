package fsm

import (
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// These bound the flushes and rule changes of one entry. Data format 1 has no other bounds.
const (
	maxScans       = 128
	maxScannedRows = 2_000_000 // no scan begins after this many
)

var (
	tooManyScans = op.Failure(rule.ErrTooManyScans)
	tooManyKeys  = refusal(op.OverLimit, "this flush or rule change bears on too many keys to follow the others in its transaction; send it alone")
)

// deferBlock defers a block whose flush or rule change cannot run yet, and reports whether it did. results covers the
// rest of the request, which is deferred too, so that the operations keep their order.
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

// causeOfDeferral returns the index of the operation that a block must wait for, or -1.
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
	// Estimate on a copy of the txn, so as not to spend the budget that the block itself will need.
	estimate := *t
	for i := first; i < len(block) && estimate.scannedRows < t.scannedRows+t.limits.EntryRows; i++ {
		if block[i].Kind.Wide() {
			if in, ok := estimate.inspectionOf(&block[i]); ok && estimate.tooLarge(in) {
				t.scannedRows = estimate.scannedRows
				return i
			}
		}
	}
	return -1
}

// entryIsBusy reports whether the entry has spent enough on flushes and rule changes to defer any more.
func (t *txn) entryIsBusy() bool { return t.scannedRows >= t.limits.PieceRows || t.scans >= maxScans/2 }

// overlapsWork reports whether an operation could share keys with the running survey or refit.
func (t *txn) overlapsWork(o *op.Op) bool {
	s := t.work.survey
	return s != nil && mayShareKeys(o, s.within) || t.overlapsRefit(o)
}

func (t *txn) overlapsRefit(o *op.Op) bool {
	return t.work.refit != nil && mayShareKeys(o, t.work.refit.within)
}

// mayShareKeys compares only the text before an operation's first *, so it errs towards true. A flush covers every key.
func mayShareKeys(o *op.Op, within patterns.Pattern) bool {
	prefix, _, wild := strings.Cut(string(o.Key), "*")
	return o.Kind == op.KindFlush || strings.HasPrefix(prefix, within.Prefix) || wild && strings.HasPrefix(within.Prefix, prefix)
}

func (t *txn) tooLarge(in inspection) bool {
	rows := t.countCounters(in.within.Prefix, t.limits.PieceRows+1)
	t.scannedRows += rows
	return rows > t.limits.PieceRows
}

// admitScan charges a scan of all counters with a prefix to the entry's budget, or refuses the scan.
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
	t.rows.Scan(counterTable+prefix, "", func(_, _ []byte) bool {
		n++
		return n < limit
	})
	return n
}
