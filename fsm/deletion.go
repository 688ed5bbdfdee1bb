package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

func (t *txn) expire(o *op.Op, c *counter) op.Result {
	deadline, ok := o.NewDeadline(t.nowMs, c.deadlineMs)
	if !c.exists || !ok {
		return op.ChangedResult(false)
	}
	if failure := t.checkDeadline(c, deadline); failure.Code == op.Failed {
		return failure
	}
	c.deadlineMs = max(deadline, 1)
	t.saveOrExpire(c)
	return op.ChangedResult(true)
}

func (t *txn) persist(_ *op.Op, c *counter) op.Result {
	if c.deadlineMs == 0 {
		return op.ChangedResult(false)
	}
	c.deadlineMs = 0
	t.save(c)
	return op.ChangedResult(true)
}

func (t *txn) del(_ *op.Op, c *counter) op.Result {
	if res := t.checkDeletable(c); !c.exists || res.Code == op.Failed {
		return res
	}
	t.remove(c)
	return op.ChangedResult(true)
}

func (t *txn) drop(_ *op.Op, c *counter) op.Result {
	if !c.exists {
		return op.ChangedResult(false)
	}
	if c.rule.Protect {
		return c.refuseProtected()
	}
	if c.keepsLedger() || c.hasLedger() && t.before != nil { // an uncertain entry must lose nothing
		return c.refuseLedger(op.Protected, "drop")
	}
	if c.rule.Mode == rule.Local {
		t.state.Epoch++
	}
	t.remove(c)
	return op.ChangedResult(true).WithEpoch(t.state.Epoch)
}
