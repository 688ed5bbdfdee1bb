package fsm

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// anyRuleOp is a rule change as a front end of today builds it.
func (h *harness) anyRuleOp(pattern string, options ...string) op.Op {
	return h.ruleOp(pattern, options...).With(op.RuleSet([]byte(pattern), nil).Flags)
}

func (h *harness) hasRule(key, pattern string) *rule.Rule {
	h.t.Helper()
	r := h.Rule([]byte(key))
	if r.Pattern != pattern {
		h.t.Fatalf("%s has the rule %s, want %s", key, r.Pattern, pattern)
	}
	return r
}

func TestAWildcardMayStandAnywhere(t *testing.T) {
	h := newHarness(t)
	h.setRule("org:*", "START", "100")
	h.want(h.anyRuleOp("org:*:invoice", "INCREMENT", "10"), 0)
	h.run(op.TokenAdd("token", []byte("org:*:invoice")))
	h.reopen()
	h.want(incr("org:7:invoice"), 100)
	h.want(incr("org:7:invoice"), 110)
	h.hasRule("org:7:invoices", "org:*")
	for _, reach := range []op.Reach{h.Reach("token"), op.DecodeReach(h.run(keyOp(op.KindToken, "token", 0)).Text)} {
		if !reach.Permits(new(incr("org:7:invoice"))) || reach.Permits(new(incr("org:7:order"))) {
			t.Errorf("the token reaches %v", reach)
		}
	}
	h.want(keyOp(op.KindRuleDel, "org:*:invoice", 0), 1)
	h.want(incr("org:7:invoice"), 111)

	h.refused(h.anyRuleOp("org:*:invoice:*", "MODE", "gapless"), "more than one *")
	h.refused(op.TokenAdd("token", []byte("*:*")), "more than one *")
}

func TestAnUpgradeWidensNoPattern(t *testing.T) {
	h := format1Harness(t)
	token := op.TokenAdd("token", []byte("a*b"))
	h.stops(entryIn(dataformat.V1, token), "format 1 has no such operation")
	h.stops(entryIn(dataformat.V1, h.anyRuleOp("a*b")), "format 1 has no such operation")
	h.stops(entryIn(dataformat.V1, op.Op{Kind: op.KindClock}), "format 1 has no such operation")
	h.stops(entryIn(dataformat.V1, h.ruleOp("*").With(op.Cascade)), "format 1 has no such operation")
	h.setRule("a*b", "MODE", "gapless")
	h.setRule("x*y*", "MODE", "gapless")
	h.run(op.Op{Kind: op.KindTokenAdd, Key: token.Key, Arg: token.Arg})
	h.commit(1, activation(dataformat.V2))
	h.setRule("x*y*", "STEP", "5")
	h.run(h.ruleOp("*", "PROTECT", "yes").With(op.Cascade), op.TokenAdd("token", []byte("c*d")))
	h.reopen()
	h.hasRule("axb", "*")
	h.hasRule("x*yz", "x*y*")
	if !h.hasRule("a*b", "a*b").Literal() || h.Reach("token").Permits(new(incr("axb"))) || !h.Reach("token").Permits(new(incr("a*b"))) {
		t.Fatal("a stored pattern has changed its meaning")
	}

	h.run(h.anyRuleOp("a*b"), token)
	h.reopen()
	if r := h.hasRule("axb", "a*b"); r.Mode != rule.Gapless || r.Literal() || !h.Reach("token").Permits(new(incr("axb"))) {
		t.Fatal("a pattern that is set again still stands for one key")
	}
	if rules := rule.DecodeList(h.List(t.Context(), new(keyOp(op.KindRuleList, "", 0)), 0).Text); len(rules) != 3 {
		t.Fatalf("the rules are %+v", rules)
	}
}

func TestCascadeReachesTheRulesThatItsPatternCovers(t *testing.T) {
	h := newHarness(t)
	h.run(h.anyRuleOp("a:1", "STEP", "1"), h.anyRuleOp("a:2*", "STEP", "2"), h.anyRuleOp("a:*:z", "STEP", "3"), h.anyRuleOp("*:other", "STEP", "4", "CREATE", "auto"))
	h.want(h.ruleOp("a:*", "CREATE", "strict").With(op.Cascade), 0)
	h.reopen()
	for key, step := range map[string]int64{"a:0": 0, "a:1": 1, "a:22": 2, "a:3:z": 3} {
		h.refused(keyOp(op.KindSet, key, 0), "no such counter")
		if got := h.Rule([]byte(key)).Step; got != step {
			t.Errorf("%s has STEP %d, want %d", key, got, step)
		}
	}
	h.want(incr("b:other"), 1)
}

func TestCascadeChangesAllOrNothing(t *testing.T) {
	h := newHarness(t)
	h.setRule("a", "START", "100")
	h.setRule("b", "MODE", "local")
	h.run(incr("b"), incr("a"), expireIn("a", time.Hour))
	h.refused(h.ruleOp("*", "MAX", "50").With(op.Cascade), "the rule a would inherit this change: no ID lies between")
	h.refused(h.ruleOp("*", "MODE", "gapless", "PROTECT", "yes").With(op.Cascade), "b cannot leave local mode")
	if h.Rule([]byte("a")).Protect || h.Rule([]byte("c")).Protect || h.deadlineOf("a") == 0 {
		t.Fatal("a refused change has left a trace")
	}
	before := h.Epoch()
	h.run(h.ruleOp("*", "MAX", "500", "PROTECT", "yes").With(op.Cascade))
	if h.deadlineOf("a") != 0 || h.Epoch() == before {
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
			if format, ok := map[int]dataformat.Version{10: dataformat.V2, 40: dataformat.V3}[step]; ok {
				h.commit(1, activation(format))
			}
			key, text := keys[random.IntN(len(keys))], texts[random.IntN(len(texts))]
			h.run([]op.Op{incr(key), expireIn(key, time.Hour), keyOp(op.KindDrop, key, 0), keyOp(op.KindDrop, key, 0)}[random.IntN(4)])
			change := h.ruleOp(text, options[random.IntN(len(options))]...)
			if step >= 10 {
				change = change.With(op.RuleSet(change.Key, nil).Flags | op.Cascade*op.Flags(random.IntN(3)/2))
			}
			if random.IntN(4) == 0 {
				change = keyOp(op.KindRuleDel, text, 0)
			}
			h.checkMoves(keys, change)
		}
	}
}

func (h *harness) checkMoves(keys []string, change op.Op) {
	before, epoch := map[string]*rule.Rule{}, h.Epoch()
	for _, key := range keys {
		before[key] = h.Rule([]byte(key))
	}
	h.run(change)
	for _, key := range keys {
		m, res := rule.Move{From: before[key], To: h.Rule([]byte(key))}, h.run(keyOp(op.KindGet, key, 0))
		if res.Code == op.OK && (m.LeavesLocal() || m.Reformats() || m.To.Protect && res.Reading().DeadlineMs != 0 || m.OutdatesRanges(dataformat.V2) && h.Epoch() == epoch) {
			h.t.Fatalf("%+v moved %s from %+v to %+v", change, key, m.From, m.To)
		}
	}
}

func TestANewPatternTakesNoSafeguardFromAnotherRulesKeysUnasked(t *testing.T) {
	h := newHarness(t)
	options := []string{"MODE", "gapless", "INCREMENT", "2", "OFFSET", "1", "START", "7", "CREATE", "strict", "PROTECT", "yes", "FORMAT", "P{n}"}
	h.setRule("photo:*", options...)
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
