package fsm

import (
	"fmt"
	"math"
)

// lend hands out a range that is never given back. Someone may use it at any
// later time, so the counter must outlive it.
func (t *txn) lend(op *Op, c *counter) Result {
	switch {
	case op.Has(LocalOnly) && (!c.exists || c.rule.Mode != Local):
		return refusal(NotLocal, "the key is not in local mode")
	case c.rule.template.Dated():
		return c.refuseDated()
	case c.keepsLedger():
		return refusal(WrongCommand, fmt.Sprintf("%s keeps a ledger, which could not say what becomes of a range; take its IDs with SEQ.NEXT", Quote(c.key)))
	case t.format >= Format2 && op.Has(RuleSized) && c.rule.Mode == Gapless:
		return refusal(WrongCommand, fmt.Sprintf("%s is gapless, and a segment would skip the numbers that its holder does not use; "+
			"take IDs one by one, or change its MODE", Quote(c.key)))
	case c.rule.tally:
		return refusal(WrongCommand, fmt.Sprintf("%s is a tally, which may go down, so a range of it would not be unique; use another key", Quote(c.key)))
	case t.format >= Format3 && c.rule.Mode == Gapless:
		return refusal(WrongCommand, fmt.Sprintf("%s is gapless, and a range would skip the numbers that its holder does not use; "+
			"take IDs with SEQ.NEXT or INCRBY, or change its MODE", Quote(c.key)))
	}
	if failure, ok := t.admit(op, c); !ok {
		return failure
	}
	want, need := op.rangeSize()
	need = max(need, 1)
	if op.Has(RuleSized) && c.rule.Step > 0 {
		want = c.rule.Step
	}
	first, count, failure := t.take(c, max(want, need), need)
	if count == 0 {
		return failure
	}
	if !op.Has(LocalOnly) {
		c.marks &^= lentToNodesOnly
	} else if t.format >= Format2 && c.marks&lent == 0 {
		c.marks |= lentToNodesOnly
	}
	c.marks |= lent
	c.deadlineMs = 0
	t.save(c)
	return Loan{first, c.value, c.rule.Increment}.result(t.info(c))
}

// heldByNodes reports whether nodes may serve the counter from ranges of their own.
func (c *counter) heldByNodes() bool { return c.rule.Mode == Local && c.marks&lent != 0 }

// noteRaise keeps the value that a client has asked the counter to be above, where
// the counter's own value does not see to that: in the nodes' ranges, and in a dated
// key that may go back to an earlier period. It returns the epoch that nodes must reach.
func (t *txn) noteRaise(c *counter, value int64) (epoch int64) {
	if t.format < Format2 || !c.heldByNodes() && !c.rule.Dated() {
		return 0
	}
	higher := c.marks&raised == 0 || value > c.raisedTo
	if higher {
		c.marks |= raised
		c.raisedTo = value
	}
	if !c.heldByNodes() {
		return 0
	}
	if higher {
		t.state.Epoch++
	}
	return t.state.Epoch
}

// Loans describes the ranges that a local key has lent. Format 1 knows nothing of them.
type Loans struct {
	// Floor is the highest value that the key has been raised or set to since the first.
	Floor int64
	// NodesOnly means that none went to a client.
	NodesOnly bool
	// life tells the key from an earlier one of its name, or is 0.
	life int64
}

var noLoans = Loans{Floor: math.MinInt64}

func (c *counter) loans() Loans {
	loans := Loans{noLoans.Floor, c.marks&lentToNodesOnly != 0, c.createdVersion}
	if c.marks&raised != 0 {
		loans.Floor = c.raisedTo
	}
	return loans
}

// Continues reports whether a range that was lent when the counter was as earlier
// describes it may still be used, above the Floor.
func (info *Info) Continues(earlier *Info) bool {
	return info.Loans.life != 0 && info.Loans.life == earlier.Loans.life && info.Rule.sameIDs(&earlier.Rule)
}
