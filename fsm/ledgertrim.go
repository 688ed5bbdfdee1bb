package fsm

import (
	"maps"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// trimJob prefixes a key in the deadline table, to say that the key's ledger is due for trimming.
const trimJob = "m"

const (
	dayMs = 24 * 60 * 60 * 1000
	// trimSlackMs lets old entries gather, so that each does not cost a sweep.
	trimSlackMs = 60_000
)

// trimAtMs is when to remove an entry that was written at timeMs, or 0 for never.
func trimAtMs(r rule.Retention, timeMs int64) int64 {
	if r.Days() == 0 {
		return 0
	}
	return timeMs + r.Days()*dayMs + trimSlackMs
}

// trimLedger removes the lines that are older than the retention of the key's present rule, and charges them to
// rowsLeft. So lengthening the retention also saves the existing entries.
func (t *txn) trimLedger(key []byte, rowsLeft *int) {
	if *rowsLeft <= 0 {
		return
	}
	c := t.find(key)
	if c.ledger.trimAtMs == 0 || c.ledger.trimAtMs > t.nowMs {
		return // a refit has moved the time
	}
	var old []*line
	dueMs := c.ledger.trimAtMs
	c.ledger.trimAtMs = 0
	t.scanLines(&c, c.ledger.trimmed+1, func(l *line) bool {
		switch atMs := trimAtMs(c.rule.Ledger, l.timeMs); {
		case atMs == 0 || atMs-trimSlackMs > t.nowMs:
			c.ledger.trimAtMs = atMs
		case *rowsLeft <= 0:
			c.ledger.trimAtMs = dueMs
		default:
			old, *rowsLeft = append(old, l), *rowsLeft-int(l.count())
			return true
		}
		return false
	})
	for _, l := range old {
		t.deleteLine(&c, l)
	}
	if len(old) > 0 && c.period != 0 && t.format >= dataformat.V3 {
		t.noteTrimmed(&c, old)
	}
	t.save(&c)
}

// trimmedEnds has the last trimmed number in each of the two latest periods that have lost lines. AT reaches no earlier
// period. Without the ends, a period whose lines are all gone would have its numbers entered again, as skipped.
func (t *txn) trimmedEnds(c *counter) (ends []serial.Serial) {
	if !c.hasLedger() {
		return nil
	}
	for in := codec.NewReader(t.rows.Get(c.ledger.key(trimmedRow))); in.More(); {
		ends = append(ends, serial.Serial{Period: serial.Period(in.Int()), Number: in.Int()})
	}
	return ends
}

func (t *txn) noteTrimmed(c *counter, lines []*line) {
	const keptPeriods = 2
	last := map[serial.Period]int64{}
	for _, end := range t.trimmedEnds(c) {
		last[end.Period] = end.Number
	}
	for _, l := range lines {
		last[l.period] = l.last
	}
	var b []byte
	for _, period := range slices.Sorted(maps.Keys(last))[max(len(last)-keptPeriods, 0):] {
		b = codec.AppendInt(codec.AppendInt(b, int64(period)), last[period])
	}
	t.rows.Put(c.ledger.key(trimmedRow), b)
}

func (t *txn) deleteLine(c *counter, l *line) {
	head := &c.ledger
	head.trimmed = l.lastPosition()
	t.rows.Delete(head.key(lineRows, head.trimmed))
	if l.request != "" && l.step != 0 {
		t.rows.Delete(head.key(requestRows) + l.request)
	}
	for position := l.position; position <= head.trimmed; position++ {
		if key := head.key(voidRows, position); t.rows.Get(key) != nil {
			t.rows.Delete(key)
		}
	}
	if r, found := t.runBelow(c, serial.Serial{Period: l.period, Number: l.first}); found && r.lastPosition() == head.trimmed {
		t.rows.Delete(head.runKey(r.period, r.first))
	}
}

// discardLedger schedules the ledger of a deleted counter for removal by the sweeps.
func (t *txn) discardLedger(c *counter) {
	t.moveDeadline(trimJob+c.name(), c.stored.ledger.trimAtMs, 0)
	t.moveDeadline(c.stored.ledger.prefix(), 0, 1)
}

// deleteSome deletes rows with a prefix, charges them to rowsLeft, and reports whether all are surely gone.
func (t *txn) deleteSome(prefix string, rowsLeft *int) (all bool) {
	var keys []string
	var from string
	if strings.HasPrefix(t.work.removedUpTo, prefix) {
		from = t.work.removedUpTo
	}
	t.rows.Scan(prefix, from, func(key, _ []byte) bool {
		keys = append(keys, string(key))
		return len(keys) < *rowsLeft
	})
	for _, key := range keys {
		t.rows.Delete(key)
	}
	if len(keys) > 1 { // the ledgers that wait behind a large one lose one row each
		t.work.removedUpTo = keys[len(keys)-1]
	}
	*rowsLeft -= len(keys)
	return *rowsLeft > 0
}
