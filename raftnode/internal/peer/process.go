package peer

import (
	"cmp"
	"context"
	"errors"
)

// A Position is how far a node has come: its Raft term, and then an index of its log.
// A log may be cut back only in a later term, or beyond what is committed or what the
// term's leader has sent.
type Position struct {
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
}

// Before compares terms, and then indexes.
func (p Position) Before(o Position) bool {
	return cmp.Or(cmp.Compare(p.Term, o.Term), cmp.Compare(p.Index, o.Index)) < 0
}

// A Incarnation is one start of a process on a data folder. Its JSON is on disk as well as on the wire.
type Incarnation struct {
	// Count is its place among the folder's runs, from 1, and Nonce is random.
	Count uint64 `json:"count"`
	Nonce string `json:"nonce"`
}

// A Stage says how far a process has been let in.
type Stage string

// The stages, in their order. A process takes part in Raft only while it is Running.
const (
	// Checking asks whether members would accept the run, and changes nothing there.
	Checking Stage = "checking"
	// Registering asks them to accept it.
	Registering Stage = "claiming"
	Running     Stage = "running"
	// Fenced is for good.
	Fenced Stage = "disowned"
)

// A Process says which process sends a message.
type Process struct {
	Member
	Cluster     string      `json:"cluster,omitempty"`
	Stage       Stage       `json:"stage"`
	Incarnation Incarnation `json:"run"`
	// EarlierNonces has the nonces of the folder's last runs before this one, oldest first.
	EarlierNonces []string `json:"earlier,omitempty"`
	// Began is where the folder was when the run began, and Now where it is.
	Began Position `json:"began"`
	Now   Position `json:"now"`
}

// IsRunning reports whether the process takes part in Raft.
func (s Process) IsRunning() bool { return s.Stage == Running }

// A Fencer vouches for this process, and judges others by their standing.
// A verdict is an error, or a context that ends when the process that was
// judged, or this one, must no longer take part in Raft.
type Fencer interface {
	// Self describes this process at this moment.
	Self() Process
	// JudgeCaller judges the sender of a hello or a request. Its error gives the cause.
	JudgeCaller(Process) (context.Context, error)
	// ExpectAnswer is called before a hello or request is sent. Its result judges who answers.
	ExpectAnswer() func(Process) (context.Context, error)
}

// ErrNotRunning keeps a process out that the members have not let in.
var ErrNotRunning = errors.New("it is starting, or has been refused")

// A FencedError says that this process is not the one that has the right to its node's ID.
type FencedError struct{ Cause string }

func (e FencedError) Error() string { return e.Cause }
