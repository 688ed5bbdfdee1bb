package fsm

import (
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

func TestDropAllKeepsTheSafeguardsOfDELOrWithFORCEOfDROP(t *testing.T) {
	for name, c := range map[string]struct {
		options          []string
		use              op.Op
		plainly, byForce bool
	}{
		"a sequence":  {nil, incr("k:x"), false, true},
		"a deadline":  {nil, op.Set([]byte("k:x"), 1).WithDeadline(1e6).With(op.Relative), true, true},
		"a tally":     {[]string{"TALLY", "yes"}, incr("k:x"), true, true},
		"a loan":      {[]string{"PROTECT", "no"}, op.Range([]byte("k:x"), 5, 5), false, true},
		"a date":      {[]string{"PROTECT", "no", "FORMAT", "{yyyy}-{n}"}, keyOp(op.KindNext, "k:x", 0), false, true},
		"PROTECT yes": {[]string{"PROTECT", "yes"}, incr("k:x"), false, false},
		"a ledger":    {[]string{"MODE", "gapless", "LEDGER", "yes"}, incr("k:x"), false, false},
	} {
		for flags, drops := range map[op.Flags]bool{0: c.plainly, op.Forced: c.byForce} {
			for _, limits := range []Limits{FormatLimits, tinyLimits} {
				h, drop := memoryHarness(t, limits), op.DropAll([]byte("k:*")).With(flags)
				h.setRule("k:0*", "TALLY", "yes")
				h.setRule("k:x", c.options...)
				h.manyKeys("k:0")
				h.succeeds(c.use, incr("k"), incr("l"))
				if limits == tinyLimits {
					h.survey(drop)
				}
				res, want := h.run(drop), map[bool]int{true: 2, false: 13}[drops]
				left := h.listed(op.Keys([]byte("*")))
				if h.sweepAll(); (res.Code == op.OK) != drops || len(left) != want || h.State().Keys != int64(want) {
					t.Errorf("%s, flags %d, %+v: got %+v, and %q are left", name, flags, limits, res, left)
				}
			}
		}
	}
}

func TestALongDropTakesEffectAtOnceAndWorksInPieces(t *testing.T) {
	h, drop := memoryHarness(t, tinyLimits), op.DropAll([]byte("k*")).With(op.Forced)
	h.setRule("k1", "MODE", "local")
	h.manyKeys("j")
	h.run(incr("k1"), op.Range([]byte("k1"), 5, 5).With(op.LocalOnly))
	for _, key := range []string{"k2", "k3", "k4", "k5", "k6"} {
		h.succeeds(incr(key), expireIn(key, time.Hour))
	}
	h.survey(drop)
	epoch := h.Epoch()
	if res := h.run(drop); res.Epoch(op.KindDropAll) <= epoch || len(h.tableOf(counterTable)) != 16 {
		t.Fatalf("got %+v after the epoch %d, with %d rows", res, epoch, len(h.tableOf(counterTable)))
	}
	h.reload()
	// A node asks in this way whether its ranges of a local key still hold.
	if res, ok := h.Read(new(keyOp(op.KindInfo, "k1", 0)), 0); !ok || res.Code != op.Missing {
		t.Fatalf("a dropped key reads as %+v", res)
	}
	h.want(incr("k6"), 1)
	for h.SweepDue(0) {
		before := h.State().Keys
		if h.run(op.Sweep(true)); before-h.State().Keys > int64(tinyLimits.SweepRows) {
			t.Fatalf("one sweep went from %d keys to %d", before, h.State().Keys)
		}
	}
	if left := h.listed(op.Scan([]byte("k*"), 0, 100)); !slices.Equal(left, []string{"k6"}) || h.State().Keys != 11 || h.State().Deadlines.Count != 0 {
		t.Fatalf("%q are left, in %+v", left, h.State())
	}
}

func TestDropAllTakesOnePatternAsRulesDo(t *testing.T) {
	h := newHarness(t)
	h.succeeds(incr("a"), incr("ab"), incr("a:1:z"), incr("a:1:y"), incr("b?"), incr("bc"))
	h.refusedAs(op.DropAll([]byte("*:*")).With(op.Forced), op.Invalid)
	for _, pattern := range []string{"a", "a:*:z", "b?", "b"} {
		h.succeeds(op.DropAll([]byte(pattern)).With(op.Forced))
	}
	if left := h.listed(op.Keys([]byte("*"))); !slices.Equal(left, []string{"a:1:y", "ab", "bc"}) {
		t.Fatalf("%q are left", left)
	}
}

func TestRecoveryUndoesAnUncertainDropAndFinishesACommittedOne(t *testing.T) {
	h := memoryHarness(t, tinyLimits)
	h.manyKeys("j")
	h.manyKeys("k")
	uncertain, committed := op.DropAll([]byte("j*")).With(op.Forced), op.DropAll([]byte("k*")).With(op.Forced)
	h.survey(uncertain)
	h.index++
	if err := h.ApplyUncertain(h.index, 1, h.entry(op.Request{Ops: []op.Op{uncertain}}), nil); err != nil {
		t.Fatal(err)
	}
	h.survey(committed)
	h.succeeds(committed)
	h.recover(100)
	h.want(incr("j9"), 102)
	if keys, rows := h.State().Keys, len(h.tableOf(counterTable)); keys != 10 || rows != 10 {
		t.Fatalf("%d keys, and %d rows", keys, rows)
	}
}
