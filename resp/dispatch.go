package resp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/resp/internal/wire"
)

func (t table) find(name []byte) *command {
	var upper [32]byte
	if len(name) > len(upper) {
		return nil
	}
	for i, c := range name {
		upper[i] = c
		if c >= 'a' && c <= 'z' {
			upper[i] -= 'a' - 'A'
		}
	}
	return t[string(upper[:len(name)])]
}

// lookUp finds the command or subcommand that args name, and checks the arity. A wrong arity returns the command along
// with the error.
func (c *conn) lookUp(args [][]byte) (*command, error) {
	cmd := c.latest
	if cmd == nil || string(args[0]) != cmd.name && !wire.Is(args[0], cmd.name) {
		cmd = c.server.commands.find(args[0])
		if cmd == nil {
			return nil, unknownCommand(args)
		}
		c.latest = cmd
	}
	if cmd.sub != nil && len(args) > 1 {
		sub := cmd.sub.find(args[1])
		if sub == nil {
			return nil, op.Error(fmt.Sprintf("ERR unknown subcommand '%s'. Try %s HELP.", clip(args[1], echoBytes), cmd.name))
		}
		cmd = sub
	}
	if len(args) != cmd.arity && (cmd.arity > 0 || len(args) < -cmd.arity) {
		return cmd, wrongArity(cmd.name)
	}
	return cmd, nil
}

// dispatch checks a client's command, and then queues the command in the open MULTI block or adds it to the batch.
func (c *conn) dispatch(args [][]byte) {
	cmd, err := c.lookUp(args)
	if err == nil {
		err = c.mayRun(cmd)
	}
	switch {
	case err != nil && cmd != nil && cmd.name == "EXEC":
		// After any reply to EXEC, the client considers the block ended.
		c.resetTransaction()
		c.replyError(op.Error("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(err.Error(), "ERR ")))
	case err != nil:
		c.transaction.commandRefused = c.transaction.open
		c.replyError(err)
	case c.transaction.open && cmd.flags&runsInsideMulti == 0:
		c.enqueue(cmd, args)
	case cmd.flags&alone != 0:
		c.runBatch()
		c.execute(cmd, args)
		c.runBatch()
	default:
		c.execute(cmd, args)
	}
	c.caching = c.caching && c.transaction.open || err == nil && cmd.flags&caches != 0 && wire.Is(args[2], "YES")
	c.scripted = false
	if len(c.ops) >= maxBatch || len(c.replies) >= maxBatch || err == nil && cmd.flags&endsBatch != 0 || c.selecting() || !c.mayGrow() {
		c.runBatch()
	}
}

func (c *conn) mayRun(cmd *command) error {
	switch {
	case cmd.flags&noAuth != 0:
	case !c.authenticated:
		return errNoAuth
	case c.token != "" && !c.tokenMayRun(cmd):
		return issuer.ErrDenied
	case c.caching && cmd.flags&reads != 0:
		// rueidis ignores the refusal of CLIENT CACHING, and would cache this reply.
		return errNoCaching
	}
	if c.subscriptions.bytes > 0 && !c.RESP3 && cmd.flags&whileSubscribed == 0 {
		return op.Error(fmt.Sprintf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET "+
			"are allowed in this context", strings.ToLower(cmd.name)))
	}
	return nil
}

// execute adds a command's operations and its reply to the batch.
func (c *conn) execute(cmd *command, args [][]byte) {
	switch {
	case cmd.plan != nil:
		if r, err := c.planned(cmd, args); err != nil {
			c.replyError(err)
		} else if r != nil {
			if cmd.audited() {
				c.noteChange(cmd, args)
			}
			c.expect(r)
		}
	case len(c.replies) == 0:
		cmd.run(c, args)
		c.Spill()
	default:
		kept := slices.Clone(args)
		c.heldBytes += len(args) * sliceBytes
		c.later(func() { cmd.run(c, kept) })
	}
}

// planned adds a command's operations to the batch, and checks their sizes and data format. The checks come before the
// log, since an entry that cannot be applied would stop every node.
func (c *conn) planned(cmd *command, args [][]byte) (render, error) {
	r, err := cmd.plan(c, args)
	ops := c.ops[c.claimed:]
	for i := range ops {
		if isTooLong(&ops[i]) {
			return nil, errLongKey
		}
		c.include(&ops[i])
	}
	if err != nil {
		return nil, err
	}
	return r, c.requireFormat(ops)
}

func isTooLong(o *op.Op) bool {
	switch {
	case len(o.Key) > op.MaxKeyBytes:
		return true
	case o.Kind == op.KindLookUp || o.Kind == op.KindVoid:
		return len(o.Arg) > op.MaxIDBytes+op.MaxKeyBytes // SEQ.VOID also has a reason
	default:
		return len(o.Arg) > op.MaxKeyBytes && o.Kind != op.KindScript && o.Kind != op.KindConfigure && o.Kind != op.KindTryConfigure
	}
}
