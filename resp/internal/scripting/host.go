package scripting

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/resp/internal/wire"
)

// These errors end a script, and void the script's commands.
var (
	errNotQuick   = errors.New("the script needs more than a quick run")
	errTooManyOps = fmt.Errorf("script exceeded the limit of %d operations on keys; split the work among several scripts", maxOps)
)

var keySeed = maphash.MakeSeed()

// Commands runs the Redis commands that a script calls. Package resp implements the interface. Each value serves one
// script at a time.
type Commands interface {
	// Begin starts a script in a database, at the time of the leader's round.
	Begin(database uint8, nowMs int64)
	// Call turns a command into operations, passes them to run, and returns the reply in RESP. The reply is valid until
	// the next Call. An error that the script may catch is part of the reply; a returned error ends the script.
	Call(args [][]byte, resp3, readOnly bool, run func([]op.Op, []op.Result) error) ([]byte, error)
	// Refuse records the refusal of a whole script, for the metrics and the log.
	Refuse(op.Refusal)
	// Reusable reports whether the value is intact, and small enough to be pooled for another script.
	Reusable() bool
}

// A host is the state of one run of a script. The host passes the script's commands on, counts their cost, and notes
// which keys they have used. A command may use any key, whether or not it is among the KEYS. Hosts are pooled.
type host struct {
	commands Commands
	// runOps is h.do, bound once so that a command allocates nothing.
	runOps  func([]op.Op, []op.Result) error
	request Request
	reply   wire.Writer

	run      pipeline.ScriptRun
	readOnly bool
	cost     pipeline.ScriptCost
	// seen has the keys that the script has used, and so may know to be missing. A later write to such a key may rely on
	// that knowledge, and is flagged op.AfterRead, so the store can refuse to start the key below its START. The map is
	// indexed by a key's hash, which needs no copy of the key. A collision could only flag one write too many.
	seen map[uint64]bool
}

func (h *host) begin(o *op.Op, run pipeline.ScriptRun) {
	h.request.read(o)
	h.run, h.readOnly, h.reply.Out = run, o.Has(op.ReadOnly), h.reply.Out[:0]
	h.commands.Begin(o.Database, run.NowMs)
	h.cost = pipeline.ScriptCost{Steps: startSteps + 10*len(h.request.Words)}
}

// end drops the references to the request, and reports whether the host may return to the pool.
func (h *host) end() bool {
	clear(h.request.Words)
	clear(h.seen)
	h.request.Source, h.run = nil, pipeline.ScriptRun{}
	return h.commands.Reusable() && h.cost.Ops <= quickOps && cap(h.request.Words) <= wire.LargeCommandArgs && cap(h.reply.Out) <= wire.ChunkBytes
}

// Call implements lua.Host.
func (h *host) Call(args [][]byte, protocol int) ([]byte, error) {
	reply, err := h.commands.Call(args, protocol == 3, h.readOnly, h.runOps)
	h.cost.Steps += len(reply) / 4
	return reply, err
}

func (h *host) do(ops []op.Op, results []op.Result) error {
	if err := h.admit(ops); err != nil {
		return err
	}
	if !h.run.Commands.Do(ops, results) {
		return errNotQuick
	}
	if slices.ContainsFunc(results, func(res op.Result) bool { return res.Cause() == op.StartsHigher }) {
		// A script that caught this error would go on with the start value that it has assumed.
		return results[slices.IndexFunc(results, func(res op.Result) bool { return res.Code >= op.Failed })].Err()
	}
	return nil
}

// admit checks a command's operations against the limits, and sets their op.AfterRead flags.
func (h *host) admit(ops []op.Op) error {
	for i := range ops {
		h.cost.Ops += 1 + (len(ops[i].Key)+len(ops[i].Arg))/opBytes
	}
	switch {
	case h.run.Quick && h.cost.Ops > quickOps:
		return errNotQuick
	case h.run.Spent.Ops+h.cost.Ops > maxOps:
		return errTooManyOps
	}
	for i := range ops {
		o := &ops[i]
		if !o.Kind.OnCounter() {
			continue
		}
		index := maphash.Bytes(keySeed, o.Key)
		// No other client runs between a script's commands, so the script may also rely on a value that it has set.
		if h.seen[index] && o.ReliesOnRead() || o.SetsValue() {
			o.Flags |= op.AfterRead
		}
		h.seen[index] = true
	}
	return nil
}
