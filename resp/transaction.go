package resp

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/resp/internal/wire"
)

var (
	errLongTransaction = op.Refuse(op.OverLimit, "the transaction exceeds the limit of 8 MiB or 100000 arguments; split it")
	errLongWatch       = op.Refuse(op.OverLimit, "the watched keys exceed the limit of 8 MiB or 100000 keys; watch fewer")
)

// sliceBytes is roughly the memory that a kept argument or command takes beyond its own bytes.
const sliceBytes = 48

// A transaction is a connection's MULTI block and watched keys.
type transaction struct {
	open bool
	// commandRefused makes EXEC answer EXECABORT, and watchFailed makes EXEC answer null.
	commandRefused, watchFailed bool

	queued                 []queuedCommand
	queuedArgs, queuedSize int
	watched                map[string]int64 // each key's version
	watchedSize            int
}

type queuedCommand struct {
	*command
	args [][]byte
}

func transactionCommands() []command {
	const control = runsInsideMulti | forTokens
	return []command{
		{name: "MULTI", arity: 1, flags: control, summary: "Begins an atomic block", plan: planMulti},
		{name: "EXEC", arity: 1, flags: control, summary: "Runs the block", plan: planExec},
		{name: "DISCARD", arity: 1, flags: control, summary: "Drops the block", plan: planDiscard},
		{name: "WATCH", arity: -2, flags: control | endsBatch | manyKeys, syntax: "key...", summary: "Makes the next block depend on keys staying as they are", plan: planWatch},
		{name: "UNWATCH", arity: 1, flags: forTokens, summary: "Forgets the watched keys", plan: planUnwatch},
	}
}

func (t *transaction) chargedBytes() int {
	return t.queuedSize + t.watchedSize + (len(t.queued)+t.queuedArgs+len(t.watched))*sliceBytes
}

func (c *conn) resetTransaction() {
	c.Charge(-c.transaction.chargedBytes())
	c.transaction = transaction{}
}

func planMulti(c *conn, _ [][]byte) (render, error) {
	if c.transaction.open {
		return nil, op.Error("ERR MULTI calls can not be nested")
	}
	c.transaction.open = true
	return renderOK, nil
}

func planDiscard(c *conn, _ [][]byte) (render, error) {
	if !c.transaction.open {
		return nil, op.Error("ERR DISCARD without MULTI")
	}
	c.resetTransaction()
	return renderOK, nil
}

func planUnwatch(c *conn, _ [][]byte) (render, error) {
	c.resetTransaction() // inside a block, EXEC has already reset the transaction
	return renderOK, nil
}

func planWatch(c *conn, args [][]byte) (render, error) {
	t := &c.transaction
	if t.open {
		return nil, op.Error("ERR WATCH inside MULTI is not allowed")
	}
	// If the WATCH fails, an EXEC pipelined behind it must not run without the watch. So watchFailed is set now, and
	// restored only on success.
	before := t.watchFailed
	t.watchFailed = true
	if len(t.watched)+len(args)-1 > wire.MaxArgs || t.watchedSize+sizeOf(args[1:]) > wire.MaxCommandBytes {
		return nil, errLongWatch
	}
	return onKeys(op.KindWatch, func(c *conn, ops []op.Op, results []op.Result) {
		charged := t.chargedBytes()
		t.watchFailed = before
		if t.watched == nil {
			t.watched = map[string]int64{}
		}
		for i := range ops {
			if _, already := t.watched[string(ops[i].Key)]; !already {
				t.watched[string(ops[i].Key)] = results[i].Version()
				t.watchedSize += len(ops[i].Key)
			}
		}
		c.Charge(t.chargedBytes() - charged)
		c.OK()
	})(c, args)
}

func sizeOf(args [][]byte) (size int) {
	for _, arg := range args {
		size += len(arg)
	}
	return size
}

func (c *conn) enqueue(cmd *command, args [][]byte) {
	t, size := &c.transaction, sizeOf(args)
	var err error
	switch {
	case cmd.flags&alone != 0:
		err = op.Refuse(op.Unsupported, "Command not allowed inside a transaction")
	case t.queuedArgs+len(args) > wire.MaxArgs || t.queuedSize+size > wire.MaxCommandBytes:
		err = errLongTransaction
	default:
		err = c.mayQueue(cmd, args)
	}
	if err != nil {
		t.commandRefused = true
		c.replyError(err)
		return
	}
	kept := make([][]byte, len(args))
	for i, arg := range args {
		kept[i] = bytes.Clone(arg)
	}
	t.queued = append(t.queued, queuedCommand{cmd, kept})
	t.queuedArgs, t.queuedSize = t.queuedArgs+len(args), t.queuedSize+size
	c.Charge(size + (1+len(args))*sliceBytes)
	c.expect(func(c *conn, _ []op.Op, _ []op.Result) { c.Status("QUEUED") })
}

// mayQueue plans a command and drops the operations, to see whether the token and the active data format allow the
// command. If not, none of the block may run. Any other error is reported in EXEC's reply, as in Redis.
func (c *conn) mayQueue(cmd *command, args [][]byte) error {
	if cmd.flags&(reads|writes) == 0 || cmd.plan == nil {
		return nil
	}
	_, malformed := cmd.plan(c, args)
	defer c.dropOps()
	ops := c.ops[c.claimed:]
	for i := range ops {
		if c.token != "" && !c.server.cfg.Issuer.Permits(c.token, &ops[i]) {
			return issuer.ErrDenied
		}
	}
	if malformed != nil {
		return nil
	}
	return c.requireFormat(ops)
}

// planExec plans the queued commands as one atomic block of operations, led by a guard for each watched key. planExec
// adds the replies to the batch itself, and so returns no render.
func planExec(c *conn, _ [][]byte) (render, error) {
	t := c.transaction
	if !t.open {
		return nil, op.Error("ERR EXEC without MULTI")
	}
	if t.queuedArgs+len(t.watched) > wire.LargeCommandArgs && !c.TakeSlot() {
		return nil, nil // the client has been evicted, and gets no reply
	}
	c.resetTransaction()
	if t.commandRefused {
		return nil, op.Error("EXECABORT Transaction discarded because of previous errors.")
	} else if t.watchFailed {
		return func(c *conn, _ []op.Op, _ []op.Result) { c.NullArray() }, nil
	}
	c.heldBytes += t.chargedBytes() // the operations and replies point into the queued commands
	header, first := len(c.replies), len(c.ops)
	for key, version := range t.watched {
		c.add(op.GuardUnchanged([]byte(key), version))
	}
	c.expect(nil)
	for _, q := range t.queued {
		c.execute(q.command, q.args)
	}
	block := c.ops[first:]
	op.MarkAfterReads(block)
	for i := range block {
		if i > 0 {
			block[i].Flags |= op.Joined
		}
		if i < len(t.watched) {
			block[i] = block[i].Covering(len(block) - i - 1)
		}
	}
	c.replies[header].to, c.replies[header].inner = int32(len(c.ops)), int32(1+len(t.queued))
	return nil, nil
}

// beginExecReply begins EXEC's array. If the block did not run, beginExecReply writes the whole reply and returns
// false.
func (c *conn) beginExecReply(commands int, results []op.Result) bool {
	var last op.Result
	if len(results) > 0 {
		last = results[len(results)-1]
	}
	switch last.Code {
	case op.Aborted:
		c.NullArray()
	case op.Rejected:
		c.fail(last.Err())
	default:
		c.Array(commands)
		return true
	}
	return false
}
