package consensus

import (
	"errors"
	"time"
)

var errSilent = errors.New("this node has fallen silent, so that another is elected")

// A yielding is a leader's decision to let itself be replaced.
type yielding struct {
	term uint64
	// abstainUntil is when the node may stand for election again. Its log is the longest, so it would often win.
	abstainUntil time.Time
}

// Yield gives up the lead of a Raft term as a crash would: the node falls silent, and the others elect a successor.
// Unlike a handover, that needs neither this node's disk nor raft's main loop, which may be waiting for the disk.
func (r *Raft) Yield(term uint64) {
	r.yielded.Store(&yielding{term, time.Now().Add(10 * r.timeouts.Load().silence)})
	r.wakeView()
}

// silentIn reports whether this node must send nothing as the leader of a term. raft's heartbeats never touch the disk,
// so a leader whose disk hangs falls silent by itself, whatever it knows of the others.
func (r *Raft) silentIn(term uint64) bool {
	return term == r.yielded.Load().term || r.syncs.pending() > r.cfg.CommitTimeout
}

func (r *Raft) abstains() bool { return time.Now().Before(r.yielded.Load().abstainUntil) }
