package fsm

import (
	"fmt"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// This file decides whether a counter may go down, be deleted or get a deadline. Any of these could make IDs repeat, so
// each needs a rule that allows it.

// youngMs is how long after its creation a counter may get a first deadline under PROTECT auto. A rate limiter or a key
// per day gets its deadline at once. A counter that has gone a day without a deadline is taken for a sequence.
const youngMs = dayMs

// checkRewind refuses to lower a counter unless its rule allows that.
func (t *txn) checkRewind(c *counter) op.Result {
	switch {
	case c.has(flagLent):
		return c.refuseLent(op.WouldRewind, "rewind")
	case c.keepsLedger() || c.hasLedger():
		return c.refuseLedger(op.WouldRewind, "rewind")
	case !c.rule.MayRewind():
		return refusal(op.WouldRewind, "refusing to rewind %s from %d, since IDs could repeat; %s", op.Quote(c.key), c.value, t.rewindAdvice(c))
	}
	return success
}

// rewindAdvice names the command that would allow a refused rewind.
func (t *txn) rewindAdvice(c *counter) string {
	if t.format < dataformat.V3 || c.rule.MeansIDs() {
		return fmt.Sprintf("to allow it: SEQ.RULE SET %s REWIND allow", op.Quote(c.key))
	}
	return tallyAdvice(c)
}

func tallyAdvice(c *counter) string {
	return fmt.Sprintf("if it is a limiter or stock and not IDs, give it or its pattern a rule: SEQ.RULE SET %s TALLY yes", op.Quote(c.key))
}

func (c *counter) refuseLent(cause op.Cause, verb string) op.Result {
	return refusal(cause, "refusing to %[1]s %[2]s, which has lent ranges that may still be in use; "+
		"once they are not: SEQ.DROP %[2]s", verb, op.Quote(c.key))
}

func (c *counter) refuseLedger(cause op.Cause, verb string) op.Result {
	return refusal(cause, "refusing to %[1]s %[2]s, which has a ledger; to end both for good: "+
		"SEQ.RULE SET %[2]s LEDGER no, and then SEQ.DROP %[2]s", verb, op.Quote(c.key))
}

func (c *counter) refuseProtected() op.Result {
	return refusal(op.Protected, "%[1]s is protected from deletion and expiry; to allow them: SEQ.RULE SET %[1]s PROTECT no",
		op.Quote(c.key))
}

// checkDroppable refuses the counters that even SEQ.DROP leaves.
func (c *counter) checkDroppable() op.Result {
	switch {
	case c.rule.Protect:
		return c.refuseProtected()
	case c.keepsLedger():
		return c.refuseLedger(op.Protected, "drop")
	}
	return success
}

// checkMayEnd refuses the deletion or expiry of a counter that must stay even if its rule allows rewinds.
func (c *counter) checkMayEnd() op.Result {
	switch {
	case c.rule.Protect:
		return c.refuseProtected()
	case c.has(flagLent):
		return c.refuseLent(op.Protected, "delete or expire")
	case c.keepsLedger() || c.hasLedger():
		return c.refuseLedger(op.Protected, "delete or expire")
	case c.period != 0 && c.has(flagIssued):
		return refusal(op.Protected, "refusing to delete or expire %[1]s, whose dated serials would repeat; "+
			"to do it anyway: SEQ.DROP %[1]s", op.Quote(c.key))
	}
	return success
}

// checkDeadline decides whether a counter may get a deadline. A deadline that is not in the future is a deletion.
func (t *txn) checkDeadline(c *counter, deadlineMs int64) op.Result {
	res := c.checkMayEnd()
	switch sequence := t.format >= dataformat.V3 && c.exists && c.deadlineMs == 0 && c.rule.ProtectsSequences(); {
	case res.Code != op.OK || !sequence:
		return res
	case deadlineMs <= t.nowMs:
		return refusal(op.Protected, "refusing to delete %s, which would start again, so IDs could repeat; %s", op.Quote(c.key), t.rewindAdvice(c))
	case c.createdMs == 0 || t.nowMs-c.createdMs > youngMs:
		return refusal(op.Protected, "refusing to expire %s, which is not a new key and has no deadline, so IDs could repeat; %s",
			op.Quote(c.key), t.rewindAdvice(c))
	}
	return res
}

func (t *txn) guardDeletable(_ *op.Op, c *counter) op.Result {
	if !c.exists {
		return success
	}
	return t.checkDeadline(c, t.nowMs)
}

func (c *counter) checkFlushable() op.Result {
	res := c.checkMayEnd()
	if res.Code == op.OK && !c.rule.MayRewind() {
		res = refusal(op.WouldRewind, "refusing to flush, which would rewind %s, since IDs could repeat; "+
			"to allow it: SEQ.RULE SET %s REWIND allow", op.Quote(c.key), op.Quote(c.rule.Pattern))
	}
	return res
}
