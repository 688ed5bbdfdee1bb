package fsm

import (
	"fmt"
	"slices"

	"github.com/incrd/incrd/internal/patterns"
)

// A ruleMove is the way of a key from one rule to another.
type ruleMove struct{ from, to *Rule }

func (m ruleMove) leavesLocal() bool { return m.from.Mode == Local && m.to.Mode != Local }

func (m ruleMove) reformats() bool { return m.from.Format != m.to.Format || m.from.Zone != m.to.Zone }

func (m ruleMove) protects() bool { return m.to.Protect && !m.from.Protect }

// bearsOnKeys reports whether the move must look at the keys that make it.
func (m ruleMove) bearsOnKeys() bool { return m.leavesLocal() || m.reformats() || m.protects() }

func (m ruleMove) outdatesRanges() bool { return m.from.Mode == Local && !m.from.sameIDs(m.to) }

// losesUnasked names an option on which a guarantee rests, if the move ends it without a patch naming it.
func (m ruleMove) losesUnasked(patch *RulePatch) string {
	switch {
	case m.from.Increment > 1 && m.to.Increment != m.from.Increment && !patch.names("INCREMENT"):
		return "INCREMENT"
	case m.from.Increment > 1 && m.to.Offset != m.from.Offset && !patch.names("OFFSET"):
		return "OFFSET"
	case m.from.Mode == Gapless && m.to.Mode != Gapless && !patch.names("MODE"):
		return "MODE"
	case m.from.Protect && !m.to.Protect && !patch.names("PROTECT"):
		return "PROTECT"
	}
	return ""
}

// A ruleChange is what one operation does to the rules.
type ruleChange struct {
	// within has every key that moves.
	within patterns.Pattern
	// moves has every move that some key could make.
	moves []ruleMove
	// after returns the rule that a key within will have.
	after func(*counter) *Rule
	// written has the rules to store, and successors the next rule of all keys of some old ones.
	written    []*Rule
	successors map[*Rule]*Rule
}

func (change *ruleChange) replace(old, next *Rule) {
	change.successors[old] = next
	change.moves = append(change.moves, ruleMove{old, next})
}

// addRivals adds a move for each rule that the keys of a change could have without its pattern.
func (t *txn) addRivals(change *ruleChange, move func(other *Rule) ruleMove) Result {
	rivals, looked := t.catalog.rules.Rivals(change.within)
	if looked > 0 && !t.mayLookAtRules(looked) {
		return tooManyScans
	}
	for _, other := range append(rivals, t.catalog.ruleAround(change.within)) {
		change.moves = append(change.moves, move(other))
	}
	return Result{Code: OK}
}

func (t *txn) mayLookAtRules(n int) bool {
	t.scannedRows += n
	return t.scannedRows < maxScannedRows
}

// admitChange moves keys from their rules to others, unless that could repeat an ID.
func (t *txn) admitChange(change *ruleChange) Result {
	res := Result{Code: OK}
	var adjusted []counter
	check := func(c *counter) bool {
		if !c.exists || t.expired(c) || !change.within.Matches(c.row[len(counterTable):]) {
			return true
		}
		res = t.move(c, ruleMove{c.rule, change.after(c)})
		if c.record != c.stored {
			adjusted = append(adjusted, *c)
		}
		return res.Code == OK
	}
	switch {
	case !slices.ContainsFunc(change.moves, ruleMove.bearsOnKeys):
	case !change.within.Wild:
		check(new(t.peek([]byte(change.within.Prefix))))
	case t.mayScan():
		t.scanCounters(change.within.Prefix, check)
	default:
		res = tooManyScans
	}
	if res.Code != OK {
		return res
	}
	for i := range adjusted {
		t.save(&adjusted[i])
	}
	if slices.ContainsFunc(change.moves, ruleMove.outdatesRanges) {
		t.state.Epoch++
	}
	return res
}

// move fits a counter to its next rule, without saving it.
func (t *txn) move(c *counter, m ruleMove) Result {
	switch {
	case m.leavesLocal():
		return refusal(fmt.Sprintf("MODE: %[1]s cannot leave local mode, since other nodes hold its ranges; "+
			"use a new key, or SEQ.DROP %[1]s", Quote(c.key)))
	case m.reformats() && c.marks&issued != 0:
		return refusal(fmt.Sprintf("FORMAT and ZONE are fixed now that %s has issued IDs; use a new key", Quote(c.key)))
	}
	if m.reformats() && t.format >= Format2 {
		t.redate(c, m.to)
	}
	if m.protects() {
		c.deadlineMs = 0
	}
	return Result{Code: OK}
}
