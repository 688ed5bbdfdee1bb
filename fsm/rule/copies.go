package rule

import (
	"cmp"

	"github.com/incrd/incrd/fsm/op"
)

// In data formats 1 and 2, a new rule is a copy of the rule around it, and does not follow later changes to the
// original. This file plans changes for those data formats, and inherit.go for the later ones.

func (p *Planner) planCopying(set setRequest) (*Change, error) {
	if err := set.patch.applyTo(set.rule); err != nil {
		return nil, op.Refuse(op.Invalid, err.Error())
	}
	change := newSetChange(set.rule)
	err := p.addOwnMoves(change, set)
	if err == nil && set.isNew {
		err = p.checkSafeguardsKept(change, set.rule, set.patch)
	}
	if err == nil && set.cascades {
		err = p.cascade(change, set.patch)
	}
	return change, err
}

// applyTo sets the patch's options in a rule, and validates the result. A rule without a secret takes the random secret
// that comes with a FORMAT.
func (p *Patch) applyTo(r *Rule) error {
	p.copyTo(r)
	if p.named.has(formatOption) {
		r.secret = cmp.Or(r.secret, p.values.secret)
	}
	return r.validate()
}

// checkSafeguardsKept refuses a new pattern that would take keys from a rule other than the one it copies, if those
// keys would silently lose an option that keeps their IDs unique or gapless, or the keys alive.
func (p *Planner) checkSafeguardsKept(change *Change, rule *Rule, patch *Patch) error {
	around := p.Table.around(change.Within)
	var loser *Rule
	var option string
	for _, m := range change.Moves {
		mayHaveKeys := m.From == around || m.From.ParsedPattern().Outranks(around.ParsedPattern())
		if lost := m.lostSafeguard(patch); lost != "" && mayHaveKeys && (loser == nil || m.From.Pattern < loser.Pattern) {
			loser, option = m.From, lost
		}
	}
	if loser == nil {
		return nil
	}
	return refuse(op.UnsafeChange, "refusing to let %s take keys from the rule %s, whose %s they would lose; "+
		"narrow the pattern, or name that option too", op.Quote(rule.Pattern), op.Quote(loser.Pattern), option)
}

// cascade applies the patch to the other rules that the change's pattern covers.
func (p *Planner) cascade(change *Change, patch *Patch) error {
	if !p.MayLookAt(p.Table.rules.Len()) {
		return ErrTooManyScans
	}
	for _, inner := range SortByPattern(p.Table.within(change.Within)) {
		if inner.Pattern == change.Within.String() {
			continue
		}
		patched := new(*inner)
		if err := patch.applyTo(patched); err != nil {
			return refuse(op.UnsafeChange, "CASCADE to the rule %s: %v", op.Quote(inner.Pattern), err)
		}
		change.Written = append(change.Written, patched)
		change.replace(inner, patched)
	}
	return nil
}

// lostSafeguard returns an option that backs a guarantee, if the move ends the option and the patch does not name it.
func (m Move) lostSafeguard(patch *Patch) string {
	switch {
	case m.From.Increment > 1 && m.To.Increment != m.From.Increment && !patch.named.has(incrementOption):
		return "INCREMENT"
	case m.From.Increment > 1 && m.To.Offset != m.From.Offset && !patch.named.has(offsetOption):
		return "OFFSET"
	case m.From.Mode == Gapless && m.To.Mode != Gapless && !patch.named.has(modeOption):
		return "MODE"
	case m.From.Protect && !m.To.Protect && !patch.named.has(protectOption):
		return "PROTECT"
	case m.From.Ledger != NoLedger && m.To.Ledger != m.From.Ledger && !patch.named.has(ledgerOption):
		return "LEDGER"
	case m.resumes() && !patch.named.has(pausedOption):
		return "PAUSED"
	}
	return ""
}
