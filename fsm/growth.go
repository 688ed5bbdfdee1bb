package fsm

import (
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
)

// This file decides whether an operation may make the store larger. A full disk ends a node, and all members' disks
// fill at once, so growth must be refused while there is still room.
//
// State.GrownBytes adds up an estimate of every row that has been added. Each member works out from its own disk how
// high that sum may go, and the leader writes the majority's answer into each entry, as an op.Room. The limit is on the
// sum and not on the entry, so the limit holds however old the members' answers are, and however fast clients send.
//
// An operation asks before it changes anything:
//
//	a new key                                    checkNewKey
//	a ledger's entry, a void, a ONCE record      checkRoom
//	a new token, pattern or generator            checkRoom
//	a new holder of a worker                     checkRoom, if the pool is large
//	large results of a session                   remember keeps only the fact that the request ran
//
// The rest is never refused, since existing keys depend on it, and each key has only so much of it: a deadline, the
// history of a dated key's periods, a longer number, a tombstone, a generator's position. The members'
// limits leave room for all that. Nor is a rule refused: rules are limited in number, and one may be the only way to
// delete a key or to keep it going.
//
// The sum must be the same on every replica, so nothing in it may depend on how an error is worded.

// Refusals depend on these sizes, so they are part of the data format.
const (
	// A row takes rowOverheadBytes in the file beyond its key and value, in pages that are at least half full.
	rowOverheadBytes, pageSlack = 4, 2
	// recordBytes stands for the size of any record, since the real size differs in a Trial.
	recordBytes = 32
)

// These texts name no key, so that a pipeline's refusals share one text in the session's row.
var noRoom = refusal(op.Full, "the cluster is short of disk, and this command would store more; enlarge the disks, or delete keys, as with SEQ.DROPALL")

func tooManyKeysInStore(limit int64) op.Result {
	return refusal(op.Full, "the limit of %d keys is reached; raise --max-keys, or delete keys, as with SEQ.DROPALL", limit)
}

func rowBytes(keyAndValueBytes int) int64 {
	return pageSlack * int64(keyAndValueBytes+rowOverheadBytes)
}

// keyBytes is the size of a counter's two rows.
func keyBytes(c *counter) int64 {
	return rowBytes(len(c.row)+recordBytes) + rowBytes(len(creationTable)+8+len(c.row))
}

// deadlineBytes is the size of the row that says when another row is due.
func deadlineBytes(row string) int64 { return rowBytes(len(deadlineTable) + 8 + len(row)) }

// grow counts growth that an operation has asked for.
func (t *txn) grow(bytes int64) {
	if t.format >= dataformat.V3 {
		t.state.GrownBytes += bytes
		t.rows.NoteGrowth(bytes)
	}
}

// growAfterEntry counts growth that a Trial does not see, or sees in another order. Such growth must have no say in
// this entry's refusals, or a script would not run as foreseen.
func (t *txn) growAfterEntry(bytes int64) { t.lateBytes += bytes }

// add stores a new row.
func (t *txn) add(key string, value []byte) {
	t.rows.Put(key, value)
	t.grow(rowBytes(len(key) + len(value)))
}

// replace stores a row that may be new, or longer than before.
func (t *txn) replace(key string, value []byte) {
	if old := t.rows.Get(key); old == nil {
		t.add(key, value)
	} else {
		t.grow(pageSlack * int64(max(len(value)-len(old), 0)))
		t.rows.Put(key, value)
	}
}

// checkRoom refuses to add rows once the members' disks have no more room.
func (t *txn) checkRoom() op.Result {
	if op.Reached(t.state.GrownBytes+t.promised.bytes, t.room.MaxGrownBytes) {
		return noRoom
	}
	return success
}

// checkNewKey refuses to create a counter beyond the limits of the store or of the request's token.
func (t *txn) checkNewKey() op.Result {
	if t.sparedLedger { // the lost cluster had fewer keys, and may have handed out this one's IDs
		return t.checkRoom()
	}
	if op.Reached(t.state.Keys+t.promised.keys, t.room.MaxKeys) {
		return tooManyKeysInStore(t.room.MaxKeys)
	}
	if limit := t.quota.MaxKeys(); limit != op.AnyKeys && t.keysCreatedBy(t.quota.Token)+t.promised.keys >= limit {
		return refusal(op.OverLimit, "this token has created as many live keys as its MAXKEYS of %d; "+
			"delete some, or raise that with SEQ.TOKEN SET", limit)
	}
	return t.checkRoom()
}

// checkGrowth decides whether a counter may be created if it is missing, and whether a ledger may record a move.
func (t *txn) checkGrowth(c *counter, moves bool) op.Result {
	switch {
	case t.promised.kept > 0:
		return success
	case !c.exists:
		return t.checkNewKey()
	case moves && c.keepsLedger():
		return t.checkRoom()
	}
	return success
}

// A promise is the room that the guards of an MSET have found so far. An MSET sets all its keys or none. So each guard
// allows for the keys before it, and once the last guard has passed, the sets are not asked again.
type promise struct {
	keys, bytes int64
	// guards counts the guards that have passed, and kept the sets that are still to run on their word.
	guards, kept int64
}

// promiseRoom notes a guard that has passed. The last guard covers only the sets, of which each guard has one.
func (t *txn) promiseRoom(guard *op.Op, c *counter) {
	p := &t.promised
	if p.guards++; guard.Covered() <= p.guards {
		*p = promise{kept: guard.Covered()}
		return
	}
	if !c.exists {
		p.keys, p.bytes = p.keys+1, p.bytes+keyBytes(c)
	}
	if c.keepsLedger() {
		p.bytes += 2 * rowBytes(2*recordBytes) // a line and a run
	}
}

// FileUsage is how much of its file the store uses.
type FileUsage = storage.Usage

// FileUsage does not wait for an entry.
func (s *Store) FileUsage() FileUsage { return s.rows.Usage() }

// FlushSoon begins a flush, which turns the estimates of the FileUsage into a measurement.
func (s *Store) FlushSoon() { s.rows.FlushSoon() }
