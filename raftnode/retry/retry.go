// Package retry decides whether a call to the leader is tried again, and what its caller is told in the end. It does no
// I/O and reads no clock, so a real node and the simulation run the same code.
//
// A call is a session's next request. If any of the call reaches the log, the store keeps its results
// under the session, and a later attempt gets those results and does not run. That rests on three rules:
//
//   - Every attempt after one with an unknown outcome is marked as a retry. Only then does the leader look for results.
//   - A retry carries the store's generation from before the first attempt, so the leader can tell
//     a call that never ran from one whose results have been forgotten.
//   - A session whose call may yet apply is never used again, because the store keeps only a session's latest results.
package retry

import (
	"errors"
	"time"

	"github.com/incrd/incrd/internal/pipeline"
)

// maxPause is the longest pause between two attempts at another node.
const maxPause = 20 * time.Millisecond

// Attempts are those at one call.
type Attempts struct {
	call     *pipeline.Call
	patience time.Duration
	deadline time.Time
	pause    time.Duration
}

// Begin makes a call its session's next request. generation is that of this node's
// store, and patience how long all attempts may take.
func Begin(call *pipeline.Call, generation int64, patience time.Duration) Attempts {
	call.ID.Seq++
	call.Retry, call.Generation, call.Delay = false, generation, 0
	return Attempts{call: call, patience: patience, pause: time.Millisecond}
}

// Deadline is when the call is given up. The first use sets it, so a call that
// the leader's cache answers at once needs no reading of the clock.
func (a *Attempts) Deadline(now time.Time) time.Time {
	if a.deadline.IsZero() {
		a.deadline = now.Add(a.patience)
	}
	return a.deadline
}

// Failed takes an attempt that has ended with pipeline.ErrNoLeader or ErrUnknown. It returns how long
// to wait before Verdict, unless the leader changes sooner. remote means that another node led.
func (a *Attempts) Failed(err error, now time.Time, remote bool) (wait time.Duration) {
	a.call.Retry, a.call.Delay = a.call.Retry || errors.Is(err, pipeline.ErrUnknown), 0
	wait = a.Deadline(now).Sub(now)
	if remote { // this node does not hear when the other is ready
		wait, a.pause = min(wait, a.pause), min(2*a.pause, maxPause)
	}
	return wait
}

// Verdict returns nil if there is to be another attempt, and otherwise the caller's error.
func (a *Attempts) Verdict(now time.Time, stopping bool) error {
	switch {
	case now.Before(a.deadline) && !stopping:
		return nil
	case a.call.Retry:
		return pipeline.ErrUnknown
	default:
		return pipeline.ErrNoLeader
	}
}

// KeepsSession reports whether the session of a call that has ended with an error, or nil, may be used again.
func KeepsSession(err error) bool { return !errors.Is(err, pipeline.ErrUnknown) }
