package resp

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
)

// Redis's errors, which a script can catch.
const (
	errArityInScript = op.Error("ERR Wrong number of args calling Redis command from script")
	errWriteInScript = op.Error("ERR Write commands are not allowed from read-only scripts.")
)

func notInScripts(cmd *command) error {
	const text = "This Redis command is not allowed from script"
	if slices.Contains(notInRedisScripts, cmd.name) {
		return op.Error("ERR " + text)
	}
	return op.Refuse(op.Unsupported, text)
}

// These end a script, and void its commands.
var (
	errNotQuick         = errors.New("the script needs more than a quick run")
	errManyScriptOps    = fmt.Errorf("script exceeded the limit of %d operations on keys; split the work among several scripts", maxScriptOps)
	errLongCommandReply = fmt.Errorf("a command's reply exceeded the limit of %d KiB within a script; ask for fewer IDs or keys", chunkBytes>>10)
)

// scriptableCommands is the command table as a script sees it. Those that it may not call have no plan and no run.
func scriptableCommands() table {
	t := dataCommands()
	for name, cmd := range t {
		keyed := cmd.plan != nil && cmd.flags&(reads|writes) != 0 && cmd.flags&(admin|alone|scripting) == 0
		if !keyed && name != "PING" && name != "ECHO" {
			t[name] = &command{name: name, arity: -1}
		}
	}
	t["SELECT"] = &command{name: "SELECT", arity: 2, run: runSelectInScript}
	t["UUID"] = &command{name: "UUID", arity: -1, run: func(c *conn, args [][]byte) { writeUUIDs(c, args) }}
	t["TIME"] = &command{name: "TIME", arity: 1} // the host has the round's time
	return t
}

// A scriptHost runs a script's commands, through a connection that has no client.
type scriptHost struct {
	conn    *conn
	request scriptRequest
	reply   writer

	run      pipeline.ScriptRun
	readOnly bool
	cost     pipeline.ScriptCost
	// declared has the first place of each of the request's keys, if they are many.
	declared map[string]int
	// seen says for each of those places whether the script may know that the key is missing.
	seen []bool
}

// noClient breaks a script's connection once a reply is long enough to be sent in parts.
type noClient struct{ net.Conn }

func (noClient) Write([]byte) (int, error) { return 0, net.ErrClosed }

func newScriptHost(server *Server) *scriptHost {
	return &scriptHost{conn: &conn{server: server, batch: new(batch), stream: noClient{}}}
}

func (h *scriptHost) begin(o *op.Op, run pipeline.ScriptRun) {
	h.request.read(o)
	h.run, h.readOnly, h.reply.out = run, o.Has(op.ReadOnly), h.reply.out[:0]
	h.conn.plannedDatabase, h.seen = o.Database, h.seen[:0]
	for range h.request.keys {
		h.seen = append(h.seen, o.Has(op.AfterRead))
	}
	h.cost = pipeline.ScriptCost{Steps: startSteps + 10*len(h.request.words)}
}

// end lets go of the run's memory, and reports whether the host is fit for another.
func (h *scriptHost) end() bool {
	clear(h.request.words)
	h.request.source, h.run, h.declared = nil, pipeline.ScriptRun{}, nil
	return !h.conn.broken && max(cap(h.request.words), cap(h.conn.ops)) <= maxBatch && cap(h.reply.out) <= chunkBytes
}

// Call is that of script.Host.
func (h *scriptHost) Call(args [][]byte, protocol int) ([]byte, error) {
	c := h.conn
	c.out, c.resp3 = c.out[:0], protocol == 3
	cmd, err := c.lookUp(args)
	switch {
	case cmd == nil:
		c.fail(errorUnlessRedisRuns(args[0], "Unknown Redis command called from script"))
	case err != nil:
		c.fail(errArityInScript)
	case cmd.name == "TIME":
		c.time(h.run.NowMs)
	case cmd.run != nil:
		cmd.run(c, args)
	case cmd.plan == nil:
		c.fail(notInScripts(cmd))
	case h.readOnly && cmd.flags&writes != 0:
		c.fail(errWriteInScript)
	default:
		if err := h.runPlanned(cmd, args); err != nil {
			return nil, err
		}
	}
	h.cost.Steps += len(c.out) / 4
	if c.broken {
		return nil, errLongCommandReply
	}
	return c.out, nil
}

func (h *scriptHost) runPlanned(cmd *command, args [][]byte) error {
	c := h.conn
	defer c.dropOps()
	render, err := cmd.plan(c, args)
	switch {
	case slices.ContainsFunc(c.ops, func(o op.Op) bool { return isTooLong(&o) }):
		err = errLongKey
	case slices.ContainsFunc(c.ops, func(o op.Op) bool { return !o.Kind.Scriptable() }):
		err = notInScripts(cmd)
	}
	if err != nil {
		c.fail(err)
		return nil
	}
	if err := h.admit(c.ops); err != nil {
		return err
	}
	c.results = slices.Grow(c.results[:0], len(c.ops))[:len(c.ops)]
	if !h.run.Commands.Do(c.ops, c.results) {
		return errNotQuick
	}
	switch err := firstError(c.results); {
	case err == nil:
		render(c, c.ops, c.results)
	case slices.ContainsFunc(c.results, func(res op.Result) bool { return res.Cause() == op.StartsHigher }):
		return err // a script that caught it would go on with the value that it has assumed
	default:
		c.fail(err)
	}
	return nil
}

func (h *scriptHost) admit(ops []op.Op) error {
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
		if h.seen[place] && reliesOnRead(o) || setsValue(o) {
			o.Flags |= op.AfterRead
		}
		h.seen[place] = true
	}
	return nil
}

// placeOf finds a key among those that the request declares, or returns -1.
func (h *scriptHost) placeOf(key []byte) int {
	const few = 16
	keys := h.request.words[:h.request.keys]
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
