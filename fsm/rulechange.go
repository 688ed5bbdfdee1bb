package fsm

import (
	"cmp"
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
	t.saveRules(change.written)
	if t.format >= Format2 {
		res.Text = withinHours(change.written)
	}
	return res.withEpoch(t.state.Epoch)
}

func (t *txn) saveRules(rules []*Rule) {
	for _, rule := range rules {
		t.rows.Put(ruleTable+rule.Pattern, rule.append(nil))
	}
	t.catalog.setRules(rules)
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
	set := ruleSetting{rule: rule, patch: &patch, isNew: isNew, cascades: op.Has(Cascade)}
	if existed {
		set.old = old
	}
	if t.format < Format3 {
		return t.planCopies(set)
	}
	return t.planHeirs(set)
}

// A ruleSetting is what an OpRuleSet asks for.
type ruleSetting struct {
	// rule has the pattern, and is otherwise a copy of old or, if that is nil, of the rule around it.
	rule, old *Rule
	patch     *RulePatch
	// isNew means that no rule has had the pattern.
	isNew, cascades bool
}

// planHeirs plans a setting from format 3 on, where rules inherit.
func (t *txn) planHeirs(set ruleSetting) (*ruleChange, Result) {
	own, n := set.rule, &renaming{catalog: t.catalog, replaced: map[*Rule]*Rule{}}
	if set.old == nil {
		own.inherits, own.named = true, 0
	}
	set.patch.copyTo(own)
	own.named = own.named&^set.patch.inherited | set.patch.named
	if set.isNew {
		n.added = own
	} else {
		n.replaced[set.old] = own
	}
	rule, err := t.resolve(n.lineageOf(own))
	if err != nil {
		return nil, refusal(Invalid, err.Error())
	}
	var cascaded optionSet
	if set.cascades {
		cascaded = set.patch.named | set.patch.inherited
	}
	change := settingOf(rule)
	res := t.passOn(change, n, set.old, cascaded)
	if res.Code == OK {
		res = t.addOwnMoves(change, set)
	}
	if res.Code == OK {
		res = t.checkOverlaps(change, n, set.patch.named)
	}
	return change.unless(res)
}

// addOwnMoves adds the moves of the keys that had, or will have, the rule that a change sets.
func (t *txn) addOwnMoves(change *ruleChange, set ruleSetting) Result {
	rule := change.written[0]
	if set.old != nil {
		next := rule
		if around := t.catalog.ruleAround(set.old.pattern()); around.pattern().Outranks(change.within) {
			next = cmp.Or(change.successors[around], around) // the key with a * in it no longer has a rule of its own
		}
		change.replace(set.old, next)
	}
	if !set.isNew {
		return Result{Code: OK}
	}
	return t.addRivals(change, func(other *Rule) ruleMove { return ruleMove{other, rule} })
}

// unless returns the change if a result is OK, and otherwise nil.
func (change *ruleChange) unless(res Result) (*ruleChange, Result) {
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
	t.saveRules(change.written)
	return ChangedResult(true).withEpoch(t.state.Epoch)
}

// planRuleDel returns a change, or nil and the operation's result.
func (t *txn) planRuleDel(op *Op) (*ruleChange, Result) {
	old, existed := t.catalog.ruleNamed(string(op.Key))
	if !existed {
		return nil, ChangedResult(false)
	}
	change := &ruleChange{within: old.pattern(), successors: map[*Rule]*Rule{}}
	change.after = func(c *counter) *Rule {
		if c.rule != old {
			return cmp.Or(change.successors[c.rule], c.rule)
		}
		return orDefault(t.catalog.rules.MatchBelow(change.within, c.key))
	}
	res := t.addRivals(change, func(other *Rule) ruleMove { return ruleMove{old, other} })
	if res.Code == OK && t.format >= Format3 {
		n := &renaming{catalog: t.catalog, replaced: map[*Rule]*Rule{old: nil}}
		if res = t.passOn(change, n, old, 0); res.Code == OK {
			res = t.checkOverlaps(change, n, 0)
		}
	}
	if res.Code == OK && slices.ContainsFunc(change.moves, ruleMove.resumes) {
		res = refusal(UnsafeChange, fmt.Sprintf("refusing to delete the rule %[1]s, whose keys are paused; once they have all been raised: "+
			"SEQ.RULE SET %[1]s PAUSED no", Quote(op.Key)))
	}
	return change.unless(res)
}
