package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// maxSlackMs bounds how much later than asked a key may expire after a crash. The lease of a key whose deadline
// is being pushed along stores a later deadline than was asked for, so that further pushes need no commit. The slack is
// a twentieth of the time to live, up to this bound.
const maxSlackMs = 1000

// lease grants the leader the IDs that follow a counter's value, unless the rule forbids caching. A key that has been
// used only once gets no lease unless its rule has a STEP, since most such keys are never used again.
func (t *txn) lease(o *op.Op) op.Result {
	c := t.find(o.Key)
	if !c.exists || c.has(flagFresh) && c.rule.Step == 0 {
		return missing
	}
	before, size := t.info(&c), o.LeaseSize()
	if c.rule.Step > 0 {
		size = c.rule.Step - o.JustTaken()
	}
	if size <= 0 || !c.rule.Cached() {
		return op.Grant{}.Result(before)
	}
	_, count, _ := t.take(&c, size, 1)
	if count == 0 {
		return op.Grant{}.Result(before)
	}
	if o.Has(op.Sliding) && c.deadlineMs != 0 {
		c.deadlineMs = codec.AddSaturating(c.deadlineMs, min((c.deadlineMs-t.nowMs)/20, maxSlackMs))
	}
	t.saveLeased(&c, int64(t.state.Applied))
	return op.Grant{Count: count, StoredDeadlineMs: c.deadlineMs, Index: c.grantIndex}.Result(before)
}

// leasedBy reports whether a range lease made the record's last change. Only then do the highest IDs still belong to
// that lease alone. After any other change, someone may have seen the stored value, so a give-back must not lower it.
func (rec *record) leasedBy(grantIndex int64) bool {
	return grantIndex != 0 && rec.grantIndex == grantIndex
}

// extend lengthens a range lease by the IDs that follow it.
func (t *txn) extend(o *op.Op) op.Result {
	c := t.find(o.Key)
	if !c.leasedBy(o.GrantIndex()) {
		return missing
	}
	size := o.LeaseSize()
	if c.rule.Step > 0 {
		size = c.rule.Step
	}
	first, count, _ := t.take(&c, max(size, 1), 1)
	t.saveLeased(&c, o.GrantIndex())
	return op.Extension{First: first, Count: count}.Result()
}

// giveBack ends a range lease, and lowers the counter to the last ID served.
func (t *txn) giveBack(o *op.Op) op.Result {
	if o.Has(op.OnGenerator) {
		return t.giveBackPositions(o)
	}
	c := t.peek(o.Key)
	if !c.leasedBy(o.GrantIndex()) {
		return missing
	}
	served, _ := o.Served()
	c.value, c.deadlineMs = served, o.DeadlineMs()
	t.save(&c)
	return success
}
