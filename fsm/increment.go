package fsm

import (
	"math"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// overflow is the refusal for an overflow caused by a stride or a higher start, which Redis would not have had.
var overflow = refusal(op.Exhausted, "increment or decrement would overflow")

// asInRedis replaces overflow with Redis's own error if Redis, adding n to the stored value, would overflow too.
func (c *counter) asInRedis(failure op.Result, n int64) op.Result {
	if failure == overflow && codec.AddSaturating(c.stored.value, n) != c.stored.value+n {
		return op.Failure(op.ErrOverflow)
	}
	return failure
}

func (c *counter) refuseDated() op.Result {
	return refusal(op.WrongCommand, "%s has a dated FORMAT, so its numbers restart; take them with SEQ.NEXT", op.Quote(c.key))
}

// take advances the counter by at least need and at most want IDs, without saving it. count is 0 if there is a failure.
func (t *txn) take(c *counter, want, need int64) (first, count int64, failure op.Result) {
	first, available := c.rule.Following(c.value)
	switch {
	case c.rule.Foreign():
		return 0, 0, c.refusePastShare()
	case c.rule.Paused():
		return 0, 0, c.refusePaused()
	case t.mayNotIssue(c):
		return 0, 0, c.refuseHeld()
	case available < need:
		return 0, 0, c.refusePastEnd()
	case first < 0 && c.rule.Template.Coded():
		return 0, 0, refusal(op.WrongCommand, "%[1]s is below 0, where a {code} has no IDs; SEQ.RAISE %[1]s 0", op.Quote(c.key))
	}
	count = min(want, available)
	c.value = first + (count-1)*c.rule.Increment
	t.noteUse(c, first)
	c.flags |= flagIssued
	return first, count, op.Result{}
}

func (c *counter) refusePaused() op.Result {
	return refusal(op.Paused, "%[1]s is paused; once it has been raised to its last ID: SEQ.RULE SET %[1]s PAUSED no", op.Quote(c.key))
}

func (c *counter) refusePastEnd() op.Result {
	switch last := c.rule.Last(); {
	case last < c.rule.LastAnywhere() || c.rule.Max <= c.rule.Share().Origin:
		return c.refusePastShare()
	case last < c.rule.Max && !c.rule.Template.Coded():
		return refusal(op.Exhausted, "%s would pass its MAX of %d, beyond which its FORMAT could write another key's IDs; "+
			"widen {n:width} or, if it is beside {key}, use a new key with a separator there", op.Quote(c.key), last)
	case last < c.rule.Max && !c.exists && c.value > c.rule.Origin():
		return refusal(op.Exhausted, "%s would pass its MAX of %d, the last number of its {code}, since new keys start above the floor; see SEQ.FLOOR",
			op.Quote(c.key), last)
	case last < c.rule.Max:
		return refusal(op.Exhausted, "%s would pass its MAX of %d, the last number of its {code}; use a new key with a wider one", op.Quote(c.key), last)
	case last < math.MaxInt64:
		return refusal(op.Exhausted, "%[1]s would pass its MAX of %[2]d; raise that with SEQ.RULE SET %[1]s MAX <n>", op.Quote(c.key), last)
	default:
		return overflow
	}
}

func (c *counter) issue() op.Issue {
	return op.Issue{Last: c.value, Step: c.rule.Increment, Local: c.rule.Mode == rule.Local}
}

// incr runs INCR, INCRBY and their negative forms. The amount counts IDs, not the distance: under INCREMENT 4,
// INCRBY 3 takes three IDs that lie 4 apart. The numbers between those IDs belong to whoever has the other offsets.
func (t *txn) incr(o *op.Op, c *counter) op.Result {
	if c.rule.Dated() {
		return c.refuseDated()
	}
	if res := t.admit(o, c); res.Code != op.OK {
		return res
	}
	n := o.Delta()
	if n <= 0 {
		return t.decr(n, c)
	}
	if n > maxLedgerCount && c.keepsLedger() {
		return c.refuseLedgerCount()
	}
	before := c.value
	first, count, failure := t.take(c, n, n)
	if count == 0 {
		return c.asInRedis(failure, n)
	}
	t.recordIssue(c, before, first, 0, op.NextOptions{})
	t.save(c)
	return c.issue().Result()
}

func (t *txn) decr(n int64, c *counter) op.Result {
	delta := n * c.rule.Increment
	value := c.value + delta
	if delta/c.rule.Increment != n || value > c.value {
		return c.asInRedis(overflow, n)
	}
	if t.held(c) {
		return c.refuseHeld()
	}
	if value < c.value && (c.exists || t.floor(c) > 0 || c.keepsLedger() || t.format >= dataformat.V3 && c.value > 0) {
		if failure := t.checkRewind(c); failure.Code == op.Failed {
			return failure
		}
	}
	if res := c.checkShare(value); res.Code != op.OK && (value < c.value || c.rule.Foreign()) {
		return res
	}
	c.value = value
	t.save(c)
	return op.Number(value)
}

func (t *txn) nextWith(o *op.Op, c *counter) op.Result {
	if err := o.NextOptions().Check(); err != nil {
		return op.Failure(err)
	}
	return t.next(o, c)
}

func (t *txn) next(o *op.Op, c *counter) op.Result {
	asked := o.NextOptions()
	if o.Has(op.Once) {
		if res, answered := t.recallOnce(o, c); answered {
			return res
		}
	}
	if res := t.admit(o, c); res.Code != op.OK {
		return res
	}
	if asked.Count > maxLedgerCount && c.keepsLedger() {
		return c.refuseLedgerCount()
	}
	if c.rule.Dated() {
		t.enterPeriod(c)
		c.deadlineMs = 0
	}
	var issue op.Issue
	var failure op.Result
	if asked.Date == 0 {
		issue, failure = t.takeSerials(c, asked, t.stamp(c))
	} else {
		issue, failure = t.takeSerialsAt(c, asked)
	}
	if failure.Code == op.Failed {
		return failure
	}
	t.save(c)
	// If an uncertain entry was never committed, another request may have got this ID, so no retry may be given it.
	if o.Has(op.Once) && !t.uncertain() && !c.keepsLedger() {
		t.recordOnce(o, issue)
	}
	return issue.Result()
}

// takeSerials takes IDs that show a stamp from the counter's period, and enters them in its ledger, without saving.
func (t *txn) takeSerials(c *counter, asked op.NextOptions, stamp serial.Stamp) (issue op.Issue, failure op.Result) {
	before := c.value
	first, count, failure := t.take(c, asked.Count, asked.Count)
	if count == 0 {
		return issue, failure
	}
	t.recordIssue(c, before, first, stamp, asked)
	if issue = c.issue(); count == 1 {
		issue.Text = c.rule.Template.Render(c.key, stamp, c.value)
	} else {
		issue.Spec, issue.Stamp = new(c.rule.Spec()).Encode(), stamp
	}
	return issue, success
}

func (c *counter) refuseLedgerCount() op.Result {
	return refusal(op.OverLimit, "%s keeps a ledger, so a command takes at most %d of its numbers; to skip more, use SEQ.RAISE",
		op.Quote(c.key), maxLedgerCount)
}
