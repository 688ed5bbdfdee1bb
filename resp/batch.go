package resp

import (
	"bytes"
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

// maxBatch is how many operations or replies a batch gathers before running, if the budget lets the batch grow.
const maxBatch = 1024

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
	footprint
	// usedBytes is the largest presentBytes since the batch was borrowed, plus the last replies.
	usedBytes int
	buffer    []byte
	refusal   formatRefusal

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

// A borrower is charged for a large batch's storage. With a single pool, one client's long pipelines would in time
// enlarge every other client's batch.
var smallBatches, largeBatches = sync.Pool{New: func() any { return new(batch) }}, sync.Pool{}

// A connection asks for a large batch if its input exceeds longInputBytes, or its latest batch used longUseBytes.
const longInputBytes, longUseBytes = 1 << 10, wire.OwnOutputBytes / 2

func (c *conn) borrowBatch() {
	c.wantsLargeBatch = c.wantsLargeBatch && c.HasRoomFor(maxBatch*opBytes)
	if c.wantsLargeBatch {
		c.batch, _ = largeBatches.Get().(*batch)
	}
	if c.batch == nil {
		c.batch, _ = smallBatches.Get().(*batch)
	}
	c.SetOut(append(c.buffer[:0], c.Out...))
	c.buffer, c.usedBytes = nil, 0
	c.chargeBatch(0)
}

// returnBatch leaves in Out only the replies that an outage withholds.
func (c *conn) returnBatch() {
	var withheld []byte
	if len(c.Out) > 0 {
		withheld = bytes.Clone(c.Out)
	}
	clear(c.args[:cap(c.args)])
	c.buffer = c.Out
	asked := c.wantsLargeBatch
	c.wantsLargeBatch = c.usedBytes > longUseBytes
	if c.isSmall() {
		smallBatches.Put(c.batch)
	} else if asked { // otherwise the pool would gather batches that nobody takes
		largeBatches.Put(c.batch)
	}
	c.batch = nil
	c.SetOut(withheld)
	c.Recharge(&c.batchCharge, 0)
}

// emptyBatch drops all that the batch refers to, and storage that only an unusual command needs.
func (c *conn) emptyBatch() {
	clear(c.ops)
	clear(c.results)
	clear(c.replies)
	c.ops, c.results, c.replies, c.claimed, c.footprint = c.ops[:0], c.results[:0], c.replies[:0], 0, footprint{}
	if max(cap(c.ops), cap(c.replies)) > 4*maxBatch {
		c.ops, c.results, c.replies = nil, nil, nil
	}
	c.chargeBatch(0)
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
	c.heldBytes += len(err.Error())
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
	c.usedBytes = max(c.usedBytes, c.presentBytes())
	c.chargeBatch(c.presentBytes())
	if len(c.ops) > 0 && c.Survives() {
		c.results = slices.Grow(c.results[:0], len(c.ops))[:len(c.ops)]
		c.runOps()
		c.chargeResults()
		c.logChanges()
	}
	c.Unreserve()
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
	c.emptyBatch()
	// The next batch may wait long, and Out with it. An outage must withhold the last reply.
	if c.SetOut(c.Out); !c.outage.lasts() {
		c.Spill()
	}
	c.plannedDatabase = c.label.database
}

// runOps sends the batch's operations to the issuer. As in Redis, a write goes on after the client has left. Only
// CLIENT KILL or a shutdown cancels the call, and a long listing also ends when the client leaves.
func (c *conn) runOps() {
	if c.outage.lasts() {
		c.server.cfg.Issuer.DoWithoutLeader(c.token, c.ops, c.results)
		return
	}
	if !c.reserve(min(c.expectedBytes, maxResultBytes)) {
		op.Reject(c.results, errBusy)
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
	took := time.Since(c.since) - began
	c.server.cfg.Issuer.Stats().RESPTimes.Observe(uint64(c.id), took)
	if took >= slowThreshold {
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
