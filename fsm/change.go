package fsm

import (
	"strconv"
)

// checkSet returns the value that an OpSet would store, if its Code is OK. It is
// Missing if the conditions do not hold; for Aborted, see checkFirstValue.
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
	case t.held(c):
		return 0, c.refuseHeld()
	case t.format >= Format3 && value > c.value && c.rule.pause.on: // a compare-and-set takes an ID as INCR does
		return 0, c.refusePaused()
	case t.format >= Format3 && value > max(c.value, c.rule.last()):
		return 0, c.refusePastEnd()
	case !c.exists && t.format >= Format3:
		return t.checkFirstValue(op, c)
	case !c.exists && t.floor(c) > 0:
		value = max(value, t.floor(c))
	case !c.exists || value >= c.value:
	case c.rule.Rewind == RewindIgnore && !c.rule.tally:
		value = c.value
	default:
		return value, t.checkRewind(c)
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
		if failure := t.checkDeadline(c, op.deadline(t.nowMs)); failure.Code == Failed {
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
	if verdict.Code == Aborted {
		assignment = Assignment{Old: value, Existed: true}
	}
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
		c.carriedOver = c.deadlineMs == 0
	}
	if t.format >= Format2 && c.rule.Dated() {
		t.enterPeriod(c)
	}
	t.recordGap(c, c.value)
	c.held = c.held && op.value() < c.value // a lower one may be a program's routine, and says nothing of the last ID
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
	if failure := t.checkDeadline(c, deadline); failure.Code == Failed {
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
	if res := t.checkDeletable(c); !c.exists || res.Code == Failed {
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
