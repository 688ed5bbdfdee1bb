package resp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/resp/internal/wire"
	"github.com/incrd/incrd/snowflake"
)

const (
	// maxBatch is how many operations or replies a batch gathers before running.
	maxBatch = 1024
	// maxBatchScripts is the lower limit for scripts, since each script may have a long reply.
	maxBatchScripts = 32
	// opBytes is roughly the memory that an operation takes on the way to the leader and back.
	opBytes = 256
)

// A batch gathers the commands of a pipeline, so that their operations go to the leader in one call. Each command adds
// operations with add, and ends with expect or replyError. runBatch then runs the operations and writes the replies in
// order.
//
// Arguments and operations point into the connection's input buffer, so a batch must run before Compact.
type batch struct {
	args    [][]byte
	ops     []op.Op
	results []op.Result
	replies []reply
	// ops[:claimed] belong to replies, and ops[claimed:] to the command being planned.
	claimed int
	buffer  []byte
	refusal formatRefusal

	// settings caches the decoding of settingsText, the generator of the latest Snowflake reply.
	settings     snowflake.Generator
	settingsText string
	// template caches the compilation of templateSpec, the FORMAT of the latest ID written or decoded.
	template     serial.Template
	templateSpec string
}

// A render writes a command's reply. runBatch calls the render only if none of the command's operations failed.
type render func(c *conn, ops []op.Op, results []op.Result)

// A reply is a command that waits in the batch for its results.
type reply struct {
	render   render
	command  *command // for the slow log
	from, to int32    // the command's range in ops and results
	// inner is 0 except for EXEC, where the next inner-1 replies are the elements of EXEC's array.
	inner int32
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (c *conn) borrowBatch() {
	c.batch, _ = batches.Get().(*batch)
	c.Out = c.buffer[:0]
	c.Out, c.outage.withheld = append(c.Out, c.outage.withheld...), nil
}

func (c *conn) returnBatch() {
	if cap(c.ops) <= 4*maxBatch && cap(c.args) <= maxBatch && cap(c.replies) <= 4*maxBatch && cap(c.Out) <= 4*wire.ChunkBytes {
		clear(c.args)
		c.buffer = c.Out
		batches.Put(c.batch)
	}
	c.batch, c.Out = nil, nil
}

// add appends an operation to the current command. A command's operations are joined into one atomic block.
func (c *conn) add(o op.Op) {
	blank := c.addBlank()
	o.Database = blank.Database
	*blank = o.With(blank.Flags)
}

// addBlank is the faster form of add, for INCR and SNOWFLAKE. The caller fills in the operation in place, since copying
// a freshly built operation stalls the CPU.
func (c *conn) addBlank() *op.Op {
	c.ops = append(c.ops, op.Op{})
	o := &c.ops[len(c.ops)-1]
	o.Database = c.plannedDatabase
	if len(c.ops)-1 > c.claimed {
		o.Flags = op.Joined
	}
	return o
}

// expect ends the current command, whose reply r will write.
func (c *conn) expect(r render) {
	c.replies = append(c.replies, reply{render: r, command: c.latest, from: int32(c.claimed), to: int32(len(c.ops))})
	c.claimed = len(c.ops)
}

// later writes a reply that needs no operation, after the replies of the commands before it.
func (c *conn) later(write func()) {
	if len(c.replies) == 0 {
		write()
		c.Spill()
	} else {
		c.expect(func(*conn, []op.Op, []op.Result) { write() })
	}
}

// replyError ends the current command with an error, and drops the command's operations.
func (c *conn) replyError(err error) {
	c.dropOps()
	c.outage.note(err) // not only in fail, since later commands may join this batch before fail runs
	c.later(func() { c.fail(err) })
}

// dropOps takes back the current command's operations.
func (c *conn) dropOps() {
	clear(c.ops[c.claimed:])
	c.ops = c.ops[:c.claimed]
}

// runBatch runs the gathered operations and writes the replies.
func (c *conn) runBatch() {
	c.refusal = formatRefusal{}
	if len(c.replies) == 0 {
		return
	}
	if excess := (len(c.ops) - maxBatch) * opBytes; excess > 0 {
		c.Charge(excess)
		defer c.Charge(-excess)
	}
	if len(c.ops) > 0 && c.Survives() {
		c.results = slices.Grow(c.results[:0], len(c.ops))[:len(c.ops)]
		c.runOps()
		c.logChanges()
	}
	for i := 0; i < len(c.replies) && c.Spill(); i++ {
		r := &c.replies[i]
		ops, results := c.ops[r.from:r.to], c.results[r.from:r.to]
		if r.inner > 0 {
			if !c.beginExecReply(int(r.inner-1), results) {
				i += int(r.inner - 1)
			}
		} else if err := firstError(results); err != nil {
			c.fail(err)
		} else {
			r.render(c, ops, results)
		}
	}
	clear(c.ops)
	c.ops, c.replies, c.claimed = c.ops[:0], c.replies[:0], 0
	c.plannedDatabase = c.label.database
}

// runOps sends the batch's operations to the issuer. As in Redis, a write goes on after the client has left. Only
// CLIENT KILL or a shutdown cancels the call, and a long listing also ends when the client leaves.
func (c *conn) runOps() {
	if c.outage.lasts() {
		c.server.cfg.Issuer.DoWithoutLeader(c.token, c.ops, c.results)
		return
	}
	ctx := c.work
	if c.ops[0].ListsMany() {
		var cancel context.CancelFunc
		ctx, cancel = c.WhileConnected(ctx)
		defer cancel()
	}
	began := time.Since(c.since) // reads one clock, where time.Now reads two
	c.server.cfg.Issuer.DoContext(ctx, c.token, c.ops, c.results)
	if took := time.Since(c.since) - began; took >= slowThreshold {
		c.logSlowBatch(took)
	}
}

func firstError(results []op.Result) error {
	for i := range results {
		if results[i].Code >= op.Failed {
			return results[i].Err()
		}
	}
	return nil
}

func renderOK(c *conn, _ []op.Op, _ []op.Result) { c.OK() }

func renderValue(c *conn, _ []op.Op, results []op.Result) { c.Integer(results[0].Value()) }

// renderChanged answers how many operations changed something.
func renderChanged(c *conn, _ []op.Op, results []op.Result) {
	changed := 0
	for i := range results {
		changed += count(results[i].Changed())
	}
	c.Integer(int64(changed))
}

// count is 1 for true and 0 for false. Replies use it to size a map with optional fields.
func count(present bool) int { return int(codec.Bit(present)) }
