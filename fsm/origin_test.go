package fsm

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// eachHighStart runs a test on stores in which a missing key counts on from 999.
func eachHighStart(t *testing.T, test func(h *harness)) {
	for name, prepare := range map[string]func(*harness){
		"START": func(h *harness) { h.setRule("*", "START", "1000") },
		"floor": func(h *harness) { h.run(op.Floor(999)) },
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
		for key, flags := range map[string]op.Flags{"setnx": op.IfMissing, "set": 0} {
			if res := h.run(keyOp(op.KindSet, key, 0).With(flags)); !res.Assignment().Done {
				h.t.Errorf("%s: %+v", key, res)
			}
			h.want(incr(key), 1000)
		}
		h.refusedAs(keyOp(op.KindIncr, "decr", -1), op.WouldRewind)
		h.run(keyOp(op.KindSet, "higher", 5000))
		h.want(incr("higher"), 5001)
	})
}

func TestNobodyIsToldThatANumberBelowTheStartIsTheirs(t *testing.T) {
	eachHighStart(t, func(h *harness) {
		if res := h.run(keyOp(op.KindSet, "nx", 1).With(op.IfMissing)); res.Assignment() != (op.Assignment{Old: 999, Existed: true}) {
			h.t.Errorf("SETNX 1 gave %+v", res.Assignment())
		}
		h.want(incr("nx"), 1000)
		h.setRule("lax", "REWIND", "ignore")
		if res := h.run(keyOp(op.KindSet, "lax", 1).With(op.IfMissing)); res.Assignment().Done {
			h.t.Errorf("SETNX 1 gave %+v under REWIND ignore", res.Assignment())
		}
		for _, assuming := range []op.Op{
			keyOp(op.KindSet, "k", 1), op.GuardSettable([]byte("k"), 1).With(op.IfMissing), keyOp(op.KindSet, "k", 1).Comparing([]byte("x"), false),
			keyOp(op.KindSet, "k", 1).With(op.IfMissing).WithDeadline(h.now.Add(time.Hour).UnixMilli()),
			keyOp(op.KindSet, "k", 0).With(op.AfterRead), incr("k").With(op.AfterRead), op.IncrWithin([]byte("k"), 1, op.Bounds{Lower: 0, Upper: 9999, Saturate: false}).With(op.AfterRead),
		} {
			h.refusedAs(assuming, op.StartsHigher)
			h.refused(assuming, "SEQ.RAISE k 1000")
			h.missing("k")
		}
		h.run(keyOp(op.KindRaise, "k", 1000))
		h.want(incr("k").With(op.AfterRead), 1001)
	})
}

func TestAKeyThatStartsAtZeroSurprisesNobody(t *testing.T) {
	h := newHarness(t)
	h.setRule("one", "START", "1")
	h.want(incr("one").With(op.AfterRead), 1)
	h.run(keyOp(op.KindSet, "k", -5).With(op.AfterRead))
	h.want(incr("k"), -4)
}

func TestAFormatGivesNoTwoKeysTheSameID(t *testing.T) {
	for format, sound := range map[string]bool{
		"INV{key}{n}": false, "{n}{key}": false, "{key}0{n}": false, "{key}{yyyy}{n}": false, "{n}{check}{key}": false,
		"{key}-{n}": true, "{key}X1{n}": true, "{n}/{key}": true, "{key}{n:3}": true, "{key}{code:8}": true, "1{n}": true,
	} {
		if err := new(rule.Patch).Set("FORMAT", format); (err == nil) != sound {
			t.Errorf("%s: %v", format, err)
		}
	}
	h := newHarness(t)
	for format, capped := range map[string]bool{
		"INV{key}{n:3}": true, "{n:3}{key}": true, "{key}{yy}{n:3}": true, "A1{n:3}": true, "1-{n:3}": false, "{key}-{n:3}": false, "1{yy}{n:3}": false,
	} {
		h.run(h.ruleOp(format, "FORMAT", format), keyOp(op.KindRaise, format, 998))
		h.want(keyOp(op.KindNext, format, 0), 999)
		if res := h.run(keyOp(op.KindNext, format, 0)); (res.Cause() == op.Exhausted) != capped {
			t.Errorf("%s at 1000: %+v", format, res)
		}
	}
	h.refused(h.ruleOp("high", "FORMAT", "1{n:3}", "START", "1000"), "START must be at most 999")

	h.setRule("acct:*", "FORMAT", "INV{key}{n:3}")
	h.serials("acct:a", "INVa001")
	h.refused(h.ruleOp("acct:*", "FORMAT", "INV{key}{n:4}"), "the width of {n} is fixed") // a's 1001 would be a1's 1
	h.setRule("acct:*", "FORMAT", "INV{key}-{n:4}")
}

func TestARuleThatARestoreHasLostGivesTheSameCodesAgain(t *testing.T) {
	seeded := func(seed op.Seed) *harness {
		h := format1Harness(t)
		h.commit(1, (&op.Entry{Header: op.Header{Kind: op.Activate, Term: 1}, Format: dataformat.Newest(), Seed: seed}).Encode())
		return h
	}
	code := func(h *harness, pattern string) string {
		h.run(h.ruleOp(pattern, "FORMAT", "{code:12}"), keyOp(op.KindRaise, "t:1", 5000))
		return h.run(keyOp(op.KindNext, "t:1", 0)).Text
	}
	lost := seeded(op.NewSeed())
	restored := lost.copy()
	restored.now = restored.now.Add(time.Hour)
	restored.recover(1000)
	if before, after, other := code(lost, "t:*"), code(restored, "t:1"), code(seeded(op.NewSeed()), "t:*"); before != after || before == other {
		t.Errorf("the code was %s, is %s after the restore, and %s in another cluster", before, after, other)
	}
}

func TestNoRuleSilentlyMissesAKeyThatJavaHasSerialized(t *testing.T) {
	const order, other = JavaString + "\x00\x08order:id", JavaString + "\x00\x08other:id"
	h := newHarness(t)
	h.setRule("*", "MAX", "9999")
	h.setRule("order:*", "START", "1000")
	h.refused(incr(order), "the rule order:* would miss it")
	h.refused(keyOp(op.KindSet, order, 0), "the rule order:* would miss it")
	h.want(incr(other), 1)
	h.setRule(order, "START", "2000")
	h.want(incr(order), 2000)
}

func TestASetTakesNoIDThatAnIncrementWouldBeRefused(t *testing.T) {
	h := newHarness(t)
	h.run(h.ruleOp("k", "MAX", "2"), keyOp(op.KindSet, "k", 2), incr("paused"), h.ruleOp("paused", "PAUSED", "yes"))
	h.refusedAs(keyOp(op.KindSet, "k", 3), op.Exhausted)
	h.refusedAs(keyOp(op.KindSet, "paused", 2), op.Paused)
	h.want(keyOp(op.KindRaise, "k", 3), 3)
	h.want(keyOp(op.KindRaise, "paused", 2), 2)
}
