package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// Requests fill the log even if they leave the store as it is, and on a small disk they can do so faster than the
// members take snapshots. So while a majority has no room for more log, rounds are small, and large calls wait for a
// compaction. Small calls go on, since they serve existing keys and delete others.
//
// A small disk also bounds a single entry. A pipeline is then split among entries, and too large a block is refused.

const (
	// smallCallBytes has room for any one command on one key. A round takes about as much while the log is full.
	smallCallBytes = 4 << 10
	// opBytes is about what an operation and its result take in an entry, beyond the key and the argument.
	opBytes = 16
	// maxFullLogTime is how long the log may be full before large calls are refused, and no longer kept waiting.
	maxFullLogTime = 10 * time.Second
)

var errFullLog = op.Refuse(op.Full, "the cluster is short of disk, and has no room to log a script or so many keys at once; "+
	"send short commands one by one, and enlarge the disks or delete keys")

// measureRoom gives a round its limits, and notes whether the log is full.
func (p *Planner) measureRoom(r *Round) {
	if p.format < dataformat.V3 || p.cfg.Room == nil {
		return
	}
	room, wasFull := p.cfg.Room(), p.logIsFull
	r.room, p.logIsFull = room, op.Reached(p.cfg.Store.State().LoggedBytes, room.MaxLoggedBytes)
	if !wasFull {
		p.logFullSince = p.now.Elapsed
	}
}

// entryBytes is about what operations add to an entry.
func entryBytes(ops []op.Op) (bytes int64) {
	for i := range ops {
		bytes += int64(len(ops[i].Key) + len(ops[i].Arg) + opBytes)
	}
	return bytes
}

// isLarge reports whether operations may add much to an entry. A script's size says nothing of its effects.
func isLarge(ops []op.Op) bool {
	return entryBytes(ops) > smallCallBytes || slices.ContainsFunc(ops, isScript)
}

// fillsDisk reports whether the round has taken as much as the members' disks allow for an entry.
func (d *draft) fillsDisk() bool {
	limit := d.round.room.MaxCallBytes
	if d.planner.logIsFull {
		limit = smallCallBytes
	}
	return op.Reached(int64(d.takenBytes+d.takenOps*opBytes), limit)
}

func refuseLargeBlock(limit int64) error {
	return op.Refuse(op.Full, fmt.Sprintf("the disks have room to log %d KiB of one command, transaction or script; split it, or enlarge the disks", limit>>10))
}

// awaitLogRoom keeps a large call waiting, or refuses the call if compaction has brought no room for long.
func (d *draft) awaitLogRoom(call parkedCall) {
	p := d.planner
	if p.now.Elapsed-p.logFullSince >= maxFullLogTime {
		d.takenOps += len(call.Ops)
		op.Reject(call.Results[call.from:], errFullLog)
		call.Finish(nil)
		return
	}
	if call.deferAt == 0 {
		call.deferAt = p.now.Elapsed + maxChangeWait
	}
	d.keepOrDefer(call)
}
