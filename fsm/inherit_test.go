package fsm

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

func (h *harness) names(pattern string, want ...string) {
	h.t.Helper()
	r, _ := h.rules.Get(pattern)
	if got, _ := r.Named(); !slices.Equal(got, want) {
		h.t.Fatalf("%s names %v, want %v", pattern, got, want)
	}
}

func TestARuleFollowsTheRulesAroundItNowAndLater(t *testing.T) {
	h := newHarness(t)
	h.setRule("bill:acme", "START", "100")
	h.run(incr("bill:acme"), expireIn("bill:acme", time.Hour))
	h.setRule("bill:*", "MODE", "gapless", "LEDGER", "yes", "START", "5")
	h.reopen()
	h.want(incr("bill:acme"), 101)
	h.ledger("bill:acme", "1 101")
	if h.deadlineOf("bill:acme") != 0 {
		t.Error("a key with a ledger has kept its deadline")
	}
	h.names("bill:acme", "start")

	h.setRule("bill:acme", "START", "inherit", "MAX", "500")
	h.names("bill:acme", "max")
	if got := h.Rule([]byte("bill:acme")).Start; got != 5 {
		t.Errorf("START is %d after inherit", got)
	}
	h.want(h.ruleOp("*", "MAX", "900").With(op.Cascade), 0)
	h.names("bill:acme")
	h.setRule("*", "MAX", "950")
	h.want(keyOp(op.KindRuleDel, "bill:*", 0), 1)
	h.reopen()
	if r := h.hasRule("bill:acme", "bill:acme"); r.Mode != rule.Ordered || r.HasStart || r.Max != 950 {
		t.Errorf("after the deletion of the rule around it: %+v", r)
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
		random, first, second := rand.New(rand.NewPCG(seed, 3)), memoryHarness(t, FormatLimits), memoryHarness(t, FormatLimits)
		var accepted []op.Op
		for _, i := range random.Perm(len(patterns))[:5] {
			if set := first.anyRuleOp(patterns[i], options[random.IntN(len(options))]...); first.run(set).Code == op.OK {
				accepted = append(accepted, set)
			}
		}
		random.Shuffle(len(accepted), func(i, j int) { accepted[i], accepted[j] = accepted[j], accepted[i] })
		second.run(second.anyRuleOp("a*", "ZONE", "Asia/Tokyo"), keyOp(op.KindRuleDel, "a*", 0)) // nor does a rule that has come and gone
		if slices.ContainsFunc(accepted, func(set op.Op) bool { return second.run(set).Code != op.OK }) {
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
	h.setRule("inv:*", "MODE", "gapless")
	h.refused(h.ruleOp("*", "INCREMENT", "2"), "the rule inv:* would inherit this change: INCREMENT 2 would leave gaps")
	h.setRule("inv:*", "INCREMENT", "1")
	h.setRule("*", "INCREMENT", "2")
	for _, unsafe := range []op.Op{
		h.ruleOp("*", "INCREMENT", "2").With(op.Cascade), h.ruleOp("inv:*", "INCREMENT", "inherit"),
		h.ruleOp("inv:a", "INCREMENT", "2"), h.ruleOp("po", "MODE", "gapless"),
	} {
		h.refused(unsafe, "would leave gaps")
	}
	h.serials("inv:a", "1", "2")

	h.setRule("po:*", "MODE", "gapless", "INCREMENT", "2")
	h.setRule("po:a", "START", "10")
	h.serials("po:a", "10", "12")
	h.setRule("inv:b", "MODE", "gapless")
	h.refused(keyOp(op.KindRuleDel, "inv:*", 0), "the rule inv:b would inherit")
}

func TestAWiderRuleMakesNoTallyOfIDs(t *testing.T) {
	for _, option := range [][]string{
		{"MODE", "gapless"}, {"MODE", "local"}, {"CREATE", "strict"}, {"INCREMENT", "2"}, {"FORMAT", "A{n}"}, {"PROTECT", "yes"},
		{"PROTECT", "auto"}, {"REWIND", "refuse"}, {"REWIND", "ignore"}, {"CREATE", "explicit"}, {"START", "1000"},
	} {
		h := newHarness(t)
		h.setRule("app:id", option...)
		h.refused(h.ruleOp("app:*", "TALLY", "yes"), "the rule app:id would inherit")
		h.setRule("app:id", "TALLY", "no")
		h.setRule("app:*", "TALLY", "yes")
	}
}

func TestAWiderRuleLetsNoGaplessStrictOrStridedKeyRepeat(t *testing.T) {
	for _, ids := range [][]string{{"MODE", "gapless"}, {"CREATE", "strict"}, {"INCREMENT", "2"}} {
		for _, lax := range [][]string{{"REWIND", "allow"}, {"PROTECT", "no"}} {
			h := newHarness(t)
			h.setRule("app:id", ids...)
			h.refused(h.ruleOp("app:*", lax...), "the rule app:id would inherit")
			h.setRule("app:id", lax...)
			h.setRule("app:*", lax...)
			h.refused(h.ruleOp("app:*", lax...).With(op.Cascade), "the rule app:id would inherit")
			h.refused(h.ruleOp("app:other", ids...), "could repeat")

			// Those who ask for the one within the other know of both.
			h.setRule("test:*", ids...)
			h.setRule("test:a*", lax...)
			h.setRule("test:ab", "MAX", "99")
		}
	}
}

func TestARuleAroundThousandsOfOthersCanChange(t *testing.T) {
	h := memoryHarness(t, FormatLimits)
	h.run(h.anyRuleOp("org:1*", "MAX", "9000"))
	for i := range maxInfixRules {
		h.want(h.anyRuleOp(fmt.Sprintf("org:%d:*:inv", i), "STEP", "5"), 0)
		h.run(h.ruleOp(fmt.Sprint("t:", i), "STEP", "5"), h.ruleOp(fmt.Sprint("u:", i, ":*"), "STEP", "5"))
	}
	h.setRule("org:*", "PAUSED", "yes")
	h.refusedAs(incr("org:7:de:inv"), op.Paused)
}

func TestAChangeThatAnInnerRuleInheritsTakesNoSafeguardFromAnOverlappingOne(t *testing.T) {
	h := newHarness(t)
	h.want(h.anyRuleOp("*:n", "MAX", "500"), 0)
	h.setRule("org:*", "MAX", "500")
	h.setRule("*", "MAX", "500")
	h.setRule("org:*", "MAX", "inherit")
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
		random, h := rand.New(rand.NewPCG(seed, 4)), memoryHarnessIn(t, dataformat.V2, FormatLimits)
		for range 15 {
			h.run(h.anyRuleOp(patterns[random.IntN(len(patterns))], options[random.IntN(len(options))]...))
		}
		before := h.Rules()
		h.commit(1, activation(dataformat.V3))
		h.reload()
		// This has every rule worked out anew from what it names.
		h.want(h.ruleOp("*", "STEP", "3"), 0)
		for _, old := range before {
			r, _ := h.rules.Get(old.Pattern)
			want := old.Settings()
			for i, setting := range want {
				switch {
				case setting.Name == "step":
					want[i] = r.Settings()[i]
				case setting.Name == "protect" && setting.Text == "no":
					want[i].Text = "auto"
				}
			}
			if !slices.Equal(r.Settings(), want) || r.Spec() != old.Spec() {
				t.Fatalf("seed %d: %s has changed from %+v to %+v", seed, old.Pattern, old, r)
			}
		}
	}
}

func TestAnUpgradedRuleNamesWhatDiffersFromTheRuleAroundIt(t *testing.T) {
	h := memoryHarnessIn(t, dataformat.V2, FormatLimits)
	h.setRule("bill:old", "START", "100")
	h.setRule("bill:*", "MODE", "gapless")
	h.setRule("bill:new", "START", "200")
	h.commit(1, activation(dataformat.V3))
	h.names("bill:old", "mode", "start")
	h.names("bill:new", "start")
}

func TestASurveyFromBeforeAnUpgradeBeginsAnew(t *testing.T) {
	h := memoryHarnessIn(t, dataformat.V2, tinyLimits)
	h.setRule("k9", "MAX", "500")
	h.manyKeys("k")
	h.run(keyOp(op.KindDrop, "k9", 0), keyOp(op.KindRaise, "k9", 1), keyOp(op.KindNext, "k9", 0))
	for i := range 9 {
		h.run(keyOp(op.KindDrop, fmt.Sprint("k", i), 0), keyOp(op.KindRaise, fmt.Sprint("k", i), 1))
	}
	dated := h.ruleOp("k*", "FORMAT", "{yy}-{n}")
	h.survey(dated) // it passes k9, whose rule is a copy
	h.commit(1, activation(dataformat.V3))
	h.survey(dated)
	h.refused(dated, "k9 has issued")
}

func TestAKeyThatGetsARuleOfItsOwnInheritsNothingFromARuleThatHadLostIt(t *testing.T) {
	h := newHarness(t)
	h.run(h.ruleOp("ord:*", "STEP", "5"), h.anyRuleOp("*:n", "TALLY", "yes"), incr("ord:n"))
	h.refusedAs(keyOp(op.KindDel, "ord:n", 0), op.Protected)
	h.setRule("ord:n", "MAX", "99")
	h.refusedAs(keyOp(op.KindDel, "ord:n", 0), op.Protected)
}
