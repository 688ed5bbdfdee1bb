package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// A ledger accounts for each number of a key, from where the key stood when the ledger began. Within a period, the
// entries are in the order of their numbers, with no ID missing and none entered twice. To keep that true, every
// operation that moves the counter records the move in the same step, after recording as skipped any earlier numbers
// that have no entry.
//
// Each operation writes one line, however many numbers it takes. A line of issued numbers stands for one entry per
// number, and a line of skipped numbers is a single entry. Positions count the entries from 1. Lines whose numbers rise
// evenly form a run, within which a number gives its position. So a busy key needs an index row only per raise and
// change of period. With AT, the lines of two periods may alternate.

// maxLedgerCount keeps a mistyped INCRBY from using up a great many numbers.
const maxLedgerCount = 1000

// The reasons for which numbers are skipped.
const (
	reasonRaise   = "raised"
	reasonRestore = "restore"
	reasonFloor   = "below the floor"
	reasonOff     = "not recorded: LEDGER was off"
	reasonUsed    = "not recorded: may have been issued before a restore or a reset of the clock, or while LEDGER was off"
)

// keepsLedger reports whether the counter's numbers are recorded now, and hasLedger whether any have been.
func (c *counter) keepsLedger() bool { return c.rule.Ledger != rule.NoLedger }

func (rec *record) hasLedger() bool { return rec.has(flagLedger) }

// recordIssue records the numbers from first to the counter's value. before is the value before they were taken. Like
// all the record functions, recordIssue changes the counter, so the caller must save.
func (t *txn) recordIssue(c *counter, before, first int64, stamp serial.Stamp, asked op.NextOptions) {
	if !c.keepsLedger() {
		return
	}
	t.recordGap(c, before)
	l := line{run: run{period: c.period, first: first, last: c.value}, by: t.by, request: string(asked.RequestID), date: asked.Date}
	l.step, l.format, l.keyPart, l.stamp = c.rule.Increment, c.rule.Spec().Format, c.rule.KeyPart, stamp
	t.appendLine(c, &l)
	if l.request != "" {
		t.add(c.ledger.key(requestRows)+l.request, codec.AppendInt(nil, l.position))
	}
}

// recordSkip enters as skipped the numbers up to a value that have no entry yet.
func (t *txn) recordSkip(c *counter, upTo int64, reason string) {
	t.recordSkipBy(t.by, c, upTo, reason)
}

// recordGap records the numbers up to upTo that an operation finds unaccounted for, with the likeliest reason.
func (t *txn) recordGap(c *counter, upTo int64) {
	reason := reasonUsed
	if !c.exists {
		reason = reasonFloor
	} else if c.ledger.latest.period == c.period {
		reason = reasonOff
	}
	t.recordSkipBy("", c, upTo, reason)
}

func (t *txn) recordSkipBy(by string, c *counter, upTo int64, reason string) {
	if !c.keepsLedger() {
		return
	}
	if done := t.accounted(c, upTo); done < upTo {
		t.appendLine(c, &line{run: run{period: c.period, first: done + 1, last: upTo}, by: by, reason: reason})
	}
}

// accounted returns the highest number of the counter's period that needs no new entry, looking no further than upTo.
func (t *txn) accounted(c *counter, upTo int64) int64 {
	switch {
	case c.hasLedger() && c.ledger.latest.period == c.period:
		return c.ledger.latest.last
	case !c.hasLedger() && c.exists && c.stored.period == c.period:
		return c.stored.value // the ledger begins here
	case !c.stored.has(flagIssued) && c.exists && c.stored.period == c.period && c.stored.value == c.ledger.latest.last:
		return c.stored.value // a new FORMAT has taken the value of a raise into another period
	}
	return t.lastAccounted(c, c.period, upTo)
}

// lastAccounted returns the last number of a period that has or once had an entry, or else the rule's origin. It looks
// at no run that begins above upTo.
func (t *txn) lastAccounted(c *counter, period serial.Period, upTo int64) int64 {
	if r, found := t.runBelow(c, serial.Serial{Period: period, Number: upTo}); found {
		return r.last // a reset of the clock, or AT, has brought the period back
	}
	for _, end := range t.trimmedEnds(c) {
		if end.Period == period {
			return end.Number
		}
	}
	return c.rule.Origin()
}

func (t *txn) appendLine(c *counter, l *line) {
	head, latest := &c.ledger, &c.ledger.latest
	l.timeMs, l.position = t.nowMs, latest.lastPosition()+1
	switch {
	case !c.hasLedger():
		c.flags |= flagLedger
		head.number, *latest = t.state.version+1, l.run
	case l.step != 0 && l.step == latest.step && l.period == latest.period && l.first-l.step == latest.last:
		latest.last = l.last
	default:
		if latest.lastPosition() > head.trimmed {
			t.add(head.runKey(latest.period, latest.first), latest.append(nil))
		}
		*latest = l.run
	}
	t.add(head.key(lineRows, l.lastPosition()), l.encode())
	if head.trimAtMs == 0 {
		head.trimAtMs = trimAtMs(c.rule.Ledger, l.timeMs)
	}
}

// runBelow finds the period's run that begins at a number, or else nearest below the number.
func (t *txn) runBelow(c *counter, s serial.Serial) (r run, found bool) {
	if !c.hasLedger() {
		return r, false
	}
	if r = c.ledger.latest; r.period == s.Period && r.first <= s.Number {
		return r, true
	}
	t.rows.Scan(c.ledger.key(runRows, falling(int64(s.Period))), c.ledger.runKey(s.Period, s.Number), func(_, data []byte) bool {
		r, found = readRun(codec.NewReader(data)), true
		return false
	})
	return r, found
}

// scanLines visits the lines in order, starting with the first that ends at or after a position.
func (t *txn) scanLines(c *counter, position int64, visit func(*line) bool) {
	t.rows.Scan(c.ledger.key(lineRows), c.ledger.key(lineRows, position), func(_, data []byte) bool {
		return visit(new(decodeLine(data)))
	})
}
