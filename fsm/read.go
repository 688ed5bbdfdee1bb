package fsm

import "github.com/incrd/incrd/internal/codec"

func (t *txn) get(_ *Op, c *counter) Result {
	if !c.exists {
		return Result{Code: Missing}
	}
	return Reading{c.value, c.deadlineMs, t.nowMs}.Result()
}

// current is the value that a counter would count up from now, even if it is missing or its period is over.
func (t *txn) current(_ *Op, c *counter) Result {
	if !c.exists {
		c.value = t.origin(c)
	}
	if c.rule.Dated() {
		t.needsLog = true // only an entry has the zone's offset
		t.enterPeriod(c)
	}
	return number(c.value)
}

func (t *txn) describe(_ *Op, c *counter) Result {
	if !c.exists {
		return Result{Code: Missing}
	}
	return Usage{Value: c.value}.Result(t.info(c))
}

func (*txn) spec(_ *Op, c *counter) Result {
	return Result{Code: OK, Text: new(c.rule.spec()).Encode()}
}

func (t *txn) size(*Op) Result { return Size{t.state.Keys, t.state.floor, t.state.Applied}.result() }

func (t *txn) watch(_ *Op, c *counter) Result { return number(t.version(c)) }

func (t *txn) guardUnchanged(op *Op, c *counter) Result {
	if t.version(c) != op.watchedVersion() {
		return Result{Code: Aborted}
	}
	return Result{Code: OK}
}

func (t *txn) guardDeletable(_ *Op, c *counter) Result { return t.checkDeletable(c) }

// version changes whenever the key does, even if it is created and deleted again.
func (t *txn) version(c *counter) int64 {
	if c.exists {
		return c.version
	}
	return max(codec.NewReader(t.rows.Get(tombstoneKey(c.key))).Int(), t.work.purge.flushedVersion)
}
