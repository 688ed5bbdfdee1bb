package consensus

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

var errStuck = errors.New("its disk does not answer")

// An inbox stands between the network and raft's main loop, which takes no call while it waits for the disk.
//
// Meanwhile the inbox answers heartbeats, so that a slow sync on the followers does not depose their leader. It changes
// nothing in raft, and only notes who has called. A main loop that has taken nothing for the commit timeout is of no
// use to a leader, so its calls are refused from then on, and do not pile up.
type inbox struct {
	cfg   *Config
	calls chan raft.RPC
	done  <-chan struct{} // closed when the instance stops
	// wake prompts a fresh look at who leads.
	wake func()

	takenAt atomic.Pointer[time.Time] // when the main loop last took a call
	missed  atomic.Pointer[missedBeat]
	rival   atomic.Pointer[rival]
}

// A missedBeat is the latest heartbeat of the highest term that the main loop has not taken.
type missedBeat struct {
	termPeer
	at time.Time
}

func newInbox(cfg *Config, done <-chan struct{}, wake func()) *inbox {
	in := &inbox{cfg: cfg, calls: make(chan raft.RPC), done: done, wake: wake}
	in.takenAt.Store(new(time.Now()))
	in.missed.Store(new(missedBeat))
	return in
}

// run passes calls on until the instance stops.
func (in *inbox) run(from <-chan raft.RPC) {
	for {
		select {
		case call := <-from:
			if req, ok := call.Command.(*raft.RequestPreVoteRequest); ok {
				call = in.watchPreVote(call, req)
			}
			select {
			case in.calls <- call:
				in.takenAt.Store(new(time.Now()))
			default:
				go in.hold(call)
			}
		case <-in.done:
			return
		}
	}
}

// hold keeps a call for a busy main loop, or answers in its place.
func (in *inbox) hold(call raft.RPC) {
	req, heartbeat := call.Command.(*raft.AppendEntriesRequest)
	heartbeat = heartbeat && isHeartbeat(req)
	patience := in.cfg.CommitTimeout
	if heartbeat {
		patience = in.cfg.ElectionTimeout / 10
	}
	select {
	case in.calls <- call:
		in.takenAt.Store(new(time.Now()))
		return
	case <-in.done:
		return
	case <-time.After(patience):
	}
	if call.Reader != nil {
		_, _ = io.Copy(io.Discard, call.Reader) // raft would take the rest of a snapshot for calls
	}
	if heartbeat {
		in.noteMissed(termPeer{req.Term, raft.ServerID(req.ID)})
	}
	if !heartbeat || in.untakenFor() > in.cfg.CommitTimeout {
		call.Respond(nil, errStuck)
		return
	}
	// The answer must not be a success, which tells the leader's fencer that this node has stored the leader's term.
	call.Respond(new(raft.AppendEntriesResponse), nil)
}

func (in *inbox) noteMissed(from termPeer) {
	old := in.missed.Load()
	if from.term >= old.term && in.missed.CompareAndSwap(old, &missedBeat{from, time.Now()}) && from != old.termPeer {
		in.wake()
	}
}

func (in *inbox) untakenFor() time.Duration { return time.Since(*in.takenAt.Load()) }
