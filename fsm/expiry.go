package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// Deadlines sums up the deadlines of counters.
type Deadlines struct {
	Count int64
	// unixSeconds is the sum of the deadlines, each capped at latestCountedSeconds so that the sum cannot overflow.
	unixSeconds int64
}

const latestCountedSeconds = 1 << 34 // in the year 2514

// MeanMs is the mean deadline in Unix milliseconds, or 0 if there is none.
func (d Deadlines) MeanMs() int64 { return d.unixSeconds / max(d.Count, 1) * 1000 }

// move notes a counter's new deadline. 0 is none.
func (d *Deadlines) move(fromMs, toMs int64) {
	d.Count += codec.Bit(toMs != 0) - codec.Bit(fromMs != 0)
	d.unixSeconds += min(toMs/1000, latestCountedSeconds) - min(fromMs/1000, latestCountedSeconds)
}

func (t *txn) countDeadlines() {
	t.rows.Scan(deadlineTable, "", func(key, _ []byte) bool {
		deadlineMs, row := splitNumberedKey(key)
		if string(row[:1]) == counterTable && (!t.work.purge.pending() || new(t.peek(row[1:])).counted()) {
			t.state.Deadlines.move(0, deadlineMs)
		}
		return true
	})
}

// moveDeadline keeps the deadline table in step with a row. 0 is no deadline.
func (t *txn) moveDeadline(row string, fromMs, toMs int64) {
	if fromMs == toMs {
		return
	}
	if fromMs != 0 {
		t.rows.Delete(numberedKey(deadlineTable, fromMs) + row)
	}
	if toMs != 0 {
		key := numberedKey(deadlineTable, toMs) + row
		t.rows.Put(key, present)
		t.work.dueFrom = min(t.work.dueFrom, key)
	}
}

// dueRows returns the first keys of the deadline table that are due.
func (t *txn) dueRows(limit int) (due []string) {
	const afterAll = deadlineTable + "\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	from := t.work.dueFrom
	t.work.dueFrom = afterAll
	t.rows.Scan(deadlineTable, from, func(key, _ []byte) bool {
		t.work.dueFrom = min(t.work.dueFrom, string(key))
		if deadlineMs, _ := splitNumberedKey(key); deadlineMs > t.nowMs {
			return false
		}
		due = append(due, string(key))
		return len(due) < limit
	})
	return due
}

// expireSome removes some of what is due, and reports whether there may be more. The deadline table lists counters, the
// trimming of ledgers, the ledgers of dropped keys, and ONCE records.
func (t *txn) expireSome() bool {
	due := t.dueRows(t.limits.SweepRows)
	ledgerRows := t.limits.SweepRows
	for _, key := range due {
		switch _, row := splitNumberedKey(key); row[:1] {
		case counterTable:
			t.find([]byte(row[1:]))
		case trimJob:
			t.trimLedger([]byte(row[1:]), &ledgerRows)
		case ledgerTable:
			if t.deleteSome(row, &ledgerRows) {
				t.rows.Delete(key)
			}
		default:
			t.rows.Delete(key)
			t.forgetOnce(row)
		}
	}
	return len(due) == t.limits.SweepRows || ledgerRows <= 0
}

func (t *txn) expire(o *op.Op, c *counter) op.Result {
	deadline, ok := o.NewDeadline(t.nowMs, c.deadlineMs)
	if !c.exists || !ok {
		return op.ChangedResult(false)
	}
	if failure := t.checkDeadline(c, deadline); failure.Code == op.Failed {
		return failure
	}
	c.deadlineMs = max(deadline, 1)
	t.saveOrExpire(c)
	return op.ChangedResult(true)
}

func (t *txn) persist(_ *op.Op, c *counter) op.Result {
	if c.deadlineMs == 0 {
		return op.ChangedResult(false)
	}
	c.deadlineMs = 0
	t.save(c)
	return op.ChangedResult(true)
}

func (t *txn) saveOrExpire(c *counter) {
	if !t.expired(c) {
		t.save(c)
	} else if c.exists {
		t.remove(c)
	}
}
