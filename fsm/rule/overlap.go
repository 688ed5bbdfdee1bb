package rule

import (
	"cmp"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// Two patterns overlap if they share keys and neither covers the other, as with ord:* and *:counter. The winner of the
// shared keys inherits nothing from the loser, so those keys could silently lose a safeguard. The winner must therefore
// name each option that the loser names, unless the values agree. Otherwise whichever rule is set last is refused.

// checkOverlaps checks the rules that a change writes. named has the options that the command names for the first rule.
// An overlap that the change leaves as it was is accepted, because data format 2 allowed more overlaps.
func (p *Planner) checkOverlaps(change *Change, edited *editedTable, named optionSet) error {
	changes := change.changedOptions()
	losers, ok := p.possibleLosers(change, changes)
	if !ok {
		return ErrTooManyScans
	}
	for i, rule := range change.Written {
		changed, candidates := changes[rule], losers
		if i == 0 {
			candidates = &p.Table.rules
		}
		others, looked := candidates.Overlapping(rule.ParsedPattern())
		if !p.MayLookAt(looked) {
			return ErrTooManyScans
		}
		for _, other := range SortByPattern(others) {
			if next, ok := change.successors[other]; ok {
				other = next
			}
			if rule.ParsedPattern().Outranks(other.ParsedPattern()) {
				if lost := edited.lostTo(rule, other) & changed; lost != 0 {
					return refuseLoss(rule, other, lost)
				}
			} else if lost := edited.lostTo(other, rule) & named; i == 0 && lost != 0 {
				return refuse(op.UnsafeChange, "refusing to set %s for %s, since the rule %s wins some of its keys and would ignore that; "+
					"narrow a pattern, or first name those options in that rule", lost, op.Quote(rule.Pattern), op.Quote(other.Pattern))
			}
		}
	}
	return nil
}

func refuseLoss(winner, loser *Rule, lost optionSet) error {
	return refuse(op.UnsafeChange, "refusing to let %s take keys from the rule %s, whose %s they would lose; "+
		"narrow the pattern, or name those options too", op.Quote(winner.Pattern), op.Quote(loser.Pattern), lost)
}

// changedOptions returns the options that differ in each written rule. In a new rule, all options count as changed.
func (change *Change) changedOptions() map[*Rule]optionSet {
	changes := map[*Rule]optionSet{}
	for _, rule := range change.Written {
		changes[rule] = allOptions
	}
	for old, next := range change.successors {
		if _, written := changes[next]; written && old.ParsedPattern() == next.ParsedPattern() {
			changes[next] = next.differences(old)
		}
	}
	return changes
}

// possibleLosers returns the rules that name an option which changes in a written rule other than the first. Thousands
// of rules may inherit one change, and comparing each with the whole table would be too much for one entry.
func (p *Planner) possibleLosers(change *Change, changes map[*Rule]optionSet) (losers *patterns.Table[*Rule], ok bool) {
	var changed optionSet
	for i, rule := range change.Written {
		changed |= changes[rule].when(i > 0 && rule.ParsedPattern().Wild)
	}
	losers = new(patterns.Table[*Rule])
	if changed == 0 {
		return losers, true
	}
	for pattern, rule := range p.Table.rules.All() {
		if pattern.Wild && cmp.Or(change.successors[rule], rule).named.has(changed) {
			losers.Set(pattern, rule)
		}
	}
	return losers, p.MayLookAt(p.Table.rules.Len())
}

// lostTo returns the loser's options that the shared keys do not get, although no rule that outranks the loser names
// them. Options whose loss only makes the keys stricter are left out, and so is STEP.
func (edited *editedTable) lostTo(winner, loser *Rule) optionSet {
	lost := loser.named & winner.differences(loser) &^ stepOption
	for _, rule := range edited.ancestryOf(winner) {
		if rule.ParsedPattern().Outranks(loser.ParsedPattern()) {
			lost &^= rule.named
		}
	}
	if winner.Rewind == RewindRefuse {
		lost &^= rewindOption
	}
	if !winner.tally {
		lost &^= tallyOption
	}
	if winner.Protect || winner.protectAuto && !loser.Protect {
		lost &^= protectOption
	}
	return lost
}
