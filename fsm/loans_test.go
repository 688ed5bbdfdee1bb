package fsm

import "testing"

func nodeRange(key string) Op { return RangeOp([]byte(key), 100, 1).With(LocalOnly | RuleSized) }

func (h *harness) info(key string) *Info { return new(DecodeInfo(h.run(op(OpInfo, key, 0)).Text)) }

func TestARaiseOfALocalKeyIsNewsForTheNodes(t *testing.T) {
	h := newHarness(t)
	h.rule("k", "MODE", "local", "REWIND", "ignore")
	h.run(op(OpRaise, "k", 5), nodeRange("k"), op(OpRange, "ordered", 100))
	before := h.info("k")
	for _, step := range []struct {
		op           Op
		epoch, floor int64
	}{
		{op(OpRaise, "ordered", 500), 0, noLoans.Floor},
		{op(OpRaise, "k", 50), 1, 50}, // below the key's value, but not below the range
		{op(OpRaise, "k", 50), 1, 50}, // a repeat must still be announced
		{op(OpSet, "k", 60), 2, 60},
		{op(OpSet, "k", 900).With(IfMissing), 0, 60},
		{op(OpSet, "k", 900), 3, 900},
	} {
		res := h.run(step.op)
		h.reopen()
		if info := h.info("k"); res.Epoch(step.op.Kind) != step.epoch || info.Loans.Floor != step.floor || !info.Continues(before) {
			t.Fatalf("%+v gave %+v, and left %+v", step.op, res, info)
		}
	}
	for _, change := range [][]Op{{h.ruleOp("k", "INCREMENT", "2")}, {h.ruleOp("k", "MAX", "5000")}, {op(OpDrop, "k", 0), op(OpSet, "k", 0)}} {
		before = h.info("k")
		h.run(change...)
		if info := h.info("k"); info.Continues(before) || info.Epoch == before.Epoch {
			t.Fatalf("%+v leaves the ranges in use", change)
		}
	}
}

func TestAKeyKnowsWhetherClientsHoldRanges(t *testing.T) {
	h := newHarness(t)
	h.rule("*", "MODE", "local")
	h.run(incr("nodes"), nodeRange("nodes"), incr("first"), nodeRange("first"), op(OpRange, "first", 5), op(OpRange, "last", 5), nodeRange("last"))
	for key, want := range map[string]bool{"nodes": true, "first": false, "last": false} {
		if h.info(key).Loans.NodesOnly != want {
			t.Errorf("%s: want NodesOnly to be %v", key, want)
		}
	}
}

func TestAGaplessKeyLendsNoRange(t *testing.T) {
	h := newHarness(t)
	h.rule("k", "MODE", "gapless")
	h.refused(op(OpRange, "k", 10_000).With(RuleSized), "k is gapless")
	h.refused(op(OpRange, "k", 3), "k is gapless")
	h.want(incr("k"), 1)
}
