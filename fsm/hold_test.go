package fsm

import (
	"reflect"
	"strings"
	"testing"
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
	h := newestHarness(t)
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

func TestHeldKeysResumeAtTheNumberAfterTheOneThatTheyAreRaisedTo(t *testing.T) {
	h := newHarness(t) // a backup of format 1
	h.rule("inv:day", "FORMAT", "{yy}{mm}{dd}-{n}")
	h.rule("small", "MAX", "999")
	h.run(op(OpSet, "inv:a", 40), op(OpNext, "inv:day", 0), incr("small"), incr("other"))
	if err := h.Hold([]string{"inv:*"}); err != nil {
		t.Fatal(err)
	}
	uncertain := Entry{Header: Header{Kind: Renew, Term: 1}, Batch: Batch{Requests: []Request{{Ops: []Op{op(OpIncr, "inv:a", 5)}}}}}
	if err := h.ApplyUncertain(h.index+1, 1, uncertain.Encode()); err != nil {
		t.Fatal(err)
	}
	got := h.recover(1000, "inv:*")
	if want := (Recovered{2, 1, []string{"inv:a", "inv:day"}, []string{"small"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	h.reopen()
	h.refused(incr("inv:a"), "paused")
	h.refused(op(OpNext, "inv:day", 0), "paused")
	h.want(incr("other"), 1002)
	h.run(op(OpRaise, "inv:a", 42), op(OpRaise, "inv:day", 6), op(OpRaise, "inv:since", 3), h.ruleOp("inv:*", "PAUSED", "no").With(Cascade))
	for key, next := range map[string]string{"inv:a": "43", "inv:day": "260301-7", "inv:since": "4", "inv:new": "1", "new": "1001"} {
		h.serials(key, next)
	}

	h.run(FloorOp(0))
	h.recover(1000) // the same floor again, but not the one that was waived
	h.serials("inv:a", "1044")
	h.serials("inv:newer", "1001")
}

func TestAHoldTakesNoKeysFromOtherRules(t *testing.T) {
	h := newestHarness(t)
	h.rule("a:*", "MODE", "gapless")
	if err := h.Hold([]string{"*:invoice"}); err == nil || !strings.Contains(err.Error(), "the rule a:*") {
		t.Errorf("got %v", err)
	}
}

func TestAHoldReachesTheKeysThatAnotherRuleHasWon(t *testing.T) {
	h := newestHarness(t)
	h.run(h.ruleOp("inv:*", "MAX", "5000"), h.anyRuleOp("*:acme-corp", "MODE", "gapless"), incr("inv:acme-corp"), incr("order:acme-corp"))
	h.recover(1000, "inv:*")
	h.refused(incr("inv:acme-corp"), "paused")
	h.want(incr("order:acme-corp"), 1002)
	h.run(h.ruleOp("inv:*", "PAUSED", "no").With(Cascade))
	h.want(incr("inv:acme-corp"), 2)
	if rule := h.Rule([]byte("inv:acme-corp")); rule.Mode != Gapless {
		t.Errorf("its rule is now %+v", rule)
	}
}
