package rule

import (
	"cmp"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// Two patterns can share keys without one covering the other, as ord:* and *:counter do. The winner
// of those keys inherits nothing from the loser. So it must itself name each option that the
// loser names, unless they agree. Whichever of the two rules is set last is refused otherwise.

// checkOverlaps looks at the rules that a change writes. named has what the operation names for the first of them.
// An overlap that a change leaves as it was is no reason to refuse it: format 2 allowed more of them.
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
					return refuse(op.UnsafeChange, "refusing to let %s take keys from the rule %s, whose %s they would lose; "+
						"narrow the pattern, or name those options too", op.Quote(rule.Pattern), op.Quote(other.Pattern), lost)
				}
			} else if lost := edited.lostTo(other, rule) & named; i == 0 && lost != 0 {
				return refuse(op.UnsafeChange, "refusing to set %s for %s, since the rule %s wins some of its keys and would ignore that; "+
					"narrow a pattern, or first name those options in that rule", lost, op.Quote(rule.Pattern), op.Quote(other.Pattern))
			}
		}
	}
	return nil
}

// changedOptions says what differs in each rule that a change writes. In a new one, all options do.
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

// possibleLosers returns the rules that name an option which changes in a rule other than the first that is written.
// Thousands of those may inherit one change, and comparing each with every rule would be too much for one entry.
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

// lostTo returns the options of a loser that the keys which it shares with a winner do not get, although
// nobody has said so. It leaves out those whose loss can only cause refusals.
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
