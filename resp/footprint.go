package resp

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/scripting"
	"github.com/incrd/incrd/resp/internal/wire"
)

// This file accounts for a batch's memory in the budget of all clients.
//
// A batch is charged for what it holds. But a short command can have a long result, which the leader and the link hold
// before this node sees any of it. So a batch also reserves room for its longest possible results, until they arrive.
// While either kind of room is short, a pipeline runs in smaller batches.
const (
	// ownBatchBytes is what a batch may hold, and also expect, without touching the budget.
	ownBatchBytes = 16 << 10
	// A batch's charge grows in steps of growthBytes.
	growthBytes = 64 << 10
	// A batch ends once it expects maxExpectedBytes.
	maxExpectedBytes = 8 << 20

	// opBytes is roughly the memory that an operation takes on the way to the leader and back, without its texts.
	// replyBytes is the same for a reply that waits in the batch.
	opBytes, replyBytes = 256, 64
	// ruleBytes is about the most that a result says of a key's rule, beyond a pattern or an ID as long as the key.
	ruleBytes = 512
	// ledgerEntryBytes allows for an ID, a request ID, a reason and two tokens' names.
	ledgerEntryBytes = 5 * op.MaxKeyBytes
	// maxResultBytes is the store's limit on a listing. The store's limit on the reads of a block is lower.
	maxResultBytes = 16 << 20
)

const errBusy = op.Error("LOADING too many long replies are being made, or there is no leader; the command has not run, and it is safe to retry")

// errNoRoomForReply is for a command that finds no room as its reply is written. Later commands of its pipeline may have
// run by then, so LOADING would be wrong; see outage.
var errNoRoomForReply = op.Refuse(op.OverLimit, "too many long replies are being made; send this command again later")

// A footprint is the memory of a batch beyond its operations and replies.
type footprint struct {
	// heldBytes counts copies of arguments, errors, and the texts of results that have arrived.
	heldBytes int
	// expectedBytes counts the longest texts that the other results can have.
	expectedBytes int
	// scripted means that expectedBytes counts a script of the current command. The scripts of a block share one limit.
	scripted bool
}

func (f *footprint) include(o *op.Op) {
	f.heldBytes += len(o.Key) + len(o.Arg)
	switch {
	case o.Kind == op.KindIncr:
	case o.Kind != op.KindScript:
		f.expectedBytes += longestResult(o)
	case !f.scripted:
		f.expectedBytes, f.scripted = f.expectedBytes+scripting.MaxReplyBytes, true
	}
}

// longestResult is about the longest text that an operation's result can have. A long listing counts as 0, since this
// node makes one at a time, and charges for each at once.
func longestResult(o *op.Op) int {
	_, _, count := o.Listing()
	switch o.Kind {
	case op.KindNext, op.KindNextWith, op.KindRange, op.KindInfo, op.KindSpec:
		return len(o.Key) + ruleBytes
	case op.KindLookUp, op.KindLookUpRequest:
		return ledgerEntryBytes
	case op.KindLedger:
		return int(count) * ledgerEntryBytes
	case op.KindScan:
		if o.ListsMany() {
			return 0
		}
		return int(count) * op.MaxKeyBytes
	case op.KindRuleList, op.KindTokenList, op.KindGeneratorList, op.KindConfiguration:
		return maxResultBytes
	default:
		return 0
	}
}

// presentBytes is the memory of the batch without the results that it still expects.
func (b *batch) presentBytes() int {
	return len(b.ops)*opBytes + len(b.replies)*replyBytes + b.heldBytes
}

// storageBytes is the memory that the batch keeps when it is empty.
func (b *batch) storageBytes() int {
	const perOp, perResult, perReply, perArg = 88, 48, 32, 24
	return cap(b.ops)*perOp + cap(b.results)*perResult + cap(b.replies)*perReply + cap(b.args)*perArg
}

// chargeResults replaces the estimate with the real results. Neighbours with equal texts count once, since they share
// one copy after the refusal of a block.
func (c *conn) chargeResults() {
	c.expectedBytes = 0
	for i := range c.results {
		if text := c.results[i].Text; text != "" && (i == 0 || text != c.results[i-1].Text) {
			c.heldBytes += len(text)
		}
	}
	c.chargeBatch(c.presentBytes())
}

// chargeBatch sets the batch's charge for a size.
func (c *conn) chargeBatch(bytes int) {
	c.Recharge(&c.batchCharge, max(bytes, c.storageBytes())-ownBatchBytes)
}

// mayGrow reports whether there is room for the batch so far. Only then does the batch take another command.
func (c *conn) mayGrow() bool {
	if len(c.replies) == 0 {
		c.footprint = footprint{} // of a command that was refused at once
		return true
	}
	if bytes := c.presentBytes(); bytes > ownBatchBytes+c.batchCharge {
		if !c.HasRoomFor(growthBytes) {
			return false
		}
		c.chargeBatch(bytes + growthBytes)
	}
	return c.expectedBytes <= ownBatchBytes || c.expectedBytes < maxExpectedBytes && c.TryReserve(c.expectedBytes)
}

// reserve waits for room for replies of some length. If it reports true, call Unreserve once the replies exist.
func (c *conn) reserve(bytes int) bool {
	// A pipeline's batch ends with the command that outgrows its room, and need not wait because of a short command.
	if bytes <= c.Reserved()+2*ownBatchBytes {
		bytes = 0
	}
	if !c.Reserve(bytes) {
		c.Unreserve()
		return false
	}
	return true
}

// isSmall reports whether the batch's storage is free of charge.
func (c *conn) isSmall() bool {
	return c.storageBytes() <= ownBatchBytes && cap(c.Out) <= wire.OwnOutputBytes
}
