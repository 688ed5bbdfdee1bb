package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/internal/patterns"
)

// Two patterns can share keys without one covering the other, as ord:* and *:counter do. The winner
// of those keys inherits nothing from the loser. So it must itself name each option that the
// loser names, unless they agree. Whichever of the two rules is set last is refused otherwise.

// checkOverlaps looks at the rules that a change writes. named has what the operation names for the first of them.
// An overlap that a change leaves as it was is no reason to refuse it: format 2 allowed more of them.
func (t *txn) checkOverlaps(change *ruleChange, n *renaming, named optionSet) Result {
	changes := change.changedOptions()
	losers, ok := t.possibleLosers(change, changes)
	if !ok {
		return tooManyScans
	}
	for i, rule := range change.written {
		changed, candidates := changes[rule], losers
		if i == 0 {
			candidates = &t.catalog.rules
		}
		others, looked := candidates.Overlapping(rule.pattern())
		if !t.mayLookAtRules(looked) {
			return tooManyScans
		}
		slices.SortFunc(others, func(a, b *Rule) int { return strings.Compare(a.Pattern, b.Pattern) })
		for _, other := range others {
			if next, ok := change.successors[other]; ok {
				other = next
			}
			if rule.pattern().Outranks(other.pattern()) {
				if lost := n.lostTo(rule, other) & changed; lost != 0 {
					return refusal(UnsafeChange, fmt.Sprintf("refusing to let %s take keys from the rule %s, whose %s they would lose; "+
						"narrow the pattern, or name those options too", Quote([]byte(rule.Pattern)), Quote([]byte(other.Pattern)), lost))
				}
			} else if lost := n.lostTo(other, rule) & named; i == 0 && lost != 0 {
				return refusal(UnsafeChange, fmt.Sprintf("refusing to set %s for %s, since the rule %s wins some of its keys and would ignore that; "+
					"narrow a pattern, or first name those options in that rule", lost, Quote([]byte(rule.Pattern)), Quote([]byte(other.Pattern))))
			}
		}
	}
	return Result{Code: OK}
}

// changedOptions says what differs in each rule that a change writes. In a new one, all options do.
func (change *ruleChange) changedOptions() map[*Rule]optionSet {
	changes := map[*Rule]optionSet{}
	for _, rule := range change.written {
		changes[rule] = allOptions
	}
	for old, next := range change.successors {
		if _, written := changes[next]; written && old.pattern() == next.pattern() {
			changes[next] = next.differences(old)
		}
	}
	return changes
}

// possibleLosers returns the rules that name an option which changes in a rule other than the first that is written.
// Thousands of those may inherit one change, and comparing each with every rule would be too much for one entry.
func (t *txn) possibleLosers(change *ruleChange, changes map[*Rule]optionSet) (losers *patterns.Table[*Rule], ok bool) {
	var changed optionSet
	for i, rule := range change.written {
		changed |= changes[rule].when(i > 0 && rule.pattern().Wild)
	}
	losers = new(patterns.Table[*Rule])
	if changed == 0 {
		return losers, true
	}
	for pattern, rule := range t.catalog.rules.All() {
		if pattern.Wild && cmp.Or(change.successors[rule], rule).named.has(changed) {
			losers.Set(pattern, rule)
		}
	}
	return losers, t.mayLookAtRules(t.catalog.rules.Len())
}

// lostTo returns the options of a loser that the keys which it shares with a winner do not get, although
// nobody has said so. It leaves out those whose loss can only cause refusals.
func (n *renaming) lostTo(winner, loser *Rule) optionSet {
	lost := loser.named & winner.differences(loser) &^ stepOption
	for _, rule := range n.lineageOf(winner) {
		if rule.pattern().Outranks(loser.pattern()) {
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
