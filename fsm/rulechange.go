package fsm

import (
	"fmt"
	"strings"
)

const maxRules = 100_000

func (t *txn) setRule(op *Op) Result {
	patch, err := op.patch(t.format)
	if err != nil {
		return refusal(err.Error())
	}
	pattern := string(op.Key)
	old, existed := t.catalog.ruleOf(pattern)
	if !existed && t.catalog.rules.Len() >= maxRules {
		return refusal(fmt.Sprintf("the limit of %d rules is reached; cover several keys with one prefix pattern", maxRules))
	}
	rule := *old
	rule.Pattern = pattern
	patch.applyTo(&rule)
	if err := rule.validate(); err != nil {
		return refusal(err.Error())
	}
	if failure := t.admitChange(pattern, old, &rule); failure.Code == Failed {
		return failure
	}
	t.rows.Put(ruleTable+pattern, rule.append(nil))
	t.catalog.setRule(pattern, &rule)
	return Result{Code: OK}.withEpoch(t.state.Epoch)
}

func (t *txn) deleteRule(op *Op) Result {
	pattern := string(op.Key)
	old, existed := t.catalog.ruleOf(pattern)
	if !existed {
		return ChangedResult(false)
	}
	if failure := t.admitChange(pattern, old, t.catalog.ruleAround(pattern)); failure.Code == Failed {
		return failure
	}
	t.rows.Delete(ruleTable + pattern)
	t.catalog.setRule(pattern, nil)
	return ChangedResult(true).withEpoch(t.state.Epoch)
}

// admitChange moves the keys of a pattern from one rule to another, unless that
// could repeat an ID. Keys that become protected lose their expiry.
func (t *txn) admitChange(pattern string, from, to *Rule) Result {
	leavesLocal := from.Mode == Local && to.Mode != Local
	reformats := from.Format != to.Format || from.Zone != to.Zone
	protects := to.Protect && !from.Protect
	res := Result{Code: OK}
	var expiring []counter
	check := func(c *counter) bool {
		switch {
		case !c.exists || t.expired(c) || c.rule != from: // a longer pattern has this key
		case leavesLocal:
			res = refusal(fmt.Sprintf("MODE: %[1]s cannot leave local mode, since other nodes hold its ranges; "+
				"use a new key, or SEQ.DROP %[1]s", Quote(c.key)))
		case reformats && c.marks&issued != 0:
			res = refusal(fmt.Sprintf("FORMAT and ZONE are fixed now that %s has issued IDs; use a new key", Quote(c.key)))
		case protects && c.deadlineMs != 0:
			expiring = append(expiring, *c)
		}
		return res.Code == OK
	}
	switch prefix, wild := strings.CutSuffix(pattern, "*"); {
	case !leavesLocal && !reformats && !protects:
	case !wild:
		check(new(t.peek([]byte(pattern))))
	case t.mayScan():
		t.scanCounters(prefix, check)
	default:
		res = tooManyScans
	}
	if res.Code != OK {
		return res
	}
	for i := range expiring {
		expiring[i].deadlineMs = 0
		t.save(&expiring[i])
	}
	if from.Mode == Local && (from.Increment != to.Increment || from.Offset != to.Offset || from.Max != to.Max) {
		t.state.Epoch++
	}
	return res
}
