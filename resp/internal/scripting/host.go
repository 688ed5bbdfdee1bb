package scripting

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/resp/internal/wire"
)

// These end a script, and void its commands.
var (
	errNotQuick      = errors.New("the script needs more than a quick run")
	errManyScriptOps = fmt.Errorf("script exceeded the limit of %d operations on keys; split the work among several scripts", maxScriptOps)
)

// Commands is the command table as one script at a time sees it.
type Commands interface {
	// Begin starts a script in a database, at the time of the leader's round.
	Begin(database uint8, nowMs int64)
	// Call runs a command, and has run fill in the results of its operations. It returns the
	// reply in RESP, which lasts until the next call. An error ends the script.
	Call(args [][]byte, resp3, readOnly bool, run func([]op.Op, []op.Result) error) ([]byte, error)
	// Refuse counts a refusal of a whole script.
	Refuse(op.Refusal)
	// Reusable reports whether the buffers are fit to be kept for another script.
	Reusable() bool
}

// A host runs a script's commands, and keeps the script within its limits and its declared keys.
type host struct {
	commands Commands
	// runOps is h.do, bound once so that a command allocates nothing.
	runOps  func([]op.Op, []op.Result) error
	request Request
	reply   wire.Writer

	run      pipeline.ScriptRun
	readOnly bool
	cost     pipeline.ScriptCost
	// declared has the first place of each of the request's keys, if they are many.
	declared map[string]int
	// seen says for each of those places whether the script may know that the key is missing.
	seen []bool
}

func (h *host) begin(o *op.Op, run pipeline.ScriptRun) {
	h.request.read(o)
	h.run, h.readOnly, h.reply.Out = run, o.Has(op.ReadOnly), h.reply.Out[:0]
	h.commands.Begin(o.Database, run.NowMs)
	h.seen = h.seen[:0]
	for range h.request.Keys {
		h.seen = append(h.seen, o.Has(op.AfterRead))
	}
	h.cost = pipeline.ScriptCost{Steps: startSteps + 10*len(h.request.Words)}
}

// end lets go of the run's memory, and reports whether the host is fit for another.
func (h *host) end() bool {
	clear(h.request.Words)
	h.request.Source, h.run, h.declared = nil, pipeline.ScriptRun{}, nil
	return h.commands.Reusable() && cap(h.request.Words) <= wire.LargeCommandArgs && cap(h.reply.Out) <= wire.ChunkBytes
}

// Call is that of lua.Host.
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

func (h *host) admit(ops []op.Op) error {
	for i := range ops {
		h.cost.Ops += 1 + (len(ops[i].Key)+len(ops[i].Arg))/scriptOpBytes
	}
	switch {
	case h.run.Quick && h.cost.Ops > quickScriptOps:
		return errNotQuick
	case h.run.Spent.Ops+h.cost.Ops > maxScriptOps:
		return errManyScriptOps
	}
	for i := range ops {
		o := &ops[i]
		if !o.Kind.OnCounter() {
			continue
		}
		place := h.placeOf(o.Key)
		if place < 0 {
			return op.Refuse(op.Unsupported, fmt.Sprintf("the script uses the key %s, which it has not declared; pass it among the KEYS", op.Quote(o.Key)))
		}
		// Nothing can come between a script's commands, so it may rely on a value that it has set.
		if h.seen[place] && o.ReliesOnRead() || o.SetsValue() {
			o.Flags |= op.AfterRead
		}
		h.seen[place] = true
	}
	return nil
}

// placeOf finds a key among those that the request declares, or returns -1.
func (h *host) placeOf(key []byte) int {
	const few = 16
	keys := h.request.Words[:h.request.Keys]
	if len(keys) <= few {
		return slices.IndexFunc(keys, func(declared []byte) bool { return bytes.Equal(declared, key) })
	}
	if h.declared == nil {
		h.declared = make(map[string]int, len(keys))
		for place, declared := range slices.Backward(keys) {
			h.declared[string(declared)] = place
		}
	}
	if place, ok := h.declared[string(key)]; ok {
		return place
	}
	return -1
}
