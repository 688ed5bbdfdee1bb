package fsm

import (
	"strings"

	"github.com/incrd/incrd/internal/rows"
)

// sweepRows bounds the work of one OpSweep.
const sweepRows = 2000

// moveDeadline keeps the deadline table in step with a row. 0 is no deadline.
func (t *txn) moveDeadline(row string, fromMs, toMs int64) {
	if fromMs == toMs {
		return
	}
	if fromMs != 0 {
		t.rows.Delete(numberedKey(deadlineTable, fromMs) + row)
	}
	if toMs != 0 {
		t.rows.Put(numberedKey(deadlineTable, toMs)+row, present)
	}
}

// dueRows returns the first keys of the deadline table that are due.
func dueRows(tx *rows.Tx, nowMs int64, limit int) (due []string) {
	tx.Scan(deadlineTable, "", func(key string, _ []byte) bool {
		if deadlineMs, _ := splitNumberedKey(key); deadlineMs > nowMs {
			return false
		}
		due = append(due, key)
		return len(due) < limit
	})
	return due
}

// SweepDue reports whether an OpSweep would find anything to remove.
func (s *Store) SweepDue(nowMs int64) (due bool) {
	s.rows.Do(func(tx *rows.Tx) { due = len(dueRows(tx, nowMs, 1)) > 0 })
	return due
}

// sweep removes expired rows. Its result is Changed if there may be more.
func (t *txn) sweep(*Op) Result {
	due := dueRows(t.rows, t.nowMs, sweepRows)
	for _, key := range due {
		_, row := splitNumberedKey(key)
		if name, ok := strings.CutPrefix(row, counterTable); ok {
			t.find([]byte(name))
		} else {
			t.rows.Delete(key)
			t.rows.Delete(row)
			t.state.onceRecords--
		}
	}
	return ChangedResult(len(due) == sweepRows)
}
