package fsm

import (
	"fmt"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// lend hands out a range that is never given back. Someone may use it at any
// later time, so the counter must outlive it.
func (t *txn) lend(o *op.Op, c *counter) op.Result {
	switch {
	case o.Has(op.LocalOnly) && (!c.exists || c.rule.Mode != rule.Local):
		return refusal(op.NotLocal, "the key is not in local mode")
	case c.rule.Template.Dated():
		return c.refuseDated()
	case c.keepsLedger():
		return refusal(op.WrongCommand, fmt.Sprintf("%s keeps a ledger, which could not say what becomes of a range; take its IDs with SEQ.NEXT", op.Quote(c.key)))
	case t.format >= gaplessSegmentCheck && o.Has(op.RuleSized) && c.rule.Mode == rule.Gapless:
		return refusal(op.WrongCommand, fmt.Sprintf("%s is gapless, and a segment would skip the numbers that its holder does not use; "+
			"take IDs one by one, or change its MODE", op.Quote(c.key)))
	case c.rule.Tally():
		return refusal(op.WrongCommand, fmt.Sprintf("%s is a tally, which may go down, so a range of it would not be unique; use another key", op.Quote(c.key)))
	case t.format >= dataformat.V3 && c.rule.Mode == rule.Gapless:
		return refusal(op.WrongCommand, fmt.Sprintf("%s is gapless, and a range would skip the numbers that its holder does not use; "+
			"take IDs with SEQ.NEXT or INCRBY, or change its MODE", op.Quote(c.key)))
	}
	if failure, ok := t.admit(o, c); !ok {
		return failure
	}
	want, need := o.RangeSize()
	need = max(need, 1)
	if o.Has(op.RuleSized) && c.rule.Step > 0 {
		want = c.rule.Step
	}
	first, count, failure := t.take(c, max(want, need), need)
	if count == 0 {
		return failure
	}
	if !o.Has(op.LocalOnly) {
		c.marks &^= lentToNodesOnly
	} else if t.format >= loanRecords && c.marks&lent == 0 {
		c.marks |= lentToNodesOnly
	}
	c.marks |= lent
	c.deadlineMs = 0
	t.save(c)
	return op.Loan{First: first, Last: c.value, Step: c.rule.Increment}.Result(t.info(c))
}

// lentToNodes reports whether nodes may serve the counter from ranges of their own.
func (c *counter) lentToNodes() bool { return c.rule.Mode == rule.Local && c.marks&lent != 0 }

// noteRaise keeps the value that a client has asked the counter to be above, where
// the counter's own value does not see to that: in the nodes' ranges, and in a dated
// key that may go back to an earlier period. It returns the epoch that nodes must reach.
func (t *txn) noteRaise(c *counter, value int64) (epoch int64) {
	if t.format < loanRecords || !c.lentToNodes() && !c.rule.Dated() {
		return 0
	}
	higher := c.marks&raised == 0 || value > c.raisedTo
	if higher {
		c.marks |= raised
		c.raisedTo = value
	}
	if !c.lentToNodes() {
		return 0
	}
	if higher {
		t.state.Epoch++
	}
	return t.state.Epoch
}
