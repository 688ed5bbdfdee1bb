package fsm

import (
	"github.com/incrd/incrd/fsm/op"
)

func (t *txn) clock(o *op.Op) op.Result {
	return op.StoreTime{UnixMs: t.nowMs, LeadMs: max(t.nowMs-o.MajorityMs(), 0)}.Result()
}

// resetClock takes the store's time back to the majority's. Each dated counter follows
// at its next use. Generators and deadlines stay where they are: the one must keep
// rising, and the other must not come early.
func (t *txn) resetClock(o *op.Op) op.Result {
	before := t.clock(o)
	leadMs := before.StoreTime().LeadMs
	t.nowMs -= leadMs
	t.state.NowMs, t.state.LeadMs = t.nowMs, 0
	t.state.generationMs = min(t.state.generationMs, t.nowMs)
	t.state.clockResets++
	t.dropSurvey() // it has passed over counters that had expired
	for _, g := range t.positionedSettings() {
		rec := decodeRecord(t.rows.Get(positionKey(g)))
		rec.deadlineMs -= leadMs // or the lead would count as a debt
		t.savePosition(g, rec)
	}
	return before
}
