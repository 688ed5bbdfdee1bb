package resp

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/resp/internal/lua"
)

const (
	// The scripts of one block share these limits, and the sandbox's on steps.
	maxScriptOps        = 8192
	maxScriptReplyBytes = 256 << 10
	// An operation counts once more for each scriptOpBytes of its key and request ID.
	scriptOpBytes = 256
	// A quick run takes at most these.
	quickScriptOps, quickRequestBytes = 64, 16 << 10

	// What a run and each byte of a source cost, in steps.
	startSteps, compileSteps = 100, 40
)

var errLongScriptReply = fmt.Errorf("the replies of scripts exceed the limit of %d KiB; return less", maxScriptReplyBytes>>10)

// A scriptRunner runs the scripts of all nodes' clients while its node leads.
type scriptRunner struct {
	cache *scriptCache
	hosts sync.Pool // of *scriptHost
}

// Scripts returns what a node's issuer needs to run scripts. Only incrd's own packages can use it.
func Scripts(refusals *issuer.Refusals, log *slog.Logger) pipeline.Scripts {
	commands := &Server{commands: scriptableCommands(), cfg: Config{Refusals: refusals, Log: log}}
	return &scriptRunner{cache: newScriptCache(), hosts: sync.Pool{New: func() any { return newScriptHost(commands) }}}
}

func (r *scriptRunner) Run(o *op.Op, run pipeline.ScriptRun) pipeline.ScriptEnd {
	if run.Quick && len(o.Arg) > quickRequestBytes {
		return pipeline.ScriptEnd{Void: true}
	}
	h, _ := r.hosts.Get().(*scriptHost)
	h.begin(o, run)
	var name scriptName
	copy(name[:], o.Key)
	err := r.serve(h, name)
	if err == nil && run.Spent.ReplyBytes+len(h.reply.out) > maxScriptReplyBytes {
		err = errLongScriptReply
	}
	if err != nil && !run.Quick {
		h.refuse(err)
	}
	h.cost.ReplyBytes = len(h.reply.out)
	end := pipeline.ScriptEnd{Reply: string(h.reply.out), Void: err != nil, Cost: h.cost}
	if h.end() {
		r.hosts.Put(h)
	}
	return end
}

// refuse replaces the reply. An error that is no op.Refusal is that of a limit which Redis does not have.
func (h *scriptHost) refuse(err error) {
	refusal, ok := errors.AsType[op.Refusal](err)
	if _, missing := errors.AsType[*lua.MissingLibraryError](err); missing {
		refusal = op.Refuse(op.Unsupported, err.Error())
	} else if !ok {
		refusal = op.Refuse(op.OverLimit, err.Error())
	}
	h.conn.out = h.conn.out[:0]
	h.conn.fail(refusal)
	h.reply.out = append(h.reply.out[:0], h.conn.out...)
}

// serve writes the reply, or returns why the run is void.
func (r *scriptRunner) serve(h *scriptHost, name scriptName) error {
	program, action := r.cache.find(name), h.request.action
	limits := lua.QuickLimits()
	if !h.run.Quick {
		limits = lua.FullLimits()
	}
	switch {
	case action == findScript:
		h.reply.integer(int64(count(program != nil)))
		return nil
	case h.run.Quick && (program == nil || action == forgetScripts):
		return errNotQuick // an earlier script of the round may yet load it
	case h.run.Spent.Steps >= limits.Steps:
		return &lua.LimitError{Limit: lua.Steps, Max: limits.Steps}
	case action == forgetScripts:
		r.cache.clear()
		h.reply.ok()
		return nil
	case program == nil && action == evalKnown:
		h.reply.fail(errNoScript)
		return nil
	case program == nil:
		h.cost.Steps += compileSteps * len(h.request.source)
		var err error
		program, err = lua.Compile(h.request.source)
		if fault, ok := errors.AsType[*lua.CompileError](err); ok && fault.OverLimit {
			h.refuse(err)
			return nil
		} else if err != nil {
			h.reply.fail(op.Error("ERR " + err.Error()))
			return nil
		}
		r.cache.add(name, knownScript{program, len(h.request.source)})
	}
	if action == loadScript {
		h.reply.bulk(program.SHA())
		return nil
	}
	limits.Steps -= h.run.Spent.Steps
	h.readOnly = h.readOnly || program.NoWrites()
	words, keys := h.request.words, h.request.keys
	result, err := program.Run(h, lua.Input{
		Keys: words[:keys], Args: words[keys:], Protocol: 2 + count(h.request.resp3),
		Limits: limits, Seed: rand.Int32(), RedisVersion: redisVersion,
	}, h.reply.out)
	h.reply.out = result.Reply
	h.cost.Steps += result.Steps
	return err
}
