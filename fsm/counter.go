package fsm

import (
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
)

// A counter is a key's record and rule, as an operation finds them. The operation edits the embedded record and calls
// save, which compares with stored to keep the other tables in step.
type counter struct {
	record
	key    []byte
	row    string
	rule   *rule.Rule
	exists bool
	stored record
	// flushed means that a long flush or drop has deleted the counter, but its rows still exist. After a drop, the
	// counter is still counted too, until its rows go.
	flushed, stillCounted bool
	// carriedOver means that the counter is being created to continue an existing sequence, and gets no createdMs.
	carriedOver bool
}

func (c *counter) name() string { return c.row[len(counterTable):] }

// counted reports whether the State's counts include the counter.
func (c *counter) counted() bool { return c.exists || c.stillCounted }

// peek loads a counter even if it has expired, and writes nothing.
func (t *txn) peek(key []byte) (c counter) {
	t.peekInto(&c, key)
	return c
}

func (t *txn) peekInto(c *counter, key []byte) {
	row := counterTable + string(key)
	t.load(c, key, row, t.rows.Get(row))
}

// load makes c the counter that has a row's data, which may be nil.
func (t *txn) load(c *counter, key []byte, row string, data []byte) {
	*c = counter{}
	c.key, c.row, c.rule = key, row, t.catalog.Rule(key)
	if data == nil {
		return
	}
	c.stored.decode(data)
	switch refit := t.work.refit; {
	case c.stored.createdVersion <= t.work.purge.flushedVersion:
		c.flushed = true
	case refit != nil && refit.hasDropped(c):
		c.flushed, c.stillCounted = true, true
	default:
		c.record, c.exists = c.stored, true
		if refit != nil {
			*c = refit.fitted(*c)
		}
	}
}

func (t *txn) live(c *counter) bool { return c.exists && !t.expired(c) }

func (t *txn) expired(c *counter) bool { return c.deadlineMs != 0 && c.deadlineMs <= t.nowMs }

// find loads a counter, and first updates the rows of a counter that has expired, been flushed or been refitted.
func (t *txn) find(key []byte) (c counter) {
	t.findInto(&c, key)
	return c
}

// findInto is find without the copying, which shows in the time of an increment.
func (t *txn) findInto(c *counter, key []byte) {
	t.peekInto(c, key)
	switch expired := t.expired(c); {
	case !expired && c.record == c.stored:
	case t.readOnly:
		t.needsLog = t.needsLog || !c.flushed
	case c.flushed:
		t.purgeRows(c)
	case expired:
		t.remove(c)
	default:
		t.save(c)
	}
}

// save stores a change to a counter. Any range lease on the counter can then no longer be extended or given back.
func (t *txn) save(c *counter) { t.saveLeased(c, 0) }

func (t *txn) saveLeased(c *counter, grantIndex int64) {
	t.noteUncertainChange(c)
	t.state.version++
	c.version, c.grantIndex = t.state.version, grantIndex
	c.flags &^= flagFresh
	if c.value < 0 && t.format >= liveFormatChanges {
		c.flags |= flagNegative
	}
	if c.flushed {
		t.purgeRows(new(*c))
		c.stored, c.flushed, c.stillCounted = record{}, false, false
	}
	if !c.exists {
		c.exists, c.createdVersion = true, c.version
		c.flags |= flagFresh
		if t.format >= dataformat.V3 && !c.carriedOver {
			c.createdMs = t.nowMs
		}
		t.state.Keys++
		c.creator = t.quota.Token
		t.countCreated(c.creator, 1)
		t.grow(keyBytes(c))
		t.rows.Put(numberedKey(creationTable, c.createdVersion), []byte(c.row))
	}
	t.moveDeadline(c.row, c.stored.deadlineMs, c.deadlineMs)
	t.state.Deadlines.move(c.stored.deadlineMs, c.deadlineMs)
	if c.stored.deadlineMs == 0 && c.deadlineMs != 0 || c.stored.ledger.trimAtMs == 0 && c.ledger.trimAtMs != 0 {
		t.growAfterEntry(deadlineBytes(c.row))
	}
	t.growAfterEntry(pageSlack * int64(max(len(c.history)-len(c.stored.history), 0)))
	if c.stored.ledger.trimAtMs != c.ledger.trimAtMs {
		t.moveDeadline(trimJob+c.name(), c.stored.ledger.trimAtMs, c.ledger.trimAtMs)
	}
	t.rows.Put(c.row, c.append(t.scratch[:0]))
	c.stored = c.record
	t.shortlist.noteSave(c)
	if s := t.work.survey; s != nil && t.inspect(s, new(*c)) {
		t.saveSurvey(s)
	}
}

func (t *txn) remove(c *counter) {
	t.noteUncertainChange(c)
	t.state.version++
	t.state.Keys--
	t.countCreated(c.stored.creator, -1)
	t.state.Deadlines.move(c.stored.deadlineMs, 0)
	t.rows.Put(tombstoneKey(c.key), codec.AppendInt(nil, t.state.version))
	t.shortlist.noteRemoval(c)
	t.deleteRows(c)
}

// purgeRows finishes the deletion of a flushed counter.
func (t *txn) purgeRows(c *counter) {
	if c.stillCounted {
		t.remove(c)
		return
	}
	t.countCreated(c.stored.creator, 0) // removes a count from before the flush
	t.deleteRows(c)
}

func (t *txn) deleteRows(c *counter) {
	t.rows.Delete(c.row)
	t.rows.Delete(numberedKey(creationTable, c.stored.createdVersion))
	t.moveDeadline(c.row, c.stored.deadlineMs, 0)
	if c.stored.hasLedger() {
		t.discardLedger(c)
	}
	c.record, c.stored, c.exists, c.flushed, c.stillCounted = record{}, record{}, false, false, false
}

// noteUncertainChange remembers a counter's highest record from before the changes of an uncertain entry.
func (t *txn) noteUncertainChange(c *counter) {
	if !t.uncertain() || !c.exists {
		return
	}
	if known, ok := t.uncertainChanges[string(c.key)]; !ok || known.value < c.stored.value {
		t.uncertainChanges[string(c.key)] = c.stored
	}
}

// tombstoneSlots is how finely deletions are remembered. WATCH on a missing key fails needlessly if another key of the
// same slot is deleted meanwhile.
const tombstoneSlots = 1 << 14

func tombstoneKey(key []byte) string {
	return numberedKey(tombstoneTable, int64(codec.Sum(0, key)%tombstoneSlots))
}

// scanCounters visits the counters with a prefix, starting at the row from. Expired and flushed counters are included.
func (t *txn) scanCounters(prefix, from string, visit func(*counter) bool) {
	var c counter
	t.rows.Scan(counterTable+prefix, from, func(row, data []byte) bool {
		t.scannedRows++
		t.load(&c, row[len(counterTable):], string(row), data)
		return visit(&c)
	})
}

// scanPiece visits up to limit counters, starting at the row from, and returns the next row, or "" at the end.
func (t *txn) scanPiece(prefix, from string, limit int, visit func(*counter)) (next string) {
	t.scanCounters(prefix, from, func(c *counter) bool {
		if limit == 0 {
			next = c.row
			return false
		}
		limit--
		visit(c)
		return true
	})
	return next
}
