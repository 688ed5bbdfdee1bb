package fsm

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func (h *harness) recover(skip int64, hold ...string) Recovered {
	h.t.Helper()
	recovered, err := h.Recover(Recovery{Skip: skip, Now: h.now, Hold: hold, Progress: func(int64) {}})
	if err != nil {
		h.t.Fatal(err)
	}
	h.index = 1
	return recovered
}

func TestAPausedKeyIssuesNothingButCanBeRaised(t *testing.T) {
	h := newHarness(t)
	h.run(once("k", "a"), incr("k"), h.ruleOp("k*", "PAUSED", "yes"))
	for _, refused := range []Op{incr("k"), incr("k2"), once("k", "b"), RangeOp([]byte("k"), 5, 5), IncrWithinOp([]byte("k"), 1, Bounds{0, 9, false})} {
		h.refused(refused, "is paused")
	}
	h.refused(incr("k2"), "SEQ.RULE SET k2 PAUSED no") // and not that of the others, which may not be ready
	h.refused(op(OpRuleDel, "k*", 0), "paused")
	h.want(LeaseOp([]byte("k"), 32, 0), 0)
	h.want(once("k", "a"), 1)
	h.want(op(OpRaise, "k", 7), 7)
	h.rule("k*", "PAUSED", "no")
	h.want(incr("k"), 8)
}

func TestARestoreHoldsGaplessAndNamedKeysUntilEachIsRaised(t *testing.T) {
	h := format1Harness(t)
	h.rule("inv:*", "MODE", "gapless")
	h.rule("inv:day", "FORMAT", "{yy}{mm}{dd}-{n}")
	h.rule("small", "MAX", "999")
	h.run(op(OpSet, "inv:a", 40), op(OpNext, "inv:day", 0), op(OpSet, "po:1:n", 7), incr("small"), incr("other"), expireIn("other", time.Hour))
	hold := []string{"po:*:n", "typo:*"}
	uncertain := h.entry(Request{Ops: []Op{op(OpIncr, "inv:a", 5), incr("po:1:n")}})
	if err := h.ApplyUncertain(h.index+1, 1, uncertain, hold); err != nil {
		t.Fatal(err)
	}
	want := Recovered{
		Held: 3, SomeHeld: []string{"inv:a", "inv:day", "po:1:n"}, PastMax: 1, SomePastMax: []string{"small"}, Expiring: 1, Unmatched: []string{"typo:*"},
	}
	if got := h.recover(1000, hold...); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	h.reopen()
	h.want(incr("other"), 1002)

	h.run(h.ruleOp("*", "PAUSED", "no").With(Cascade), op(OpRaise, "inv:a", 39))
	for _, key := range []string{"inv:a", "po:1:n", "inv:since", "po:2:n"} {
		for _, write := range []Op{incr(key), op(OpIncr, key, 0), once(key, "r"), op(OpSet, key, 41), IncrWithinOp([]byte(key), 1, Bounds{0, 99, false})} {
			h.refusedAs(write, Held)
		}
	}
	h.refusedAs(op(OpNext, "inv:day", 0), Held)
	h.want(LeaseOp([]byte("po:1:n"), 32, 0), 0)

	h.run(op(OpRaise, "inv:a", 40), op(OpRaise, "inv:day", 6), op(OpRaise, "inv:since", 3), op(OpRaise, "po:2:n", 0))
	for key, next := range map[string]string{"inv:a": "41", "inv:day": "260301-7", "inv:since": "4", "po:2:n": "1", "new": "1001"} {
		h.serials(key, next)
	}
	h.run(FloorOp(500))
	h.refusedAs(incr("inv:new"), Held)
	h.run(FloorOp(0))
	h.serials("inv:new", "1")
	h.refusedAs(incr("po:1:n"), Held)
}

func TestARestoreWithoutASkipStillHolds(t *testing.T) {
	h := newHarness(t)
	h.rule("inv:*", "MODE", "gapless")
	h.recover(0)
	h.refusedAs(incr("inv:since"), Held)
}

func TestASecondRestoreKeepsTheHoldsOfTheFirst(t *testing.T) {
	h := newHarness(t)
	h.run(incr("po:a"))
	h.recover(1000, "po:*")
	h.recover(1000)
	h.refusedAs(incr("po:a"), Held)
	h.refusedAs(incr("po:since"), Held)
}

func TestARestoreLeavesTalliesAlone(t *testing.T) {
	h := newHarness(t)
	h.rule("limit:*", "TALLY", "yes", "MODE", "gapless")
	h.run(incr("limit:a"))
	h.recover(1000, "*")
	h.want(incr("limit:a"), 2)
	h.want(incr("limit:new"), 1)
	h.want(op(OpIncr, "limit:stock", -1), -1)
}

func TestAKeyThatTheCopyLacksStartsTheSkipAboveItsSTART(t *testing.T) {
	h := newHarness(t)
	h.rule("high:*", "START", "5000000")
	h.run(op(OpRaise, "low", 5), op(OpRaise, "day", 5).WithDeadline(h.now.Add(time.Hour).UnixMilli()))
	h.rule("*", "START", "70000")
	h.recover(1000)
	h.want(incr("high:since"), 5_001_000)
	h.want(incr("low"), 1006)
	h.want(incr("day"), 71_000) // it may have expired and begun again
	h.recover(1000)
	h.want(incr("high:later"), 5_002_000)

	h.run(SetOp([]byte("seeded"), 9_000_000).With(IfMissing))
	h.want(incr("seeded"), 9_002_001)
	h.run(FloorOp(0))
	h.want(incr("high:new"), 5_000_000)
}

func TestAPatternToHoldHasOneStar(t *testing.T) {
	h := newHarness(t)
	if _, err := h.Recover(Recovery{Now: h.now, Hold: []string{"a*b*"}}); err == nil || !strings.Contains(err.Error(), "more than one *") {
		t.Errorf("got %v", err)
	}
}

// The release of format 2 held keys by a pause, and waived its restore's floor in their rules.
func TestAWaivedFloorOutlastsAnUpgradeButNoLaterRestore(t *testing.T) {
	h := memoryHarnessIn(t, Format2, formatLimits)
	h.run(h.ruleOp("po:*", "MAX", "9000"), FloorOp(1000))
	h.edit(func(t *txn) {
		rule := *h.Rule([]byte("po:"))
		rule.pause.waivedFloor = t.state.floors
		t.saveRules([]*Rule{&rule})
	})
	h.commit(1, activation(Newest()))
	h.rule("po:own", "STEP", "5")
	h.want(incr("po:own"), 1)
	h.recover(1000)
	h.want(incr("po:since"), 2001)
}
