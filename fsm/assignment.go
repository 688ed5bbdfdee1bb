package fsm

import (
	"strconv"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// checkSet decides what an op.KindSet would do. The Code is OK with the value to store, Missing if the conditions fail,
// Failed for a refusal, or Aborted as checkFirstValue describes.
func (t *txn) checkSet(o *op.Op, c *counter) (int64, op.Result) {
	switch {
	case c.rule.Dated():
		return 0, c.refuseDated()
	case c.rule.ShowsSite():
		return 0, c.refuseBareNumber()
	}
	value, verdict := t.valueToSet(o, c)
	if res := c.checkShare(value); res.Code != op.OK && verdict.Code != op.Missing && verdict.Code != op.Failed {
		return 0, res
	}
	return value, verdict
}

// valueToSet is checkSet without regard to the FORMAT, or to the start of the share.
func (t *txn) valueToSet(o *op.Op, c *counter) (int64, op.Result) {
	if o.Has(op.IfMissing) && c.exists || o.Has(op.IfPresent) && !c.exists || o.Kind == op.KindSetIf && !comparisonHolds(o, c) {
		return 0, missing
	}
	value := o.Value()
	switch {
	case !c.exists && c.rule.Strict:
		return 0, c.refuseToCreate()
	case t.held(c):
		return 0, c.refuseHeld()
	case t.format >= dataformat.V3 && value > c.value && c.rule.Paused(): // a compare-and-set takes an ID as INCR does
		return 0, c.refusePaused()
	case value > c.rule.Share().Last:
		return 0, c.checkShare(value)
	case t.format >= dataformat.V3 && value > max(c.value, c.rule.Last()):
		return 0, c.refusePastEnd()
	case !c.exists && t.format >= dataformat.V3:
		return t.checkFirstValue(o, c)
	case !c.exists && t.floor(c) > 0:
		value = max(value, t.floor(c))
	case !c.exists || value >= c.value:
	case c.rule.Rewind == rule.RewindIgnore && !c.rule.Tally():
		value = c.value
	default:
		return value, t.checkRewind(c)
	}
	return value, success
}

func comparisonHolds(o *op.Op, c *counter) bool {
	text, equal := o.Comparison()
	return equal == (c.exists && strconv.FormatInt(c.value, 10) == string(text))
}

func (t *txn) guardSettable(o *op.Op, c *counter) op.Result {
	value, verdict := t.checkSet(o, c)
	if verdict.Code == op.OK {
		verdict = t.checkGrowth(c, value > c.value)
	}
	if verdict.Code == op.OK {
		t.promiseRoom(o, c)
	}
	return verdict
}

func (t *txn) set(o *op.Op, c *counter) op.Result {
	assignment := op.Assignment{Old: c.value, Existed: c.exists}
	value, verdict := t.checkSet(o, c)
	if verdict.Code == op.Missing {
		return assignment.Result()
	}
	if verdict.Code == op.Failed {
		return verdict
	}
	if res := t.checkGrowth(c, value > c.value); res.Code != op.OK {
		return res
	}
	if o.DeadlineMs() != 0 {
		if failure := t.checkDeadline(c, o.DeadlineAt(t.nowMs)); failure.Code == op.Failed {
			return failure
		}
	}
	if !o.Has(op.KeepTTL) {
		c.deadlineMs = o.DeadlineAt(t.nowMs)
	}
	if c.exists {
		t.recordGap(c, c.value)
	}
	t.recordSkip(c, value, reasonRaise)
	if value == o.Value() && value > max(c.value, 0) { // the caller may take the value for its ID
		t.noteUse(c, value)
	}
	c.value, assignment.Done = value, true
	if verdict.Code == op.Aborted {
		assignment = op.Assignment{Old: value, Existed: true}
	}
	assignment.Epoch = t.noteRaise(c, o.Value())
	t.saveOrExpire(c)
	return assignment.Result()
}

// raise raises a counter to at least a value. For a dated counter, the value applies to the present period.
func (t *txn) raise(o *op.Op, c *counter) op.Result {
	if t.format < datedRaises && c.period != 0 {
		return c.refuseDated()
	}
	// A value from a higher share says nothing of how far this site has come. One from a lower share changes nothing,
	// but must not end a hold either.
	if c.rule.Shared() && (o.Value() > c.rule.Share().Last || t.held(c) && o.Value() > 0 && o.Value() < c.rule.Share().Origin) {
		return c.checkShare(o.Value())
	}
	if res := t.checkGrowth(c, o.Value() > c.value || c.rule.Dated()); res.Code != op.OK {
		return res
	}
	if !c.exists {
		c.value = t.origin(c)
		if !c.rule.KeepsAlive() {
			c.deadlineMs = o.DeadlineMs()
		}
		c.carriedOver = c.deadlineMs == 0
	}
	if t.format >= datedRaises && c.rule.Dated() {
		t.enterPeriod(c)
	}
	t.recordGap(c, c.value)
	if t.format >= dataformat.V3 && c.rule.Dated() {
		c.ownPresentPeriod(o.Value())
	}
	c.held = c.held && o.Value() < c.value // a lower raise may be routine, and does not give the last ID
	c.value = max(c.value, o.Value())
	t.recordSkip(c, c.value, reasonRaise)
	if c.mayComeFromAnotherSite() && c.value > c.rule.Origin() {
		c.flags |= flagIssued
	}
	epoch := t.noteRaise(c, o.Value())
	if !c.exists || c.record != c.stored {
		t.saveOrExpire(c)
	}
	return op.Number(c.value).WithEpoch(epoch)
}
