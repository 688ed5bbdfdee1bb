package fsm

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// anyRuleOp is a rule change as a front end of today builds it.
func (h *harness) anyRuleOp(pattern string, options ...string) Op {
	return h.ruleOp(pattern, options...).With(patternFlags([]byte(pattern)))
}

func (h *harness) hasRule(key, pattern string) *Rule {
	h.t.Helper()
	rule := h.Rule([]byte(key))
	if rule.Pattern != pattern {
		h.t.Fatalf("%s has the rule %s, want %s", key, rule.Pattern, pattern)
	}
	return rule
}

func TestAWildcardMayStandAnywhere(t *testing.T) {
	h := newHarness(t)
	h.rule("org:*", "START", "100")
	h.want(h.anyRuleOp("org:*:invoice", "INCREMENT", "10"), 0)
	h.run(TokenAddOp("token", []byte("org:*:invoice")))
	h.reopen()
	h.want(incr("org:7:invoice"), 100)
	h.want(incr("org:7:invoice"), 110)
	h.hasRule("org:7:invoices", "org:*")
	for _, reach := range []Reach{h.Reach("token"), DecodeReach(h.run(op(OpToken, "token", 0)).Text)} {
		if !reach.Permits(new(incr("org:7:invoice"))) || reach.Permits(new(incr("org:7:order"))) {
			t.Errorf("the token reaches %v", reach)
		}
	}
	h.want(op(OpRuleDel, "org:*:invoice", 0), 1)
	h.want(incr("org:7:invoice"), 111)

	h.refused(h.anyRuleOp("org:*:invoice:*", "MODE", "gapless"), "more than one *")
	h.refused(TokenAddOp("token", []byte("*:*")), "more than one *")
}

func TestAnUpgradeWidensNoPattern(t *testing.T) {
	h := format1Harness(t)
	token := TokenAddOp("token", []byte("a*b"))
	h.stops(entryIn(Format1, token), "format 1 has no such operation")
	h.stops(entryIn(Format1, h.anyRuleOp("a*b")), "format 1 has no such operation")
	h.stops(entryIn(Format1, h.ruleOp("*").With(Cascade)), "format 1 has no such operation")
	h.rule("a*b", "MODE", "gapless")
	h.rule("x*y*", "MODE", "gapless")
	h.run(Op{Kind: OpTokenAdd, Key: token.Key, Arg: token.Arg})
	h.commit(1, activation(Format2))
	h.rule("x*y*", "STEP", "5")
	h.run(h.ruleOp("*", "PROTECT", "yes").With(Cascade), TokenAddOp("token", []byte("c*d")))
	h.reopen()
	h.hasRule("axb", "*")
	h.hasRule("x*yz", "x*y*")
	if !h.hasRule("a*b", "a*b").Literal() || h.Reach("token").Permits(new(incr("axb"))) || !h.Reach("token").Permits(new(incr("a*b"))) {
		t.Fatal("a stored pattern has changed its meaning")
	}

	h.run(h.anyRuleOp("a*b"), token)
	h.reopen()
	if rule := h.hasRule("axb", "a*b"); rule.Mode != Gapless || rule.Literal() || !h.Reach("token").Permits(new(incr("axb"))) {
		t.Fatal("a pattern that is set again still stands for one key")
	}
	if rules := DecodeRules(h.List(t.Context(), new(op(OpRuleList, "", 0)), 0).Text); len(rules) != 3 {
		t.Fatalf("the rules are %+v", rules)
	}
}

func TestCascadeReachesTheRulesThatItsPatternCovers(t *testing.T) {
	h := newHarness(t)
	h.run(h.anyRuleOp("a:1", "STEP", "1"), h.anyRuleOp("a:2*", "STEP", "2"), h.anyRuleOp("a:*:z", "STEP", "3"), h.anyRuleOp("*:other", "STEP", "4", "CREATE", "auto"))
	h.want(h.ruleOp("a:*", "CREATE", "strict").With(Cascade), 0)
	h.reopen()
	for key, step := range map[string]int64{"a:0": 0, "a:1": 1, "a:22": 2, "a:3:z": 3} {
		h.refused(op(OpSet, key, 0), "no such counter")
		if got := h.Rule([]byte(key)).Step; got != step {
			t.Errorf("%s has STEP %d, want %d", key, got, step)
		}
	}
	h.want(incr("b:other"), 1)
}

func TestCascadeChangesAllOrNothing(t *testing.T) {
	h := newHarness(t)
	h.rule("a", "START", "100")
	h.rule("b", "MODE", "local")
	h.run(incr("b"), incr("a"), expireIn("a", time.Hour))
	h.refused(h.ruleOp("*", "MAX", "50").With(Cascade), "the rule a would inherit this change: no ID lies between")
	h.refused(h.ruleOp("*", "MODE", "gapless", "PROTECT", "yes").With(Cascade), "b cannot leave local mode")
	if h.Rule([]byte("a")).Protect || h.Rule([]byte("c")).Protect || h.run(op(OpGet, "a", 0)).M == 0 {
		t.Fatal("a refused change has left a trace")
	}
	before := h.Epoch()
	h.run(h.ruleOp("*", "MAX", "500", "PROTECT", "yes").With(Cascade))
	if h.run(op(OpGet, "a", 0)).M != 0 || h.Epoch() == before {
		t.Fatal("the change did not reach the deadline of a, or the ranges of b")
	}
}

func TestInfixRulesAreLimited(t *testing.T) {
	h := newHarness(t)
	for i := range maxInfixRules {
		h.want(h.anyRuleOp(fmt.Sprint("*:", i)), 0)
	}
	h.refused(h.anyRuleOp("*:more"), "the limit of 1000 rules")
	h.want(h.anyRuleOp("*:7", "STEP", "5"), 0)
}

// Patterns overlap in many ways. Whatever a change does, it is judged by what happens to each key.
func TestNoChangeOfRulesGetsPastTheChecksOfAKey(t *testing.T) {
	texts := []string{"*", "a*", "ab*", "*b", "*bb", "a*b", "ab", "a*b*", "b*"}
	keys := []string{"a", "ab", "abb", "aab", "bb", "a*b"}
	options := [][]string{{"MODE", "local"}, {"MODE", "ordered"}, {"FORMAT", "1{n}"}, {"FORMAT", "none"}, {"PROTECT", "yes"}, {"PROTECT", "no"}, {"MAX", "99"}, {"MAX", "999"}}
	for seed := range uint64(30) {
		random, h := rand.New(rand.NewPCG(seed, 0)), format1Harness(t)
		for step := range 150 {
			if format, ok := map[int]Version{10: Format2, 40: Format3}[step]; ok {
				h.commit(1, activation(format))
			}
			key, text := keys[random.IntN(len(keys))], texts[random.IntN(len(texts))]
			h.run([]Op{incr(key), expireIn(key, time.Hour), op(OpDrop, key, 0), op(OpDrop, key, 0)}[random.IntN(4)])
			change := h.ruleOp(text, options[random.IntN(len(options))]...)
			if step >= 10 {
				change = change.With(patternFlags(change.Key) | Cascade*Flags(random.IntN(3)/2))
			}
			if random.IntN(4) == 0 {
				change = op(OpRuleDel, text, 0)
			}
			h.checkMoves(keys, change)
		}
	}
}

func (h *harness) checkMoves(keys []string, change Op) {
	before, epoch := map[string]*Rule{}, h.Epoch()
	for _, key := range keys {
		before[key] = h.Rule([]byte(key))
	}
	h.run(change)
	for _, key := range keys {
		m, res := ruleMove{before[key], h.Rule([]byte(key))}, h.run(op(OpGet, key, 0))
		if res.Code == OK && (m.leavesLocal() || m.reformats() || m.to.Protect && res.Reading().DeadlineMs != 0 || m.outdatesRanges(Format2) && h.Epoch() == epoch) {
			h.t.Fatalf("%+v moved %s from %+v to %+v", change, key, m.from, m.to)
		}
	}
}

func TestANewPatternTakesNoGuardFromAnotherRulesKeysUnasked(t *testing.T) {
	h := newHarness(t)
	options := []string{"MODE", "gapless", "INCREMENT", "2", "OFFSET", "1", "START", "7", "CREATE", "strict", "PROTECT", "yes", "FORMAT", "P{n}"}
	h.rule("photo:*", options...)
	for named := 0; named < len(options); named += 2 {
		h.refused(h.anyRuleOp("*:counter", options[:named]...), "from the rule photo:*, whose "+options[named])
	}
	h.want(h.anyRuleOp("photo:*:total", "MAX", "100"), 0) // it inherits
	h.refused(h.anyRuleOp("*:n", "MAX", "100"), "since the rule photo:* wins some of its keys")
	h.want(h.anyRuleOp("*:n", "STEP", "100", "REWIND", "allow", "PROTECT", "no"), 0) // losing these repeats nothing
	h.want(h.anyRuleOp("*:counter", options...), 0)
	h.refused(h.anyRuleOp("*:counter", "START", "inherit"), "whose START they would lose")
	h.refused(h.ruleOp("photo:*", "MAX", "100"), "since the rule *:counter wins")
	h.refused(h.ruleOp("a-longer-prefix:*", "MAX", "100"), "from the rule *:counter")
}
