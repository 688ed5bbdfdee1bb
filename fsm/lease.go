package fsm

import (
	"encoding/binary"

	"github.com/incrd/incrd/internal/codec"
)

// maxSlackMs bounds how much later than asked a key may expire after a crash.
const maxSlackMs = 1000

// Info describes a counter as the store has it.
type Info struct {
	// Value includes any range that is out on lease.
	Value      int64
	DeadlineMs int64
	Lent       bool
	// Held means that it waits for a raise, after a restore.
	Held bool
	// Database is the one that it belongs to, or 0.
	Database uint8
	// Epoch is the store's, when the counter was read.
	Epoch int64
	Rule  Rule
	Loans Loans
}

// One byte of an encoded Info has these, and the database above them. Before format 3 it is only infoLent.
const (
	infoLent = 1 << iota
	infoHeld
	infoDatabase
)

func (t *txn) info(c *counter) string {
	b := codec.AppendInt(codec.AppendInt(make([]byte, 0, 64), c.value), c.deadlineMs)
	b = append(b, byte(flag(c.marks&lent != 0)*infoLent+flag(t.held(c))*infoHeld)+c.database*infoDatabase)
	b = codec.AppendInt(b, t.state.Epoch)
	b = c.rule.append(b)
	if t.state.Format >= Format2 && c.rule.Mode == Local {
		loans := c.loans()
		b = codec.AppendInt(codec.AppendBool(codec.AppendInt(b, loans.Floor), loans.NodesOnly), loans.life)
	}
	return string(b)
}

// DecodeInfo reads the Text of a result that describes a counter.
func DecodeInfo(text string) Info {
	r := codec.NewReader([]byte(text))
	value, deadlineMs, bits := r.Int(), r.Int(), r.Byte()
	info := Info{
		Value: value, DeadlineMs: deadlineMs, Lent: bits&infoLent != 0, Held: bits&infoHeld != 0, Database: bits / infoDatabase,
		Epoch: r.Int(), Rule: readRule(r), Loans: noLoans,
	}
	if r.More() {
		info.Loans = Loans{r.Int(), r.Bool(), r.Int()}
	}
	return info
}

// DecodeInfoHead is DecodeInfo for the Value, the DeadlineMs and the Database alone, at a fraction of the cost.
func DecodeInfoHead(text string) (value, deadlineMs int64, database uint8) {
	r := codec.NewReader([]byte(text[:min(len(text), 2*binary.MaxVarintLen64+1)]))
	return r.Int(), r.Int(), r.Byte() / infoDatabase
}

// lease grants the leader the IDs that follow a counter's value. It grants
// none where the rule has no cache. A key that has been used only once gets
// none either: most such keys are never used again.
func (t *txn) lease(op *Op) Result {
	c := t.find(op.Key)
	if !c.exists || c.marks&fresh != 0 && c.rule.Step == 0 {
		return Result{Code: Missing}
	}
	before, size := t.info(&c), op.leaseSize()
	if c.rule.Step > 0 {
		size = c.rule.Step - op.JustTaken()
	}
	if size <= 0 || !c.rule.Cached() {
		return Grant{}.result(before)
	}
	_, count, _ := t.take(&c, size, 1)
	if count == 0 {
		return Grant{}.result(before)
	}
	if op.Has(Sliding) && c.deadlineMs != 0 {
		c.deadlineMs = addSaturating(c.deadlineMs, min((c.deadlineMs-t.nowMs)/20, maxSlackMs))
	}
	t.saveHeld(&c, int64(t.state.Applied))
	return Grant{count, c.deadlineMs, c.grantIndex}.result(before)
}

// heldBy reports whether a range lease made the record's last change. Only then
// do the IDs at its top still belong to that lease alone.
func (rec *record) heldBy(grantIndex int64) bool {
	return grantIndex != 0 && rec.grantIndex == grantIndex
}

// extend adds to a range lease the IDs that follow it.
func (t *txn) extend(op *Op) Result {
	c := t.find(op.Key)
	if !c.heldBy(op.GrantIndex()) {
		return Result{Code: Missing}
	}
	size := op.leaseSize()
	if c.rule.Step > 0 {
		size = c.rule.Step
	}
	first, count, _ := t.take(&c, max(size, 1), 1)
	t.saveHeld(&c, op.GrantIndex())
	return Extension{first, count}.result()
}

// giveBack ends a range lease, and lowers the counter to the last ID served.
func (t *txn) giveBack(op *Op) Result {
	if op.Has(OnGenerator) {
		return t.giveBackPositions(op)
	}
	c := t.peek(op.Key)
	if !c.heldBy(op.GrantIndex()) {
		return Result{Code: Missing}
	}
	c.value, c.deadlineMs = op.lastServed(), op.deadlineMs()
	t.save(&c)
	return Result{Code: OK}
}
