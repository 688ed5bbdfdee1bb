package fsm

import (
	"fmt"
	"slices"

	"github.com/incrd/incrd/internal/patterns"
)

const (
	maxRules = 100_000
	// maxInfixRules bounds a key's look-up, which may take a step for each.
	maxInfixRules = 1000
)

func (t *txn) setRule(op *Op) Result {
	change, res := t.planRuleSet(op, t.admitPattern)
	if change != nil {
		res = t.admitChange(op, change)
	}
	if res.Code != OK {
		return res
	}
	for _, rule := range change.written {
		t.rows.Put(ruleTable+rule.Pattern, rule.append(nil))
	}
	t.catalog.setRules(change.written)
	if t.format >= Format2 {
		res.Text = withinHours(change.written)
	}
	return res.withEpoch(t.state.Epoch)
}

// planRuleSet returns a change, or nil and a refusal. It looks at no counter, and changes nothing.
func (t *txn) planRuleSet(op *Op, admit func(p patterns.Pattern, existed, isNew bool) Result) (*ruleChange, Result) {
	patch, err := op.patch(t.format)
	if err != nil {
		return nil, refusal(Invalid, err.Error())
	}
	pattern := t.pattern(op, op.Key)
	old, existed := t.catalog.ruleNamed(string(op.Key))
	if !existed {
		old = t.catalog.ruleAround(pattern)
	} else if old.infix {
		pattern = old.pattern()
	}
	// A rule that was stored for one key with a * in it gets its wildcard when it is set again.
	isNew := !existed || old.pattern() != pattern
	if failure := admit(pattern, existed, isNew); failure.Code == Failed {
		return nil, failure
	}
	patch.bindKey(pattern)
	rule := new(*old)
	rule.Pattern, rule.infix = pattern.String(), pattern.Infix()
	if err := patch.applyTo(rule); err != nil {
		return nil, refusal(Invalid, err.Error())
	}

	change := settingOf(rule)
	if existed {
		next := rule
		if around := t.catalog.ruleAround(old.pattern()); around.pattern().Outranks(pattern) {
			next = around // the key with a * in it no longer has a rule of its own
		}
		change.replace(old, next)
	}
	res := Result{Code: OK}
	if isNew {
		res = t.addRivals(change, func(other *Rule) ruleMove { return ruleMove{other, rule} })
	}
	if res.Code == OK && isNew {
		res = t.checkGuardsKept(change, rule, &patch)
	}
	if res.Code == OK && op.Has(Cascade) {
		res = t.cascade(change, &patch)
	}
	if res.Code != OK {
		return nil, res
	}
	return change, res
}

// withinHours encodes the first few rules whose periods summer time could merge. Whether
// it does is for the front end to say, since replicas may know different zones.
func withinHours(rules []*Rule) string {
	const enoughBytes = 4 << 10
	var b []byte
	for _, rule := range rules {
		if rule.template.WithinHours() && rule.Zone != defaultRule.Zone && len(b) < enoughBytes {
			b = rule.append(b)
		}
	}
	return string(b)
}

// settingOf begins the change that sets a rule.
func settingOf(rule *Rule) *ruleChange {
	change := &ruleChange{within: rule.pattern(), written: []*Rule{rule}, successors: map[*Rule]*Rule{}}
	change.after = func(c *counter) *Rule {
		if next, ok := change.successors[c.rule]; ok {
			return next
		}
		if c.rule.pattern().Outranks(change.within) {
			return c.rule
		}
		return rule
	}
	return change
}

// checkGuardsKept refuses a new pattern that would take keys from a rule that it is no
// copy of, and so silently end what keeps their IDs apart, gapless or alive.
func (t *txn) checkGuardsKept(change *ruleChange, rule *Rule, patch *RulePatch) Result {
	around := t.catalog.ruleAround(change.within)
	var loser *Rule
	var option string
	for _, m := range change.moves {
		mayHaveKeys := m.from == around || m.from.pattern().Outranks(around.pattern())
		if lost := m.losesUnasked(patch); lost != "" && mayHaveKeys && (loser == nil || m.from.Pattern < loser.Pattern) {
			loser, option = m.from, lost
		}
	}
	if loser == nil {
		return Result{Code: OK}
	}
	return refusal(UnsafeChange, fmt.Sprintf("refusing to let %s take keys from the rule %s, whose %s they would lose; "+
		"narrow the pattern, or name that option too", Quote([]byte(rule.Pattern)), Quote([]byte(loser.Pattern)), option))
}

// cascade patches the other rules that a change's pattern covers.
func (t *txn) cascade(change *ruleChange, patch *RulePatch) Result {
	if !t.mayLookAtRules(t.catalog.rules.Len()) {
		return tooManyScans
	}
	for _, inner := range t.catalog.rulesWithin(change.within) {
		if inner.Pattern == change.within.String() {
			continue
		}
		patched := new(*inner)
		if err := patch.applyTo(patched); err != nil {
			return refusal(UnsafeChange, fmt.Sprintf("CASCADE to the rule %s: %v", Quote([]byte(inner.Pattern)), err))
		}
		change.written = append(change.written, patched)
		change.replace(inner, patched)
	}
	return Result{Code: OK}
}

// pattern reads the pattern in an operation's Key or Arg.
func (t *txn) pattern(op *Op, text []byte) patterns.Pattern {
	if t.format >= Format2 && op.Has(Infix) {
		return patterns.Parse(string(text))
	}
	return patterns.ParseFinal(string(text))
}

// checkStars refuses a new pattern that would not match what it seems to.
func (t *txn) checkStars(text string) Result {
	if t.format >= Format2 && patterns.Stars(text) > 1 {
		return refusal(Invalid, fmt.Sprintf("the pattern %s has more than one *; use one, which may stand for several parts of a key", Quote([]byte(text))))
	}
	return Result{Code: OK}
}

func (t *txn) admitPattern(pattern patterns.Pattern, existed, isNew bool) Result {
	switch {
	case !existed && t.catalog.rules.Len() >= maxRules:
		return refusal(OverLimit, fmt.Sprintf("the limit of %d rules is reached; cover several keys with one prefix pattern", maxRules))
	case isNew && pattern.Infix() && t.catalog.rules.Infixes() >= maxInfixRules:
		return refusal(OverLimit, fmt.Sprintf("the limit of %d rules with a * before their end is reached; use prefix patterns", maxInfixRules))
	case !existed:
		return t.checkStars(pattern.String())
	}
	return Result{Code: OK}
}

func (t *txn) deleteRule(op *Op) Result {
	change, res := t.planRuleDel(op)
	if change == nil {
		return res
	}
	if res := t.admitChange(op, change); res.Code != OK {
		return res
	}
	old, _ := t.catalog.ruleNamed(string(op.Key))
	t.rows.Delete(ruleTable + old.Pattern)
	t.catalog.deleteRule(old)
	return ChangedResult(true).withEpoch(t.state.Epoch)
}

// planRuleDel returns a change, or nil and the operation's result.
func (t *txn) planRuleDel(op *Op) (*ruleChange, Result) {
	old, existed := t.catalog.ruleNamed(string(op.Key))
	if !existed {
		return nil, ChangedResult(false)
	}
	change := &ruleChange{within: old.pattern()}
	change.after = func(c *counter) *Rule {
		if c.rule != old {
			return c.rule
		}
		return orDefault(t.catalog.rules.MatchBelow(change.within, c.key))
	}
	res := t.addRivals(change, func(other *Rule) ruleMove { return ruleMove{old, other} })
	if res.Code == OK && slices.ContainsFunc(change.moves, ruleMove.resumes) {
		res = refusal(UnsafeChange, fmt.Sprintf("refusing to delete the rule %[1]s, whose keys are paused; once they have all been raised: "+
			"SEQ.RULE SET %[1]s PAUSED no", Quote(op.Key)))
	}
	if res.Code != OK {
		return nil, res
	}
	return change, res
}
