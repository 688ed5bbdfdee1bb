package fsm

import (
	"fmt"
	"strconv"
)

// checkRewind refuses to lower a counter unless its rule allows that.
func (c *counter) checkRewind() Result {
	switch {
	case c.marks&lent != 0:
		return c.refuseLent(WouldRewind, "rewind")
	case c.keepsLedger() || c.hasLedger():
		return c.refuseLedger(WouldRewind, "rewind")
	case c.rule.Rewind != RewindAllow:
		return refusal(WouldRewind, fmt.Sprintf("refusing to rewind %[1]s from %[2]d, since IDs could repeat; "+
			"to allow it: SEQ.RULE SET %[1]s REWIND allow", Quote(c.key), c.value))
	}
	return Result{Code: OK}
}

func (c *counter) refuseLent(cause Cause, verb string) Result {
	return refusal(cause, fmt.Sprintf("refusing to %[1]s %[2]s, which has lent ranges that may still be in use; "+
		"once they are not: SEQ.DROP %[2]s", verb, Quote(c.key)))
}

func (c *counter) refuseLedger(cause Cause, verb string) Result {
	return refusal(cause, fmt.Sprintf("refusing to %[1]s %[2]s, which has a ledger; to end both for good: "+
		"SEQ.RULE SET %[2]s LEDGER no, and then SEQ.DROP %[2]s", verb, Quote(c.key)))
}

func (c *counter) refuseProtected() Result {
	return refusal(Protected, fmt.Sprintf("%[1]s is protected from deletion and expiry; to allow them: SEQ.RULE SET %[1]s PROTECT no",
		Quote(c.key)))
}

// checkMayDeleteOrExpire refuses to end a counter whose IDs would then repeat.
func (c *counter) checkMayDeleteOrExpire() Result {
	switch {
	case c.rule.Protect:
		return c.refuseProtected()
	case c.marks&lent != 0:
		return c.refuseLent(Protected, "delete or expire")
	case c.keepsLedger() || c.hasLedger():
		return c.refuseLedger(Protected, "delete or expire")
	case c.period != 0 && c.marks&issued != 0:
		return refusal(Protected, fmt.Sprintf("refusing to delete or expire %[1]s, whose dated serials would repeat; "+
			"to do it anyway: SEQ.DROP %[1]s", Quote(c.key)))
	}
	return Result{Code: OK}
}

func (c *counter) checkDeletable() Result {
	if !c.exists {
		return Result{Code: OK}
	}
	return c.checkMayDeleteOrExpire()
}

// checkSet returns the value that an OpSet would store, if its Code is OK. It is
// Missing if the conditions do not hold.
func (t *txn) checkSet(op *Op, c *counter) (int64, Result) {
	if c.rule.template.Dated() {
		return 0, c.refuseDated()
	}
	if op.Has(IfMissing) && c.exists || op.Has(IfPresent) && !c.exists || op.Kind == OpSetIf && !op.comparisonHolds(c) {
		return 0, Result{Code: Missing}
	}
	value := op.value()
	switch {
	case !c.exists && c.rule.Strict:
		return 0, c.refuseToCreate()
	case !c.exists && t.floor(c) > 0:
		// After a restore, "SETNX key 0" must not restart a key that the copy missed.
		value = max(value, t.floor(c))
	case !c.exists || value >= c.value:
	case c.rule.Rewind == RewindIgnore:
		value = c.value
	default:
		return value, c.checkRewind()
	}
	return value, Result{Code: OK}
}

func (op *Op) comparisonHolds(c *counter) bool {
	text, equal := op.comparison()
	return equal == (c.exists && strconv.FormatInt(c.value, 10) == string(text))
}

func (t *txn) guardSettable(op *Op, c *counter) Result {
	_, verdict := t.checkSet(op, c)
	return verdict
}

func (t *txn) set(op *Op, c *counter) Result {
	assignment := Assignment{Old: c.value, Existed: c.exists}
	value, verdict := t.checkSet(op, c)
	if verdict.Code == Missing {
		return assignment.Result()
	}
	if verdict.Code == Failed {
		return verdict
	}
	if op.deadlineMs() != 0 {
		if failure := c.checkMayDeleteOrExpire(); failure.Code == Failed {
			return failure
		}
	}
	if !op.Has(KeepTTL) {
		c.deadlineMs = op.deadline(t.nowMs)
	}
	if c.exists {
		t.recordGap(c, c.value)
	}
	t.recordSkip(c, value, reasonRaise)
	c.value, assignment.Done = value, true
	assignment.epoch = t.noteRaise(c, op.value())
	t.saveOrExpire(c)
	return assignment.Result()
}

func (t *txn) saveOrExpire(c *counter) {
	if !t.expired(c) {
		t.save(c)
	} else if c.exists {
		t.remove(c)
	}
}

// raise takes a dated counter's value for that of its present period.
func (t *txn) raise(op *Op, c *counter) Result {
	if t.format < Format2 && c.period != 0 {
		return c.refuseDated()
	}
	if !c.exists {
		c.value = t.origin(c)
		if !c.rule.keepsAlive() {
			c.deadlineMs = op.deadlineMs()
		}
	}
	if t.format >= Format2 && c.rule.Dated() {
		t.enterPeriod(c)
	}
	t.recordGap(c, c.value)
	c.value = max(c.value, op.value())
	t.recordSkip(c, c.value, reasonRaise)
	epoch := t.noteRaise(c, op.value())
	if !c.exists || c.record != c.stored {
		t.saveOrExpire(c)
	}
	return number(c.value).withEpoch(epoch)
}

func (t *txn) expire(op *Op, c *counter) Result {
	deadline, ok := op.NewDeadline(t.nowMs, c.deadlineMs)
	if !c.exists || !ok {
		return ChangedResult(false)
	}
	if failure := c.checkMayDeleteOrExpire(); failure.Code == Failed {
		return failure
	}
	c.deadlineMs = max(deadline, 1)
	t.saveOrExpire(c)
	return ChangedResult(true)
}

func (t *txn) persist(_ *Op, c *counter) Result {
	if c.deadlineMs == 0 {
		return ChangedResult(false)
	}
	c.deadlineMs = 0
	t.save(c)
	return ChangedResult(true)
}

func (t *txn) del(_ *Op, c *counter) Result {
	if res := c.checkDeletable(); !c.exists || res.Code == Failed {
		return res
	}
	t.remove(c)
	return ChangedResult(true)
}

func (t *txn) drop(_ *Op, c *counter) Result {
	if !c.exists {
		return ChangedResult(false)
	}
	if c.rule.Protect {
		return c.refuseProtected()
	}
	if c.keepsLedger() || c.hasLedger() && t.before != nil { // an uncertain entry must lose nothing
		return c.refuseLedger(Protected, "drop")
	}
	if c.rule.Mode == Local {
		t.state.Epoch++
	}
	t.remove(c)
	return ChangedResult(true).withEpoch(t.state.Epoch)
}

func (t *txn) setFloor(op *Op) Result {
	t.state.setFloor(max(op.value(), 0))
	return number(t.state.floor)
}
