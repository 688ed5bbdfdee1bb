package fsm

import (
	"fmt"
	"slices"

	"github.com/incrd/incrd/internal/patterns"
)

// A ruleMove is the way of a key from one rule to another.
type ruleMove struct{ from, to *Rule }

func (m ruleMove) leavesLocal() bool { return m.from.Mode == Local && m.to.Mode != Local }

func (m ruleMove) reformats() bool { return m.from.spec() != m.to.spec() || m.from.Zone != m.to.Zone }

func (m ruleMove) protects() bool { return m.to.keepsAlive() && !m.from.keepsAlive() }

func (m ruleMove) resumes() bool { return m.from.pause.on && !m.to.pause.on }

func (m ruleMove) changesRetention() bool { return m.from.ledger.days() != m.to.ledger.days() }

// bearsOnKeys reports whether the move must look at the keys that make it.
func (m ruleMove) bearsOnKeys() bool {
	return m.leavesLocal() || m.reformats() || m.protects() || m.changesRetention()
}

// outdatesRanges reports whether the nodes must look at the rule again before they serve from their ranges.
func (m ruleMove) outdatesRanges(format Version) bool {
	return m.from.Mode == Local && (!m.from.sameIDs(m.to) || format >= Format2 && m.reformats())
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

func (change *ruleChange) bearsOnKeys() bool {
	return slices.ContainsFunc(change.moves, ruleMove.bearsOnKeys)
}

// admitChange moves keys from their rules to others, unless that could repeat an ID.
func (t *txn) admitChange(op *Op, change *ruleChange) Result {
	res := Result{Code: OK}
	switch s := t.takeSurvey(op); {
	case t.overlapsRefit(op):
		res = tooManyKeys
	case s != nil:
		res = t.verdict(s)
		if res.Code == OK && s.unfit {
			t.beginRefit(change)
		}
	case change.bearsOnKeys():
		res = t.moveAll(change)
	}
	if res.Code == OK && slices.ContainsFunc(change.moves, func(m ruleMove) bool { return m.outdatesRanges(t.format) }) {
		t.state.Epoch++
	}
	return res
}

// moveAll checks and fits all the counters of a change within this entry.
func (t *txn) moveAll(change *ruleChange) Result {
	res := Result{Code: OK}
	var adjusted []counter
	move := func(c *counter) bool {
		if !t.live(c) || !change.within.Matches(c.name()) {
			return true
		}
		m := ruleMove{c.rule, change.after(c)}
		res = m.check(c, t.format)
		if res.Code != OK {
			return false
		}
		t.fit(c, m)
		if c.record != c.stored {
			adjusted = append(adjusted, *c)
		}
		return true
	}
	if !change.within.Wild {
		move(new(t.peek([]byte(change.within.Prefix))))
	} else if res = t.admitScan(change.within.Prefix); res.Code == OK {
		t.scanCounters(change.within.Prefix, move)
	}
	for i := 0; i < len(adjusted) && res.Code == OK; i++ {
		t.save(&adjusted[i])
	}
	return res
}

// check refuses a move that could repeat one of a counter's IDs.
func (m ruleMove) check(c *counter, format Version) Result {
	switch {
	case m.leavesLocal():
		return refusal(UnsafeChange, fmt.Sprintf("MODE: %[1]s cannot leave local mode, since other nodes hold its ranges; "+
			"use a new key, or SEQ.DROP %[1]s", Quote(c.key)))
	case !m.reformats() || c.marks&issued == 0:
	case format < Format2 || c.marks&negative != 0 || min(c.value, m.from.Start) < 0 || m.from.Dated() && m.from.Zone != m.to.Zone:
		return refusal(UnsafeChange, fmt.Sprintf("FORMAT and ZONE are fixed now that %s has issued IDs; use a new key", Quote(c.key)))
	case !m.to.template.Continues(&m.from.template, c.key):
		return refusal(UnsafeChange, fmt.Sprintf("this change could repeat an ID that %s has issued: its FORMAT's fields, RESET, YEARSTART, ALPHABET and SECRET "+
			"are fixed now; change only the padding and what stands between the groups of digits (and letters, if a code has those), or use a new key", Quote(c.key)))
	case format >= Format3 && m.to.template.ShiftsKey(&m.from.template):
		return refusal(UnsafeChange, fmt.Sprintf("the width of {n} is fixed now that %s has issued IDs, since only that tells them from "+
			"another {key}'s; put a separator between the two, or use a new key", Quote(c.key)))
	}
	return Result{Code: OK}
}

// changes reports whether fit may change a counter.
func (m ruleMove) changes(c *counter) bool {
	return m.reformats() && c.marks&issued == 0 || m.protects() && c.deadlineMs != 0 || m.changesRetention() && c.hasLedger()
}

// fit fits a counter to its next rule, without saving it.
func (t *txn) fit(c *counter, m ruleMove) {
	if m.reformats() && t.format >= Format2 && c.marks&issued == 0 {
		t.redate(c, m.to)
	}
	if m.protects() {
		c.deadlineMs = 0
	}
	if m.changesRetention() && c.hasLedger() {
		c.ledger.trimAtMs = flag(m.to.ledger.days() > 0) // at the next sweep, or never
	}
}
