package fsm

import "strings"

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
	t.rows.Scan(deadlineTable, from, func(key string, _ []byte) bool {
		t.work.dueFrom = min(t.work.dueFrom, key)
		if deadlineMs, _ := splitNumberedKey(key); deadlineMs > t.nowMs {
			return false
		}
		due = append(due, key)
		return len(due) < limit
	})
	return due
}

// expireSome removes some expired rows, and reports whether there may be more.
func (t *txn) expireSome() bool {
	due := t.dueRows(t.limits.sweepRows)
	for _, key := range due {
		_, row := splitNumberedKey(key)
		if name, ok := strings.CutPrefix(row, counterTable); ok {
			t.find([]byte(name))
		} else {
			t.rows.Delete(key)
			t.forgetOnce(row)
		}
	}
	return len(due) == t.limits.sweepRows
}
