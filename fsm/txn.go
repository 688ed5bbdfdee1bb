package fsm

import (
	"bytes"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/rows"
)

// tombstoneSlots is how finely deletions are remembered. WATCH on a missing key
// fails needlessly if another key of its slot is deleted meanwhile.
const tombstoneSlots = 1 << 14

// Every replica applies an entry, again at each replay, and keeps its results.
// These bound what one can cost.
const (
	maxErrorBytes  = 1 << 20 // for each request
	maxScans       = 128
	maxScannedRows = 2_000_000 // no scan begins after this many
)

var tooManyScans = refusal("too many flushes and rule changes at once; send them one at a time")

// A txn runs the operations of one entry, or one read.
type txn struct {
	rows    *rows.Tx
	state   *State
	catalog *Catalog
	format  Version // of the entry
	nowMs   int64
	zones   map[string]int64

	readOnly, sawExpired bool
	scans, scannedRows   int
	// before, if set, collects each changed counter's highest earlier record.
	before map[string]record

	// latest is the counter of the previous operation. After an increment it is
	// just as it was stored, which spares a busy gapless key its look-ups.
	latest      counter
	incremented bool
}

// A counter is a key's record and rule, as an operation finds them.
type counter struct {
	record
	key    []byte
	row    string
	rule   *Rule
	exists bool
	stored record
}

func (t *txn) runAll(ops []Op) []Result {
	results := make([]Result, len(ops))
	errorBytes := 0
	for i := 0; i < len(ops); i++ {
		op := &ops[i]
		results[i] = t.run(op)
		if results[i].Code == Failed {
			errorBytes += len(results[i].Text)
			if errorBytes > maxErrorBytes {
				results[i] = refusal("refused, after too many other errors to explain; send this command alone to see why")
			}
		}
		if op.Kind.Guards() && results[i].Code != OK {
			for n := op.covered(); n > 0 && i+1 < len(ops); n-- {
				i++
				results[i] = results[i-1]
			}
		}
	}
	return results
}

func (t *txn) run(op *Op) Result {
	spec := &operations[op.Kind]
	if spec.scope == OneCounter && (!t.incremented || !bytes.Equal(op.Key, t.latest.key)) {
		t.latest = t.find(op.Key)
	}
	t.incremented = false
	if spec.effect == lists {
		return refusal("a listing cannot share a transaction; send it alone")
	}
	res := spec.apply(t, op)
	t.incremented = op.Kind == OpIncr && res.Code == OK
	return res
}

// peek loads a counter even if it has expired.
func (t *txn) peek(key []byte) counter {
	row := counterTable + string(key)
	return t.counterOf(key, row, t.rows.Get(row))
}

func (t *txn) counterOf(key []byte, row string, data []byte) counter {
	c := counter{key: key, row: row, rule: t.catalog.Rule(key)}
	if data != nil {
		c.record, c.exists = decodeRecord(data), true
		c.stored = c.record
	}
	return c
}

func (t *txn) expired(c *counter) bool { return c.deadlineMs != 0 && c.deadlineMs <= t.nowMs }

// find loads a counter, and removes it first if it has expired.
func (t *txn) find(key []byte) counter {
	c := t.peek(key)
	if t.expired(&c) {
		if t.readOnly {
			t.sawExpired = true
		} else {
			t.remove(&c)
		}
	}
	return c
}

// save stores a change to a counter, which ends any range lease's claim on it.
func (t *txn) save(c *counter) { t.saveHeld(c, 0) }

func (t *txn) saveHeld(c *counter, grantIndex int64) {
	t.noteBefore(c)
	t.state.version++
	c.version, c.grantIndex = t.state.version, grantIndex
	c.marks &^= fresh
	if !c.exists {
		c.exists, c.createdVersion = true, c.version
		c.marks |= fresh
		t.state.Keys++
		t.rows.Put(numberedKey(creationTable, c.createdVersion), []byte(c.row))
	}
	t.moveDeadline(c.row, c.stored.deadlineMs, c.deadlineMs)
	t.rows.Put(c.row, c.encode())
	c.stored = c.record
}

func (t *txn) remove(c *counter) {
	t.noteBefore(c)
	t.state.version++
	t.state.Keys--
	t.rows.Delete(c.row)
	t.rows.Delete(numberedKey(creationTable, c.createdVersion))
	t.moveDeadline(c.row, c.stored.deadlineMs, 0)
	t.rows.Put(tombstoneKey(c.key), codec.AppendInt(nil, t.state.version))
	c.record, c.stored, c.exists = record{}, record{}, false
}

func (t *txn) noteBefore(c *counter) {
	if t.before == nil || !c.exists {
		return
	}
	if known, ok := t.before[string(c.key)]; !ok || known.value < c.stored.value {
		t.before[string(c.key)] = c.stored
	}
}

func tombstoneKey(key []byte) string {
	return numberedKey(tombstoneTable, int64(codec.Sum(0, key)%tombstoneSlots))
}
