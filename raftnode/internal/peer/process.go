package peer

import (
	"cmp"
	"context"
	"errors"
)

// A Position is how far a node has come: a Raft term, and then a log index. Within one term a log never loses an entry
// that is committed or that the term's leader has sent, so a position made of such entries never goes back.
type Position struct {
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
}

// Before compares terms, and then indexes.
func (p Position) Before(o Position) bool {
	return cmp.Or(cmp.Compare(p.Term, o.Term), cmp.Compare(p.Index, o.Index)) < 0
}

// An Incarnation is one start of a process on a data folder. The JSON is on disk as well as on the wire.
type Incarnation struct {
	// Count numbers the folder's starts, from 1. Nonce is random, and tells apart the starts of two copies of a folder.
	Count uint64 `json:"count"`
	Nonce string `json:"nonce"`
}

// A Stage says how far a starting process has come in being accepted by the members.
type Stage string

// The stages, in order. A process takes part in Raft only while Running.
const (
	// Checking asks whether the members would accept the incarnation, and changes nothing there.
	Checking Stage = "checking"
	// Registering asks the members to accept the incarnation in place of the former one.
	Registering Stage = "claiming"
	Running     Stage = "running"
	// Fenced means refused by a member, and is final.
	Fenced Stage = "disowned"
)

// A Process describes the sender of a message, for fencing.
type Process struct {
	Member
	Cluster     string      `json:"cluster,omitempty"`
	Stage       Stage       `json:"stage"`
	Incarnation Incarnation `json:"run"`
	// EarlierNonces identify the folder's last incarnations before this one, oldest first.
	EarlierNonces []string `json:"earlier,omitempty"`
	// Began is the folder's position when the incarnation began, and Now when the message was made.
	Began Position `json:"began"`
	Now   Position `json:"now"`
}

// IsRunning reports whether the process takes part in Raft.
func (p Process) IsRunning() bool { return p.Stage == Running }

// A Fencer describes this process and judges others; see package fencing. A verdict is either an error with the reason
// for a refusal, or a context that ends when the judged process, or this one, must leave Raft.
type Fencer interface {
	// Self describes this process at this moment.
	Self() Process
	// JudgeCaller judges the sender of a hello or a request.
	JudgeCaller(Process) (context.Context, error)
	// ExpectAnswer must be called before a hello or request is sent. The returned function judges who answers.
	ExpectAnswer() func(Process) (context.Context, error)
}

// ErrNotRunning refuses a process that is not at the stage Running.
var ErrNotRunning = errors.New("it is starting, or has been refused")

// A FencedError is another member's verdict that this process has no right to its node ID.
type FencedError struct{ Cause string }

func (e FencedError) Error() string { return e.Cause }
