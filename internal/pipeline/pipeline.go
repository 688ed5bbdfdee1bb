// Package pipeline has what passes between the node that routes a client's
// pipeline and the planner that serves it, so that neither imports the other.
package pipeline

import (
	"errors"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

// The ways in which a call can fail.
var (
	// ErrNoLeader means that no leader took the call.
	ErrNoLeader = errors.New("no leader is available")
	// ErrUnknown means that the call may or may not have taken effect.
	ErrUnknown = errors.New("the leader was lost before it answered")
)

// A Call is one pipeline of operations on its way to the leader.
type Call struct {
	ID op.RequestID
	// Retry means that an earlier attempt may have reached the log.
	Retry bool
	// Generation is the generation of the sender's store before the first attempt. With it the leader
	// tells a retry that never ran from one whose results have been forgotten.
	Generation int64
	Token      op.TokenHash
	Ops        []op.Op

	// Results has one place for each operation.
	Results []op.Result
	// Delay is how long the sender must wait before it replies to the client.
	Delay time.Duration
	// Finish is called once, with nil, ErrNoLeader or ErrUnknown. It does not block.
	Finish func(error)
	// Detach, unless nil, replaces Ops and Results with copies that the call owns. Submit calls
	// it before parking the call, so that the sender can stop waiting and reuse its buffers.
	Detach func()
}

// An Instant is one reading of both kinds of time.
type Instant struct {
	// Elapsed is monotonic, and counts from the node's start.
	Elapsed time.Duration
	// UnixMs is this node's wall clock if the majority of voters agrees with it,
	// and the majority's time otherwise. It may step either way.
	UnixMs int64
}

// FirstDeferred returns where the operations begin that the leader has deferred, or -1. None of
// them has run, and they reach to the end of the call. The sender sends them again as a new call.
func FirstDeferred(results []op.Result) int {
	return slices.IndexFunc(results, func(res op.Result) bool {
		deferred, _ := res.Deferred()
		return deferred
	})
}
