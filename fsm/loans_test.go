package fsm

import (
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func nodeRange(key string) op.Op {
	return op.Range([]byte(key), 100, 1).With(op.LocalOnly | op.RuleSized)
}

func (h *harness) info(key string) *Info {
	return new(DecodeInfo(h.run(keyOp(op.KindInfo, key, 0)).Text))
}

func TestARaiseOfALocalKeyIsNewsForTheNodes(t *testing.T) {
	h := newHarness(t)
	h.setRule("k", "MODE", "local", "REWIND", "ignore")
	h.run(keyOp(op.KindRaise, "k", 5), nodeRange("k"), keyOp(op.KindRange, "ordered", 100))
	before := h.info("k")
	for _, step := range []struct {
		op           op.Op
		epoch, floor int64
	}{
		{keyOp(op.KindRaise, "ordered", 500), 0, noLoans.Floor},
		{keyOp(op.KindRaise, "k", 50), 1, 50}, // below the key's value, but not below the range
		{keyOp(op.KindRaise, "k", 50), 1, 50}, // a repeat must still be announced
		{keyOp(op.KindSet, "k", 60), 2, 60},
		{keyOp(op.KindSet, "k", 900).With(op.IfMissing), 0, 60},
		{keyOp(op.KindSet, "k", 900), 3, 900},
	} {
		res := h.run(step.op)
		h.reopen()
		if info := h.info("k"); res.Epoch(step.op.Kind) != step.epoch || info.Loans.Floor != step.floor || !info.Continues(before) {
			t.Fatalf("%+v gave %+v, and left %+v", step.op, res, info)
		}
	}
	for _, change := range [][]op.Op{{h.ruleOp("k", "INCREMENT", "2")}, {h.ruleOp("k", "MAX", "5000")}, {keyOp(op.KindDrop, "k", 0), keyOp(op.KindSet, "k", 0)}} {
		before = h.info("k")
		h.run(change...)
		if info := h.info("k"); info.Continues(before) || info.Epoch == before.Epoch {
			t.Fatalf("%+v leaves the ranges in use", change)
		}
	}
}

func TestAKeyKnowsWhetherClientsHoldRanges(t *testing.T) {
	h := newHarness(t)
	h.setRule("*", "MODE", "local")
	h.run(incr("nodes"), nodeRange("nodes"), incr("first"), nodeRange("first"), keyOp(op.KindRange, "first", 5), keyOp(op.KindRange, "last", 5), nodeRange("last"))
	for key, want := range map[string]bool{"nodes": true, "first": false, "last": false} {
		if h.info(key).Loans.NodesOnly != want {
			t.Errorf("%s: want NodesOnly to be %v", key, want)
		}
	}
}

func TestAGaplessKeyLendsNoRange(t *testing.T) {
	h := newHarness(t)
	h.setRule("k", "MODE", "gapless")
	h.refused(keyOp(op.KindRange, "k", 10_000).With(op.RuleSized), "k is gapless")
	h.refused(keyOp(op.KindRange, "k", 3), "k is gapless")
	h.want(incr("k"), 1)
}
