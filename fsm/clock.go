package fsm

import (
	"github.com/incrd/incrd/fsm/op"
)

func (t *txn) clock(o *op.Op) op.Result {
	return op.StoreTime{UnixMs: t.nowMs, LeadMs: max(t.nowMs-o.MajorityMs(), 0)}.Result()
}

// resetClock takes the store's time back to the majority's time. Each dated counter follows at its next use. Generators
// keep their positions, since Snowflakes must keep rising, and keys keep their deadlines, since none may expire early.
func (t *txn) resetClock(o *op.Op) op.Result {
	before := t.clock(o)
	leadMs := before.StoreTime().LeadMs
	t.nowMs -= leadMs
	t.state.NowMs, t.state.LeadMs = t.nowMs, 0
	t.state.generationMs = min(t.state.generationMs, t.nowMs)
	t.state.clockResets++
	t.dropSurvey() // the survey skipped expired counters, which may now be live again
	t.shortlist.reviewAll()
	for _, g := range t.positionedSettings() {
		rec := decodeRecord(t.rows.Get(positionKey(g)))
		rec.deadlineMs -= leadMs // otherwise the clock's lead would count as the generator's debt
		t.savePosition(g, rec)
	}
	return before
}
