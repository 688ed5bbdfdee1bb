package fsm

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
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
	for _, refused := range []op.Op{incr("k"), incr("k2"), once("k", "b"), op.Range([]byte("k"), 5, 5), op.IncrWithin([]byte("k"), 1, op.Bounds{Lower: 0, Upper: 9, Saturate: false})} {
		h.refused(refused, "is paused")
	}
	h.refused(incr("k2"), "SEQ.RULE SET k2 PAUSED no") // and not that of the others, which may not be ready
	h.refused(keyOp(op.KindRuleDel, "k*", 0), "paused")
	h.want(op.Lease([]byte("k"), 32, 0), 0)
	h.want(once("k", "a"), 1)
	h.want(keyOp(op.KindRaise, "k", 7), 7)
	h.setRule("k*", "PAUSED", "no")
	h.want(incr("k"), 8)
}

func TestARestoreHoldsGaplessAndNamedKeysUntilEachIsRaised(t *testing.T) {
	h := format1Harness(t)
	h.setRule("inv:*", "MODE", "gapless")
	h.setRule("inv:day", "FORMAT", "{yy}{mm}{dd}-{n}")
	h.setRule("small", "MAX", "999")
	h.run(keyOp(op.KindSet, "inv:a", 40), keyOp(op.KindNext, "inv:day", 0), keyOp(op.KindSet, "po:1:n", 7), incr("small"), incr("other"), expireIn("other", time.Hour))
	hold := []string{"po:*:n", "typo:*"}
	uncertain := h.entry(op.Request{Ops: []op.Op{keyOp(op.KindIncr, "inv:a", 5), incr("po:1:n")}})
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

	h.run(h.ruleOp("*", "PAUSED", "no").With(op.Cascade), keyOp(op.KindRaise, "inv:a", 39))
	for _, key := range []string{"inv:a", "po:1:n", "inv:since", "po:2:n"} {
		for _, write := range []op.Op{incr(key), keyOp(op.KindIncr, key, 0), once(key, "r"), keyOp(op.KindSet, key, 41), op.IncrWithin([]byte(key), 1, op.Bounds{Lower: 0, Upper: 99, Saturate: false})} {
			h.refusedAs(write, op.Held)
		}
	}
	h.refusedAs(keyOp(op.KindNext, "inv:day", 0), op.Held)
	h.want(op.Lease([]byte("po:1:n"), 32, 0), 0)

	h.run(keyOp(op.KindRaise, "inv:a", 40), keyOp(op.KindRaise, "inv:day", 6), keyOp(op.KindRaise, "inv:since", 3), keyOp(op.KindRaise, "po:2:n", 0))
	for key, next := range map[string]string{"inv:a": "41", "inv:day": "260301-7", "inv:since": "4", "po:2:n": "1", "new": "1001"} {
		h.serials(key, next)
	}
	h.run(op.Floor(500))
	h.refusedAs(incr("inv:new"), op.Held)
	h.run(op.Floor(0))
	h.serials("inv:new", "1")
	h.refusedAs(incr("po:1:n"), op.Held)
}

func TestARestoreWithoutASkipStillHolds(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv:*", "MODE", "gapless")
	h.recover(0)
	h.refusedAs(incr("inv:since"), op.Held)
}

func TestASecondRestoreKeepsTheHoldsOfTheFirst(t *testing.T) {
	h := newHarness(t)
	h.run(incr("po:a"))
	h.recover(1000, "po:*")
	h.recover(1000)
	h.refusedAs(incr("po:a"), op.Held)
	h.refusedAs(incr("po:since"), op.Held)
}

func TestARestoreLeavesTalliesAlone(t *testing.T) {
	h := newHarness(t)
	h.setRule("limit:*", "TALLY", "yes", "MODE", "gapless")
	h.run(incr("limit:a"))
	h.recover(1000, "*")
	h.want(incr("limit:a"), 2)
	h.want(incr("limit:new"), 1)
	h.want(keyOp(op.KindIncr, "limit:stock", -1), -1)
}

func TestAKeyThatTheCopyLacksStartsTheSkipAboveItsSTART(t *testing.T) {
	h := newHarness(t)
	h.setRule("high:*", "START", "5000000")
	h.run(keyOp(op.KindRaise, "low", 5), keyOp(op.KindRaise, "day", 5).WithDeadline(h.now.Add(time.Hour).UnixMilli()))
	h.setRule("*", "START", "70000")
	h.recover(1000)
	h.want(incr("high:since"), 5_001_000)
	h.want(incr("low"), 1006)
	h.want(incr("day"), 71_000) // it may have expired and begun again
	h.recover(1000)
	h.want(incr("high:later"), 5_002_000)

	h.run(op.Set([]byte("seeded"), 9_000_000).With(op.IfMissing))
	h.want(incr("seeded"), 9_002_001)
	h.run(op.Floor(0))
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
	h := memoryHarnessIn(t, dataformat.V2, FormatLimits)
	h.run(h.ruleOp("po:*", "MAX", "9000", "PAUSED", "yes"), op.Floor(1000))
	h.edit(func(t *txn) {
		// The rule ends with the pause, the waived floor and a 0.
		b := h.Rule([]byte("po:")).Append(nil)
		b = append(codec.AppendInt(codec.AppendBool(b[:len(b)-3], false), t.state.floors), 0)
		r := rule.Read(codec.NewReader(b))
		t.saveRules([]*rule.Rule{&r})
	})
	h.commit(1, activation(dataformat.Newest()))
	h.setRule("po:own", "STEP", "5")
	h.want(incr("po:own"), 1)
	h.recover(1000)
	h.want(incr("po:since"), 2001)
}

func TestAHeldKeyWaitsAgainInEachPeriodThatTheLostClusterMayHaveNumbered(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "MODE", "gapless", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	h.serials("inv", "20260301-1")
	lostFrom := h.now
	h.now = h.now.Add(72 * time.Hour) // the restoring machine's clock is ahead
	h.recover(1000)
	h.want(keyOp(op.KindRaise, "inv", 0), 0)
	h.serials("inv", "20260304-1")
	h.resetTo(lostFrom.Add(24 * time.Hour))
	for _, day := range []string{"20260302", "20260303"} {
		h.refusedAs(keyOp(op.KindNext, "inv", 0), op.Held)
		h.want(keyOp(op.KindRaise, "inv", 70), 70)
		h.serials("inv", day+"-71")
		h.now = h.now.Add(24 * time.Hour)
	}
	h.serials("inv", "20260304-2")
}

func TestAKeyThatGotNoSkipWaitsInALostPeriodAfterTheHoldsHaveEnded(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}-{n}")
	h.serials("inv", "20260301-1")
	copied := h.now
	h.now = h.now.Add(72 * time.Hour)
	h.recover(1000, "inv*")
	h.run(keyOp(op.KindRaise, "inv", 0), op.Floor(0))
	h.resetTo(copied)
	h.refusedAs(keyOp(op.KindNext, "inv", 0), op.Held)
}
