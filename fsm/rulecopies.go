package fsm

import (
	"cmp"
	"fmt"
)

// In formats 1 and 2, a new rule is a copy of the one around it, and follows no later change
// to that. Their logs replay through this file.

func (t *txn) planCopies(set ruleSetting) (*ruleChange, Result) {
	if err := set.patch.applyTo(set.rule); err != nil {
		return nil, refusal(Invalid, err.Error())
	}
	change := settingOf(set.rule)
	res := t.addOwnMoves(change, set)
	if res.Code == OK && set.isNew {
		res = t.checkGuardsKept(change, set.rule, set.patch)
	}
	if res.Code == OK && set.cascades {
		res = t.cascade(change, set.patch)
	}
	return change.unless(res)
}

// applyTo sets the named options, and checks how they combine with the others. A
// rule without a secret takes the random one that comes with a FORMAT.
func (p *RulePatch) applyTo(r *Rule) error {
	p.copyTo(r)
	if p.named.has(formatOption) {
		r.secret = cmp.Or(r.secret, p.values.secret)
	}
	return r.validate()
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

// losesUnasked names an option on which a guarantee rests, if the move ends it without a patch naming it.
func (m ruleMove) losesUnasked(patch *RulePatch) string {
	switch {
	case m.from.Increment > 1 && m.to.Increment != m.from.Increment && !patch.named.has(incrementOption):
		return "INCREMENT"
	case m.from.Increment > 1 && m.to.Offset != m.from.Offset && !patch.named.has(offsetOption):
		return "OFFSET"
	case m.from.Mode == Gapless && m.to.Mode != Gapless && !patch.named.has(modeOption):
		return "MODE"
	case m.from.Protect && !m.to.Protect && !patch.named.has(protectOption):
		return "PROTECT"
	case m.from.ledger != noLedger && m.to.ledger != m.from.ledger && !patch.named.has(ledgerOption):
		return "LEDGER"
	case m.resumes() && !patch.named.has(pausedOption):
		return "PAUSED"
	}
	return ""
}
