package fsm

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

// expireSome removes some of what is due, and reports whether there may be more: counters, once
// rows, the old entries of a key's ledger, and the ledgers of keys that have been dropped.
func (t *txn) expireSome() bool {
	due := t.dueRows(t.limits.sweepRows)
	ledgerRows := t.limits.sweepRows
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
	return len(due) == t.limits.sweepRows || ledgerRows <= 0
}
