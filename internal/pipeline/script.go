package pipeline

import (
	"github.com/incrd/incrd/fsm/op"
)

// Scripts runs the operations of kind op.KindScript for the leader. It is safe for concurrent use.
type Scripts interface {
	// Run changes counters only through the run's Commands, so the planner may run a script again.
	Run(o *op.Op, run ScriptRun) ScriptEnd
}

// ScriptCommands runs the operations of a script's commands. Nobody knows a script's keys before it runs, so each
// command has its token checked, and its keys' range leases used or given back, when the script calls it.
type ScriptCommands interface {
	// Do fills in the results of one command, or reports that the script must end.
	Do(ops []op.Op, results []op.Result) bool
}

// A ScriptRun is one attempt at a script.
type ScriptRun struct {
	Commands ScriptCommands
	// Quick means that the leader's lock is held. Such a run gives up after a fraction of a millisecond.
	Quick bool
	// Spent is what earlier scripts of the same block have used, since they share the limits.
	Spent ScriptCost
	NowMs int64
}

// A ScriptCost is what scripts have used.
type ScriptCost struct {
	// Steps is in units of about 10 ns.
	Steps, Ops, ReplyBytes int
}

// Add returns the sum of two costs.
func (c ScriptCost) Add(more ScriptCost) ScriptCost {
	return ScriptCost{c.Steps + more.Steps, c.Ops + more.Ops, c.ReplyBytes + more.ReplyBytes}
}

// A ScriptEnd is the outcome of a run.
type ScriptEnd struct {
	// Reply is in RESP. It may be an error.
	Reply string
	// Void means that the run's commands must have no effect.
	Void bool
	Cost ScriptCost
}
