package fsm

import (
	"bytes"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
)

// This file applies rule changes. The package rule works out what a change does to the rules. The store then checks
// each counter that gets another rule, and fits the counter to that rule.

func (t *txn) rulePlanner() *rule.Planner {
	return &rule.Planner{
		Table:         &t.catalog.rules,
		DataFormat:    t.format,
		MayLookAt:     t.mayLookAtRules,
		DefaultSecret: t.defaultSecret,
		PatternsFrom: func(prefix string, visit func(string)) {
			t.rows.Scan(ruleTable+prefix, "", func(row, _ []byte) bool {
				visit(string(row[len(ruleTable):]))
				return true
			})
		},
	}
}

func (t *txn) setRule(o *op.Op) op.Result {
	change, err := t.rulePlanner().PlanSet(o)
	if err != nil {
		return op.Failure(err)
	}
	res := t.admitChange(o, change)
	if res.Code != op.OK {
		return res
	}
	t.saveRules(change.Written)
	if t.format >= summerTimeWarnings {
		res.Text = withinHours(change.Written)
	}
	return res.WithEpoch(t.state.Epoch)
}

func (t *txn) deleteRule(o *op.Op) op.Result {
	old, existed := t.catalog.rules.Get(string(o.Key))
	if !existed {
		return op.ChangedResult(false)
	}
	change, err := t.rulePlanner().PlanDelete(old)
	if err != nil {
		return op.Failure(err)
	}
	if res := t.admitChange(o, change); res.Code != op.OK {
		return res
	}
	t.saveRules(change.Written, change.Deleted...)
	return op.ChangedResult(true).WithEpoch(t.state.Epoch)
}

// saveRules removes some rules and stores others. Readers of the catalog see all of that or none.
func (t *txn) saveRules(written []*rule.Rule, deleted ...*rule.Rule) {
	for _, r := range deleted {
		t.rows.Delete(ruleTable + r.Pattern)
		t.shortlist.review(r.ParsedPattern())
	}
	for _, r := range written {
		row, data := ruleTable+r.Pattern, r.Append(nil)
		if !bytes.Equal(t.rows.Get(row), data) { // otherwise a client that keeps repeating a rule would let no review end
			t.shortlist.review(r.ParsedPattern())
		}
		t.replace(row, data)
	}
	t.catalog.update(func() {
		for _, r := range deleted {
			t.catalog.rules.Delete(r)
		}
		t.catalog.rules.Set(written...)
	})
}

// withinHours encodes the first few rules whose periods the end of summer time could merge. The front end decides
// whether to warn, since replicas may have different zone databases and must give equal results.
func withinHours(rules []*rule.Rule) string {
	const enoughBytes = 4 << 10
	var b []byte
	for _, r := range rules {
		if r.Template.WithinHours() && r.Zone != rule.Default.Zone && len(b) < enoughBytes {
			b = r.Append(b)
		}
	}
	return string(b)
}

func (t *txn) mayLookAtRules(n int) bool {
	t.scannedRows += n
	return t.scannedRows < maxScannedRows
}

// admitChange moves the affected counters to their next rules, or refuses if an ID could repeat.
func (t *txn) admitChange(o *op.Op, change *rule.Change) op.Result {
	res := success
	switch s := t.takeSurvey(o); {
	case t.overlapsRefit(o):
		res = tooManyKeys
	case s != nil:
		res = t.verdict(s)
		if res.Code == op.OK && s.unfit {
			t.beginRefit(change)
		}
	case change.BearsOnKeys():
		res = t.moveAll(o, change)
	}
	if res.Code == op.OK && slices.ContainsFunc(change.Moves, func(m rule.Move) bool { return m.OutdatesRanges(t.format) }) {
		t.state.Epoch++
	}
	return res
}

// moveAll checks and fits all the counters of a change within this entry. After a refusal, no counter has changed.
func (t *txn) moveAll(o *op.Op, change *rule.Change) op.Result {
	res, in := success, t.inspectionOfChange(o, change)
	var adjusted []counter
	move := func(c *counter) bool {
		if !t.live(c) || !change.Within.Matches(c.name()) {
			return true
		}
		if res, _ = in.check(c); res.Code != op.OK {
			return false
		}
		t.fit(c, rule.Move{From: c.rule, To: change.After(c.key, c.rule)})
		if c.record != c.stored {
			adjusted = append(adjusted, *c)
		}
		return true
	}
	if !change.Within.Wild {
		move(new(t.peek([]byte(change.Within.Prefix))))
	} else if res = t.admitScan(change.Within.Prefix); res.Code == op.OK {
		t.scanCounters(change.Within.Prefix, "", move)
	}
	for i := 0; i < len(adjusted) && res.Code == op.OK; i++ {
		t.save(&adjusted[i])
	}
	return res
}

// checkMove refuses a move that could repeat one of a counter's IDs.
func checkMove(m rule.Move, c *counter, format dataformat.Version) op.Result {
	switch {
	case m.LeavesLocal():
		return refusal(op.UnsafeChange, "MODE: %[1]s cannot leave local mode, since other nodes hold its ranges; "+
			"use a new key, or SEQ.DROP %[1]s", op.Quote(c.key))
	case !m.Reformats() || !c.has(flagIssued):
	case format < liveFormatChanges || c.has(flagNegative) || min(c.value, m.From.Start) < 0 || m.From.Dated() && m.From.Zone != m.To.Zone:
		return refusal(op.UnsafeChange, "FORMAT and ZONE are fixed now that %s has issued IDs; use a new key", op.Quote(c.key))
	case !m.To.Template.Continues(&m.From.Template, c.key):
		return refusal(op.UnsafeChange, "this change could repeat an ID that %s has issued: its FORMAT's fields, RESET, YEARSTART, ALPHABET and SECRET "+
			"are fixed now; change only the padding and what stands between the groups of digits (and letters, if a code has those), or use a new key", op.Quote(c.key))
	case format >= dataformat.V3 && m.To.Template.ShiftsKey(&m.From.Template):
		return refusal(op.UnsafeChange, "the width of {n} is fixed now that %s has issued IDs, since only that tells them from "+
			"another {key}'s; put a separator between the two, or use a new key", op.Quote(c.key))
	}
	return checkSiteMove(m, c)
}

// needsFit reports whether fit may change a counter.
func needsFit(m rule.Move, c *counter) bool {
	return m.Reformats() && !c.has(flagIssued) || m.Protects() && c.deadlineMs != 0 || m.ChangesRetention() && c.hasLedger() ||
		m.EndsTally() || needsSiteFit(m)
}

// fit adapts a counter to its next rule, without saving.
func (t *txn) fit(c *counter, m rule.Move) {
	if m.EndsTally() {
		t.recoverFormerTally(c, m.To) // first, so that a new date sees the skip or the hold
	}
	if m.Reformats() && t.format >= liveFormatChanges && !c.has(flagIssued) {
		t.redate(c, m.To)
	}
	if m.Protects() {
		c.deadlineMs = 0
	}
	if m.ChangesRetention() && c.hasLedger() {
		c.ledger.trimAtMs = codec.Bit(m.To.Ledger.Days() > 0) // at the next sweep, or never
	}
	t.fitSite(c, m) // last, since a new date can take the counter back to its old rule's start
}
