package fsm

import (
	"fmt"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
)

// quotaOf is that of the token 1.
func quotaOf(maxKeys int64) op.Quota {
	return op.Quota{Token: 1, TokenLimits: op.TokenLimits{}.WithMaxKeys(maxKeys)}
}

// countsItsCreators requires each token's count to be that of the records which name the token.
func (h *harness) countsItsCreators() {
	h.t.Helper()
	keys := map[int64]int64{}
	for _, rec := range h.withoutVersions() {
		keys[rec.creator]++
	}
	delete(keys, 0)
	h.rows.Do(func(tx *storage.Tx) {
		for token, want := range keys {
			if got := h.newTxn(tx, 0).keysCreatedBy(token); got != want {
				h.t.Errorf("the token %d has %d keys, and a count of %d", token, want, got)
			}
		}
	})
	if rows := h.tableOf(creatorTable); len(rows) != len(keys) {
		h.t.Errorf("%d tokens have keys, and %d have a count", len(keys), len(rows))
	}
}

func TestMAXKEYSCountsTheLiveKeysThatTheTokenCreated(t *testing.T) {
	const limit = 10
	long := func(o op.Op) func(*harness) { return func(h *harness) { h.survey(o); h.succeeds(o) } }
	for name, c := range map[string]struct {
		end   func(*harness)
		freed int
	}{
		"DEL":      {func(h *harness) { h.succeeds(keyOp(op.KindDel, "k1", 0)) }, 1},
		"SEQ.DROP": {func(h *harness) { h.succeeds(keyOp(op.KindDrop, "k1", 0), keyOp(op.KindDrop, "theirs", 0)) }, 1},
		"expiry": {func(h *harness) {
			h.succeeds(expireIn("k1", time.Second))
			h.now = h.now.Add(time.Second)
			h.sweepAll()
		}, 1},
		"short drop": {func(h *harness) { h.succeeds(op.DropAll([]byte("k1*"))) }, 1},
		"long drop":  {func(h *harness) { long(op.DropAll([]byte("k*")))(h); h.sweepAll() }, limit},
		"long flush": {long(op.Op{Kind: op.KindFlush}), limit},
	} {
		t.Run(name, func(t *testing.T) {
			h := memoryHarness(t, tinyLimits)
			h.setRule("*", "REWIND", "allow")
			h.quota = op.Quota{Token: 2}
			h.succeeds(incr("theirs"))
			h.quota = op.Quota{Token: 1} // keys from before the limit count too
			for i := range limit {
				h.succeeds(incr(fmt.Sprint("k", i)))
			}
			h.reload()
			h.quota = quotaOf(limit)
			for _, o := range creating("new") {
				h.leavesNoTrace(o, op.OverLimit)
			}
			h.succeeds(incr("k1"), incr("theirs"))

			h.quota = op.Quota{}
			c.end(h)
			h.quota = quotaOf(limit)
			for i := range c.freed {
				h.succeeds(incr(fmt.Sprint("new", i)))
			}
			h.sweepAll()
			h.refused(incr("more"), "MAXKEYS of 10")
			h.countsItsCreators()
		})
	}
}

func TestAKeyThatARestoreBringsBackKeepsItsCreator(t *testing.T) {
	h := newHarness(t)
	h.quota = quotaOf(1)
	h.succeeds(incr("k"))
	h.applyUncertain(op.Request{Ops: []op.Op{keyOp(op.KindDrop, "k", 0)}})
	h.leavesNoTrace(incr("other"), op.OverLimit)
	h.countsItsCreators()
}
