package fsm

import (
	"testing"
	"time"
)

// eachHighStart runs a test on stores in which a missing key counts on from 999.
func eachHighStart(t *testing.T, test func(h *harness)) {
	for name, prepare := range map[string]func(*harness){
		"START": func(h *harness) { h.rule("*", "START", "1000") },
		"floor": func(h *harness) { h.run(FloorOp(999)) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			prepare(h)
			test(h)
		})
	}
}

func TestASeedOfZeroDoesNotLowerTheStart(t *testing.T) {
	eachHighStart(t, func(h *harness) {
		for key, flags := range map[string]Flags{"setnx": IfMissing, "set": 0} {
			if res := h.run(op(OpSet, key, 0).With(flags)); !res.Assignment().Done {
				h.t.Errorf("%s: %+v", key, res)
			}
			h.want(incr(key), 1000)
		}
		h.refusedAs(op(OpIncr, "decr", -1), WouldRewind)
		h.run(op(OpSet, "higher", 5000))
		h.want(incr("higher"), 5001)
	})
}

func TestNobodyIsToldThatANumberBelowTheStartIsTheirs(t *testing.T) {
	eachHighStart(t, func(h *harness) {
		if res := h.run(op(OpSet, "nx", 1).With(IfMissing)); res.Assignment() != (Assignment{Old: 999, Existed: true}) {
			h.t.Errorf("SETNX 1 gave %+v", res.Assignment())
		}
		h.want(incr("nx"), 1000)
		h.rule("lax", "REWIND", "ignore")
		if res := h.run(op(OpSet, "lax", 1).With(IfMissing)); res.Assignment().Done {
			h.t.Errorf("SETNX 1 gave %+v under REWIND ignore", res.Assignment())
		}
		for _, assuming := range []Op{
			op(OpSet, "k", 1), GuardSettableOp([]byte("k"), 1).With(IfMissing), op(OpSet, "k", 1).Comparing([]byte("x"), false),
			op(OpSet, "k", 1).With(IfMissing).WithDeadline(h.now.Add(time.Hour).UnixMilli()),
			op(OpSet, "k", 0).With(AfterRead), incr("k").With(AfterRead), IncrWithinOp([]byte("k"), 1, Bounds{0, 9999, false}).With(AfterRead),
		} {
			h.refusedAs(assuming, StartsHigher)
			h.refused(assuming, "SEQ.RAISE k 1000")
			h.missing("k")
		}
		h.run(op(OpRaise, "k", 1000))
		h.want(incr("k").With(AfterRead), 1001)
	})
}

func TestAKeyThatStartsAtZeroSurprisesNobody(t *testing.T) {
	h := newHarness(t)
	h.rule("one", "START", "1")
	h.want(incr("one").With(AfterRead), 1)
	h.run(op(OpSet, "k", -5).With(AfterRead))
	h.want(incr("k"), -4)
}

func TestAFormatGivesNoTwoKeysTheSameID(t *testing.T) {
	for format, sound := range map[string]bool{
		"INV{key}{n}": false, "{n}{key}": false, "{key}0{n}": false, "{key}{yyyy}{n}": false, "{n}{check}{key}": false,
		"{key}-{n}": true, "{key}X1{n}": true, "{n}/{key}": true, "{key}{n:3}": true, "{key}{code:8}": true, "1{n}": true,
	} {
		if err := new(RulePatch).Set("FORMAT", format); (err == nil) != sound {
			t.Errorf("%s: %v", format, err)
		}
	}
	h := newHarness(t)
	for format, capped := range map[string]bool{
		"INV{key}{n:3}": true, "{n:3}{key}": true, "{key}{yy}{n:3}": true, "A1{n:3}": true, "1-{n:3}": false, "{key}-{n:3}": false, "1{yy}{n:3}": false,
	} {
		h.run(h.ruleOp(format, "FORMAT", format), op(OpRaise, format, 998))
		h.want(op(OpNext, format, 0), 999)
		if res := h.run(op(OpNext, format, 0)); res.PastEnd() != capped {
			t.Errorf("%s at 1000: %+v", format, res)
		}
	}
	h.refused(h.ruleOp("high", "FORMAT", "1{n:3}", "START", "1000"), "START must be at most 999")

	h.rule("acct:*", "FORMAT", "INV{key}{n:3}")
	h.serials("acct:a", "INVa001")
	h.refused(h.ruleOp("acct:*", "FORMAT", "INV{key}{n:4}"), "the width of {n} is fixed") // a's 1001 would be a1's 1
	h.rule("acct:*", "FORMAT", "INV{key}-{n:4}")
}

func TestARuleThatARestoreHasLostGivesTheSameCodesAgain(t *testing.T) {
	seeded := func(seed Seed) *harness {
		h := format1Harness(t)
		h.commit(1, (&Entry{Header: Header{Kind: Activate, Term: 1}, Format: Newest(), Seed: seed}).Encode())
		return h
	}
	code := func(h *harness, pattern string) string {
		h.run(h.ruleOp(pattern, "FORMAT", "{code:12}"), op(OpRaise, "t:1", 5000))
		return h.run(op(OpNext, "t:1", 0)).Text
	}
	lost := seeded(NewSeed())
	restored := lost.copy()
	restored.now = restored.now.Add(time.Hour)
	restored.recover(1000)
	if before, after, other := code(lost, "t:*"), code(restored, "t:1"), code(seeded(NewSeed()), "t:*"); before != after || before == other {
		t.Errorf("the code was %s, is %s after the restore, and %s in another cluster", before, after, other)
	}
}

func TestNoRuleSilentlyMissesAKeyThatJavaHasSerialized(t *testing.T) {
	const order, other = JavaString + "\x00\x08order:id", JavaString + "\x00\x08other:id"
	h := newHarness(t)
	h.rule("*", "MAX", "9999")
	h.rule("order:*", "START", "1000")
	h.refused(incr(order), "the rule order:* would miss it")
	h.refused(op(OpSet, order, 0), "the rule order:* would miss it")
	h.want(incr(other), 1)
	h.rule(order, "START", "2000")
	h.want(incr(order), 2000)
}

func TestASetTakesNoIDThatAnIncrementWouldBeRefused(t *testing.T) {
	h := newHarness(t)
	h.run(h.ruleOp("k", "MAX", "2"), op(OpSet, "k", 2), incr("paused"), h.ruleOp("paused", "PAUSED", "yes"))
	h.refusedAs(op(OpSet, "k", 3), Exhausted)
	h.refusedAs(op(OpSet, "paused", 2), Paused)
	h.want(op(OpRaise, "k", 3), 3)
	h.want(op(OpRaise, "paused", 2), 2)
}
