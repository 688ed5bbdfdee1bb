package resp

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/resp/internal/scripting"
	"github.com/incrd/incrd/resp/internal/wire"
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

// scriptableCommands returns the command table for scripts. A command that scripts may not call stays in the table,
// with neither plan nor run.
func scriptableCommands() table {
	t := dataCommands()
	for name, cmd := range t {
		keyed := cmd.plan != nil && cmd.flags&(reads|writes) != 0 && cmd.flags&(admin|alone|aboutScripts) == 0
		if !keyed && name != "PING" && name != "ECHO" {
			t[name] = &command{name: name, arity: -1}
		}
	}
	t["SELECT"] = &command{name: "SELECT", arity: 2, run: runSelectInScript}
	for name, arity := range map[string]int{"UUID": -1, "ULID": -1, "TYPEID": -2} {
		t[name] = &command{name: name, arity: arity, run: func(c *conn, args [][]byte) { writeUUIDs(c, args) }}
	}
	t["TIME"] = &command{name: "TIME", arity: 1} // Call answers with the round's time
	return t
}

var errLongCommandReply = fmt.Errorf("a command's reply exceeded the limit of %d KiB within a script; ask for fewer IDs or keys", wire.ChunkBytes>>10)

// Scripts returns what a node's issuer needs to run scripts.
func Scripts(describer issuer.Describer, refusals *issuer.Refusals, log *slog.Logger) pipeline.Scripts {
	server := &Server{commands: scriptableCommands(), describer: describer, cfg: Config{Refusals: refusals, Log: log}}
	return scripting.NewRunner(redisVersion, func() scripting.Commands { return &scriptConn{conn: conn{server: server, batch: new(batch)}} })
}

// A scriptConn implements scripting.Commands with a conn that has no client, so a script's commands are planned and
// rendered by the same code as a client's.
type scriptConn struct {
	conn
	nowMs int64
}

func (s *scriptConn) Begin(database uint8, nowMs int64) { s.plannedDatabase, s.nowMs = database, nowMs }

func (s *scriptConn) Refuse(refusal op.Refusal) { s.noteRefusal(refusal) }

func (s *scriptConn) Reusable() bool { return s.Survives() && cap(s.ops) <= maxBatch }

func (s *scriptConn) Call(args [][]byte, resp3, readOnly bool, run func([]op.Op, []op.Result) error) ([]byte, error) {
	c := &s.conn
	c.Out, c.RESP3 = c.Out[:0], resp3
	cmd, err := c.lookUp(args)
	switch {
	case cmd == nil:
		c.fail(errorUnlessRedisRuns(args[0], fmt.Sprintf("Unknown Redis command called from script: '%s'", clip(args[0], echoBytes))))
	case err != nil:
		c.fail(errArityInScript)
	case cmd.name == "TIME":
		c.Time(s.nowMs)
	case cmd.run != nil:
		cmd.run(c, args)
	case cmd.plan == nil:
		c.fail(notInScripts(cmd))
	case readOnly && cmd.flags&writes != 0:
		c.fail(errWriteInScript)
	default:
		if err := s.runPlanned(cmd, args, run); err != nil {
			return nil, err
		}
	}
	if !c.Survives() {
		return nil, errLongCommandReply
	}
	return c.Out, nil
}

func (s *scriptConn) runPlanned(cmd *command, args [][]byte, run func([]op.Op, []op.Result) error) error {
	c := &s.conn
	defer c.dropOps()
	render, err := cmd.plan(c, args)
	switch {
	case slices.ContainsFunc(c.ops, func(o op.Op) bool { return isTooLong(&o) }):
		err = errLongKey
	case slices.ContainsFunc(c.ops, func(o op.Op) bool { return !o.Kind.Scriptable() }):
		err = notInScripts(cmd)
	}
	if err == nil {
		c.results = slices.Grow(c.results[:0], len(c.ops))[:len(c.ops)]
		if err := run(c.ops, c.results); err != nil {
			return err
		}
		err = firstError(c.results)
	}
	if err != nil {
		c.fail(err)
	} else {
		render(c, c.ops, c.results)
	}
	return nil
}
