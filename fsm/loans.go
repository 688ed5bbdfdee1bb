package fsm

import (
	"math"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// lend hands out a range that is never given back. The borrower may use the range at any later time, so the counter
// loses its deadline. From then on no command can lower the counter, and only SEQ.DROP can delete it.
func (t *txn) lend(o *op.Op, c *counter) op.Result {
	switch {
	case o.Has(op.LocalOnly) && (!c.exists || c.rule.Mode != rule.Local):
		return refusal(op.NotLocal, "the key is not in local mode")
	case c.rule.Dated():
		return c.refuseDated()
	case c.keepsLedger():
		return refusal(op.WrongCommand, "%s keeps a ledger, which could not say what becomes of a range; take its IDs with SEQ.NEXT", op.Quote(c.key))
	case t.format >= gaplessSegmentCheck && o.Has(op.RuleSized) && c.rule.Mode == rule.Gapless:
		return refusal(op.WrongCommand, "%s is gapless, and a segment would skip the numbers that its holder does not use; "+
			"take IDs one by one, or change its MODE", op.Quote(c.key))
	case c.rule.Tally():
		return refusal(op.WrongCommand, "%s is a tally, which may go down, so a range of it would not be unique; use another key", op.Quote(c.key))
	case t.format >= dataformat.V3 && c.rule.Mode == rule.Gapless:
		return refusal(op.WrongCommand, "%s is gapless, and a range would skip the numbers that its holder does not use; "+
			"take IDs with SEQ.NEXT or INCRBY, or change its MODE", op.Quote(c.key))
	}
	if res := t.admit(o, c); res.Code != op.OK {
		return res
	}
	want, need := o.RangeSize()
	need = max(need, 1)
	if o.Has(op.RuleSized) && c.rule.Step > 0 {
		want = c.rule.Step
	}
	first, count, failure := t.take(c, max(min(want, t.maxCount()), need), need)
	if count == 0 {
		return failure
	}
	if !o.Has(op.LocalOnly) {
		c.flags &^= flagLentToNodesOnly
	} else if t.format >= loanRecords && !c.has(flagLent) {
		c.flags |= flagLentToNodesOnly
	}
	c.flags |= flagLent
	c.deadlineMs = 0
	t.save(c)
	return op.Loan{First: first, Last: c.value, Step: c.rule.Increment}.Result(t.info(c))
}

// lentToNodes reports whether nodes may serve the counter from ranges of their own.
func (c *counter) lentToNodes() bool { return c.rule.Mode == rule.Local && c.has(flagLent) }

// noteRaise records the value that a client has raised the counter to, in the two cases where the counter's own value
// does not enforce the raise: nodes may have lower ranges, or a dated key may go back to an earlier period. The result
// is the epoch that the nodes must reach before the client gets its reply, or 0.
func (t *txn) noteRaise(c *counter, value int64) (epoch int64) {
	if t.format < loanRecords || !c.lentToNodes() && !c.rule.Dated() {
		return 0
	}
	higher := !c.has(flagRaised) || value > c.raisedTo
	if higher {
		c.flags |= flagRaised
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

// Loans describes the ranges that a local key has lent. Data format 1 does not record them.
type Loans struct {
	// Floor is the highest value that the key has been raised or set to since its first loan.
	Floor int64
	// NodesOnly means that no range went to a client.
	NodesOnly bool
	// createdVersion tells the key from an earlier key of the same name. It is 0 if unknown.
	createdVersion int64
}

var noLoans = Loans{Floor: math.MinInt64}

func (c *counter) loans() Loans {
	loans := Loans{noLoans.Floor, c.has(flagLentToNodesOnly), c.createdVersion}
	if c.has(flagRaised) {
		loans.Floor = c.raisedTo
	}
	return loans
}
