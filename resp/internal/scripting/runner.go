// Package scripting runs clients' Lua scripts on the leader. The package has the request that carries a script to the
// leader, the cache of compiled scripts, and the limits on a script's commands. Package lua has the sandbox, and
// package resp supplies the commands.
//
// A script may run twice. The quick run has small limits, happens under the leader's lock, and may use only range
// leases. If the quick run is void, the planner runs the script again in a round, with the full limits.
package scripting

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/resp/internal/lua"
)

const (
	// The scripts of one MULTI block share maxOps, MaxReplyBytes and the sandbox's limit on steps.
	maxOps = 8192
	// MaxReplyBytes bounds the scripts' replies, which are written to the log.
	MaxReplyBytes = 256 << 10
	// An operation counts once more for each opBytes of its key and request ID.
	opBytes = 256
	// The limits of a quick run.
	quickOps, quickRequestBytes = 64, 16 << 10

	// The cost in steps of starting a run, and of compiling one byte of source.
	startSteps, compileSteps = 100, 40
)

var errLongReply = fmt.Errorf("the replies of scripts exceed the limit of %d KiB; return less", MaxReplyBytes>>10)

// A runner runs the scripts of all nodes' clients while its node leads.
type runner struct {
	redisVersion string
	cache        *cache
	hosts        sync.Pool // of *host
}

// NewRunner returns the script runner of a node. Scripts see redisVersion as redis.REDIS_VERSION. newCommands is called
// once for each pooled host.
func NewRunner(redisVersion string, newCommands func() Commands) pipeline.Scripts {
	return &runner{redisVersion: redisVersion, cache: newCache(), hosts: sync.Pool{New: func() any {
		h := &host{commands: newCommands(), seen: map[uint64]bool{}}
		h.runOps = h.do
		return h
	}}}
}

func (r *runner) Run(o *op.Op, run pipeline.ScriptRun) pipeline.ScriptEnd {
	if run.Quick && len(o.Arg) > quickRequestBytes {
		return pipeline.ScriptEnd{Void: true}
	}
	h, _ := r.hosts.Get().(*host)
	h.begin(o, run)
	var sha digest
	copy(sha[:], o.Key)
	err := r.serve(h, sha)
	if err == nil && run.Spent.ReplyBytes+len(h.reply.Out) > MaxReplyBytes {
		err = errLongReply
	}
	if err != nil && !run.Quick {
		h.refuse(err)
	}
	h.cost.ReplyBytes = len(h.reply.Out)
	end := pipeline.ScriptEnd{Reply: string(h.reply.Out), Void: err != nil, Cost: h.cost}
	if h.end() {
		r.hosts.Put(h)
	}
	return end
}

// refuse replaces the script's reply with a refusal. Any error without a cause of its own comes from a limit that Redis
// does not have.
func (h *host) refuse(err error) {
	refusal, ok := errors.AsType[op.Refusal](err)
	if _, missing := errors.AsType[*lua.MissingLibraryError](err); missing {
		refusal = op.Refuse(op.Unsupported, err.Error())
	} else if !ok {
		refusal = op.Refuse(op.OverLimit, err.Error())
	}
	h.commands.Refuse(refusal)
	h.reply.Out = h.reply.Out[:0]
	h.reply.ErrorReply(refusal)
}

// serve writes the reply, or returns why the run is void.
func (r *runner) serve(h *host, sha digest) error {
	program, action := r.cache.find(sha), h.request.Action
	limits := lua.QuickLimits()
	if !h.run.Quick {
		limits = lua.FullLimits()
	}
	switch {
	case action == Find:
		h.reply.Integer(codec.Bit(program != nil))
		return nil
	case h.run.Quick && (program == nil || action == Forget):
		return errNotQuick // a script that is parked earlier in the round may yet change the cache
	case h.run.Spent.Steps >= limits.Steps:
		return &lua.LimitError{Limit: lua.Steps, Max: limits.Steps}
	case action == Forget:
		r.cache.clear()
		h.reply.OK()
		return nil
	case program == nil && action == EvalKnown:
		h.reply.ErrorReply(ErrNoScript)
		return nil
	case program == nil:
		h.cost.Steps += compileSteps * len(h.request.Source)
		var err error
		program, err = lua.Compile(h.request.Source)
		if fault, ok := errors.AsType[*lua.CompileError](err); ok && fault.OverLimit {
			h.refuse(err)
			return nil
		} else if err != nil {
			h.reply.ErrorReply(op.Error("ERR " + err.Error()))
			return nil
		}
		r.cache.add(sha, program)
	}
	if action == Load {
		h.reply.Bulk(program.SHA())
		return nil
	}
	limits.Steps -= h.run.Spent.Steps
	h.readOnly = h.readOnly || program.NoWrites()
	words, keys := h.request.Words, h.request.Keys
	result, err := program.Run(h, lua.Input{
		Keys: words[:keys], Args: words[keys:], Protocol: 2 + int(codec.Bit(h.request.RESP3)),
		Limits: limits, Seed: rand.Int32(), RedisVersion: r.redisVersion,
	}, h.reply.Out)
	h.reply.Out = result.Reply
	h.cost.Steps += result.Steps
	return err
}
