package fsm

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func (h *harness) names(pattern string, want ...string) {
	h.t.Helper()
	rule, _ := h.ruleNamed(pattern)
	if got, _ := rule.Named(); !slices.Equal(got, want) {
		h.t.Fatalf("%s names %v, want %v", pattern, got, want)
	}
}

func TestARuleFollowsTheRulesAroundItNowAndLater(t *testing.T) {
	h := newHarness(t)
	h.rule("bill:acme", "START", "100")
	h.run(incr("bill:acme"), expireIn("bill:acme", time.Hour))
	h.rule("bill:*", "MODE", "gapless", "LEDGER", "yes", "START", "5")
	h.reopen()
	h.want(incr("bill:acme"), 101)
	h.ledger("bill:acme", "1 101")
	if h.run(op(OpGet, "bill:acme", 0)).M != 0 {
		t.Error("a key with a ledger has kept its deadline")
	}
	h.names("bill:acme", "start")

	h.rule("bill:acme", "START", "inherit", "MAX", "500")
	h.names("bill:acme", "max")
	if got := h.Rule([]byte("bill:acme")).Start; got != 5 {
		t.Errorf("START is %d after inherit", got)
	}
	h.want(h.ruleOp("*", "MAX", "900").With(Cascade), 0)
	h.names("bill:acme")
	h.rule("*", "MAX", "950")
	h.want(op(OpRuleDel, "bill:*", 0), 1)
	h.reopen()
	if rule := h.hasRule("bill:acme", "bill:acme"); rule.Mode != Ordered || rule.HasStart || rule.Max != 950 {
		t.Errorf("after the deletion of the rule around it: %+v", rule)
	}
}

func TestTheOrderOfRulesDoesNotMatter(t *testing.T) {
	patterns := []string{"*", "a*", "ab*", "abc", "a*z", "ab*z", "ab*yz", "b", "*z"}
	options := [][]string{
		{"MAX", "900"}, {"MAX", "800"}, {"START", "5"}, {"START", "none"}, {"MODE", "gapless"}, {"MODE", "ordered"}, {"TALLY", "yes"}, {"TALLY", "no"},
		{"FORMAT", "{code:8}"}, {"SECRET", testSecret}, {"PROTECT", "no"}, {"INCREMENT", "2"}, {"STEP", "7"}, {"FORMAT", "{key}-{n}"},
	}
	compared := 0
	for seed := range uint64(400) {
		random, first, second := rand.New(rand.NewPCG(seed, 3)), memoryHarness(t, formatLimits), memoryHarness(t, formatLimits)
		var accepted []Op
		for _, i := range random.Perm(len(patterns))[:5] {
			if set := first.anyRuleOp(patterns[i], options[random.IntN(len(options))]...); first.run(set).Code == OK {
				accepted = append(accepted, set)
			}
		}
		random.Shuffle(len(accepted), func(i, j int) { accepted[i], accepted[j] = accepted[j], accepted[i] })
		second.run(second.anyRuleOp("a*", "ZONE", "Asia/Tokyo"), op(OpRuleDel, "a*", 0)) // nor does a rule that has come and gone
		if slices.ContainsFunc(accepted, func(set Op) bool { return second.run(set).Code != OK }) {
			continue // a step on the way was unsafe
		}
		compared++
		if a, b := first.tableOf(ruleTable), second.tableOf(ruleTable); !maps.Equal(a, b) {
			t.Fatalf("seed %d: the rules are\n%q and\n%q", seed, a, b)
		}
	}
	if compared < 300 {
		t.Fatalf("only %d orders were accepted", compared)
	}
}

func TestAStrideReachesAGaplessKeyOnlyFromARuleThatNamesBoth(t *testing.T) {
	h := newHarness(t)
	h.rule("inv:*", "MODE", "gapless")
	h.refused(h.ruleOp("*", "INCREMENT", "2"), "the rule inv:* would inherit this change: INCREMENT 2 would leave gaps")
	h.rule("inv:*", "INCREMENT", "1")
	h.rule("*", "INCREMENT", "2")
	for _, unsafe := range []Op{
		h.ruleOp("*", "INCREMENT", "2").With(Cascade), h.ruleOp("inv:*", "INCREMENT", "inherit"),
		h.ruleOp("inv:a", "INCREMENT", "2"), h.ruleOp("po", "MODE", "gapless"),
	} {
		h.refused(unsafe, "would leave gaps")
	}
	h.serials("inv:a", "1", "2")

	h.rule("po:*", "MODE", "gapless", "INCREMENT", "2")
	h.rule("po:a", "START", "10")
	h.serials("po:a", "10", "12")
	h.rule("inv:b", "MODE", "gapless")
	h.refused(op(OpRuleDel, "inv:*", 0), "the rule inv:b would inherit")
}

func TestAWiderRuleMakesNoTallyOfIDs(t *testing.T) {
	for _, option := range [][]string{
		{"MODE", "gapless"}, {"MODE", "local"}, {"CREATE", "strict"}, {"INCREMENT", "2"}, {"FORMAT", "A{n}"}, {"PROTECT", "yes"},
		{"PROTECT", "auto"}, {"REWIND", "refuse"}, {"REWIND", "ignore"}, {"CREATE", "explicit"}, {"START", "1000"},
	} {
		h := newHarness(t)
		h.rule("app:id", option...)
		h.refused(h.ruleOp("app:*", "TALLY", "yes"), "the rule app:id would inherit")
		h.rule("app:id", "TALLY", "no")
		h.rule("app:*", "TALLY", "yes")
	}
}

func TestAWiderRuleLetsNoGaplessStrictOrStridedKeyRepeat(t *testing.T) {
	for _, ids := range [][]string{{"MODE", "gapless"}, {"CREATE", "strict"}, {"INCREMENT", "2"}} {
		for _, lax := range [][]string{{"REWIND", "allow"}, {"PROTECT", "no"}} {
			h := newHarness(t)
			h.rule("app:id", ids...)
			h.refused(h.ruleOp("app:*", lax...), "the rule app:id would inherit")
			h.rule("app:id", lax...)
			h.rule("app:*", lax...)
			h.refused(h.ruleOp("app:*", lax...).With(Cascade), "the rule app:id would inherit")
			h.refused(h.ruleOp("app:other", ids...), "could repeat")

			// Those who ask for the one within the other know of both.
			h.rule("test:*", ids...)
			h.rule("test:a*", lax...)
			h.rule("test:ab", "MAX", "99")
		}
	}
}

func TestARuleAroundThousandsOfOthersCanChange(t *testing.T) {
	h := memoryHarness(t, formatLimits)
	h.run(h.anyRuleOp("org:1*", "MAX", "9000"))
	for i := range maxInfixRules {
		h.want(h.anyRuleOp(fmt.Sprintf("org:%d:*:inv", i), "STEP", "5"), 0)
		h.run(h.ruleOp(fmt.Sprint("t:", i), "STEP", "5"), h.ruleOp(fmt.Sprint("u:", i, ":*"), "STEP", "5"))
	}
	h.rule("org:*", "PAUSED", "yes")
	h.refusedAs(incr("org:7:de:inv"), Paused)
}

func TestAChangeThatAnInnerRuleInheritsTakesNoGuardFromAnOverlappingOne(t *testing.T) {
	h := newHarness(t)
	h.want(h.anyRuleOp("*:n", "MAX", "500"), 0)
	h.rule("org:*", "MAX", "500")
	h.rule("*", "MAX", "500")
	h.rule("org:*", "MAX", "inherit")
	h.refused(h.ruleOp("*", "MAX", "900"), "take keys from the rule *:n")
}

func TestAnUpgradeChangesNoRule(t *testing.T) {
	patterns := []string{"*", "a*", "ab*", "abc", "a*z", "ab*z", "b", "*z"}
	options := [][]string{
		{"MAX", "900"}, {"START", "5"}, {"START", "none"}, {"MODE", "gapless"}, {"MODE", "ordered"}, {"FORMAT", "{code:8}"}, {"FORMAT", "{key}-{n}"},
		{"SECRET", testSecret}, {"PROTECT", "yes"}, {"PROTECT", "no"}, {"INCREMENT", "2"}, {"INCREMENT", "1"}, {"PAUSED", "yes"}, {"CREATE", "strict"},
		{"REWIND", "allow"},
	}
	for seed := range uint64(100) {
		random, h := rand.New(rand.NewPCG(seed, 4)), memoryHarnessIn(t, Format2, formatLimits)
		for range 15 {
			h.run(h.anyRuleOp(patterns[random.IntN(len(patterns))], options[random.IntN(len(options))]...))
		}
		before := h.Rules()
		h.commit(1, activation(Format3))
		h.reload()
		// This has every rule worked out anew from what it names.
		h.want(h.ruleOp("*", "STEP", "3"), 0)
		for _, old := range before {
			rule, _ := h.ruleNamed(old.Pattern)
			if changed := rule.differences(old) &^ (stepOption | protectOption); changed != 0 || rule.Protect != old.Protect || rule.protectAuto == old.Protect {
				t.Fatalf("seed %d: the %v of %s has changed from %+v to %+v", seed, changed, old.Pattern, old, rule)
			}
		}
	}
}

func TestAnUpgradedRuleNamesWhatDiffersFromTheRuleAroundIt(t *testing.T) {
	h := memoryHarnessIn(t, Format2, formatLimits)
	h.rule("bill:old", "START", "100")
	h.rule("bill:*", "MODE", "gapless")
	h.rule("bill:new", "START", "200")
	h.commit(1, activation(Format3))
	h.names("bill:old", "mode", "start")
	h.names("bill:new", "start")
}

func TestASurveyFromBeforeAnUpgradeBeginsAnew(t *testing.T) {
	h := memoryHarnessIn(t, Format2, tinyLimits)
	h.rule("k9", "MAX", "500")
	h.manyKeys("k")
	h.run(op(OpDrop, "k9", 0), op(OpRaise, "k9", 1), op(OpNext, "k9", 0))
	for i := range 9 {
		h.run(op(OpDrop, fmt.Sprint("k", i), 0), op(OpRaise, fmt.Sprint("k", i), 1))
	}
	dated := h.ruleOp("k*", "FORMAT", "{yy}-{n}")
	h.survey(dated) // it passes k9, whose rule is a copy
	h.commit(1, activation(Format3))
	h.survey(dated)
	h.refused(dated, "k9 has issued")
}

func TestAKeyThatGetsARuleOfItsOwnInheritsNothingFromARuleThatHadLostIt(t *testing.T) {
	h := newHarness(t)
	h.run(h.ruleOp("ord:*", "STEP", "5"), h.anyRuleOp("*:n", "TALLY", "yes"), incr("ord:n"))
	h.refusedAs(op(OpDel, "ord:n", 0), Protected)
	h.rule("ord:n", "MAX", "99")
	h.refusedAs(op(OpDel, "ord:n", 0), Protected)
}
