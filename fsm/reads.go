package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

func (t *txn) get(_ *op.Op, c *counter) op.Result {
	if !c.exists {
		return missing
	}
	return op.Reading{Value: c.value, DeadlineMs: c.deadlineMs, NowMs: t.nowMs}.Result()
}

// current answers the value that a counter would count up from now, even if the key is missing or its period is over.
func (t *txn) current(_ *op.Op, c *counter) op.Result {
	if !c.exists {
		c.value = t.origin(c)
	}
	if c.rule.Dated() {
		t.needsLog = true // only an entry has the zone's offset
		t.enterPeriod(c)
	}
	return op.Number(c.value)
}

func (t *txn) describe(_ *op.Op, c *counter) op.Result {
	if !c.exists {
		return missing
	}
	return op.Usage{Value: c.value}.Result(t.info(c))
}

func (*txn) spec(_ *op.Op, c *counter) op.Result {
	return op.Result{Code: op.OK, Text: new(c.rule.Spec()).Encode()}
}

func (t *txn) size(*op.Op) op.Result {
	return op.Size{Keys: t.state.Keys, Floor: t.state.floor, Applied: t.state.Applied}.Result()
}

func (t *txn) watch(_ *op.Op, c *counter) op.Result { return op.Number(t.version(c)) }

func (t *txn) guardUnchanged(o *op.Op, c *counter) op.Result {
	if t.version(c) != o.WatchedVersion() {
		return op.Result{Code: op.Aborted}
	}
	return success
}

// version changes whenever the key does, even if a missing key is created and deleted again.
func (t *txn) version(c *counter) int64 {
	if c.exists {
		return c.version
	}
	return max(codec.NewReader(t.rows.Get(tombstoneKey(c.key))).Int(), t.work.purge.flushedVersion)
}
