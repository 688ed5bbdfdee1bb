package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// From data format 3 on, a rule owns only the options that commands have named for it. The rule takes every other
// option from its parent, the highest-ranked rule that covers its pattern, or else from the defaults. So the rules
// depend on which commands were given, and not on the order of those commands.
//
// A stored rule has the values of all options, and the set of named options. Looking up a key thus finds one complete
// rule. In return, a change to a rule must rewrite every rule that inherits from it.

// An ancestry is a rule followed by its parent, its grandparent, and so on.
type ancestry []*Rule

// source returns the nearest rule that names an option, or nil if the default applies.
func (a ancestry) source(option optionSet) *Rule {
	if i := slices.IndexFunc(a, func(r *Rule) bool { return r.named.has(option) }); i >= 0 {
		return a[i]
	}
	return nil
}

// upToTally drops the ancestors beyond the rule that says TALLY yes. The options of wider rules are meant for IDs, and
// a tally should behave as in Redis.
func (a ancestry) upToTally() ancestry {
	if source := a.source(tallyOption); source != nil && source.tally {
		return a[:slices.Index(a, source)+1]
	}
	return a
}

// merged returns a copy of the first rule with the value of every option from its source.
func (a ancestry) merged() *Rule {
	rule := new(*a[0])
	for i := range options {
		options[i].copy(rule, cmp.Or(a.source(1<<i), &inheritedDefaults))
	}
	return rule
}

var inheritedDefaults = func() Rule {
	r := Default
	r.protectAuto = true
	return r
}()

// resolve returns the first rule of an ancestry with all its inherited values, or says why they cannot be combined.
func (p *Planner) resolve(a ancestry) (*Rule, error) {
	a = a.upToTally()
	rule := a.merged()
	rule.home = p.Table.home
	if rule.secret == "" && rule.fields().Coded() {
		rule.secret = p.DefaultSecret()
	}
	if err := cmp.Or(rule.validate(), rule.checkSite()); err != nil {
		return nil, err
	}
	if a.accidentalStride(rule) {
		return nil, fmt.Errorf("INCREMENT %d would leave gaps in gapless keys, unless one rule names both; "+
			"for no gaps, name INCREMENT 1 in the gapless rule, and use no CASCADE", rule.Increment)
	}
	if permissive := a.accidentalRepeats(rule); permissive != 0 {
		return nil, fmt.Errorf("its IDs could repeat under the %[1]s of a wider rule; name %[1]s in the rule of these IDs too, "+
			"as they should have it, and use no CASCADE", permissive)
	}
	return rule, nil
}

// accidentalRepeats returns the permissive options (TALLY yes, REWIND allow, PROTECT no) that come from a wider rule
// than the one whose options show that the keys are IDs. The author of the wider rule may not have had those keys in
// mind.
func (a ancestry) accidentalRepeats(merged *Rule) (accidental optionSet) {
	rewinds, deletes := merged.Rewind == RewindAllow, !merged.Protect && !merged.protectAuto
	ofIDs := modeOption.when(merged.Mode == Gapless) | createOption.when(merged.Strict) | incrementOption.when(merged.Increment > 1)
	// These options do not show that the keys are IDs, but TALLY yes would override them.
	safeguards := rewindOption.when(!rewinds) | protectOption.when(!deletes) | createOption.when(merged.Explicit) | startOption.when(merged.HasStart)
	permissive := tallyOption.when(merged.tally) | rewindOption.when(rewinds) | protectOption.when(deletes)
	for _, rule := range a {
		permissive &^= rule.named
		if rule.named.has(ofIDs) {
			accidental |= permissive
		} else if rule.named.has(safeguards) {
			accidental |= permissive & tallyOption
		}
	}
	return accidental
}

// accidentalStride reports whether a gapless rule has its stride and its mode from different rules.
func (a ancestry) accidentalStride(merged *Rule) bool {
	return merged.Mode == Gapless && merged.Increment > 1 && a.source(modeOption) != a.source(incrementOption)
}

// An editedTable is the table as one operation will leave it, as far as the named options go.
type editedTable struct {
	table *Table
	// added is a rule with a new pattern, or nil.
	added *Rule
	// replaced maps stored rules to their next versions, or to nil if deleted. Only their named options are valid.
	replaced map[*Rule]*Rule
}

// ancestryOf returns a rule's ancestry after the edit.
func (edited *editedTable) ancestryOf(rule *Rule) ancestry {
	a, pattern := ancestry{rule}, rule.ParsedPattern()
	for stored := range edited.table.rules.Covering(pattern) {
		if next, replaced := edited.replaced[stored]; !replaced {
			a = append(a, stored)
		} else if next != nil {
			a = append(a, next)
		}
	}
	if edited.added != nil && edited.added.ParsedPattern() != pattern && edited.added.ParsedPattern().Covers(pattern) {
		place := slices.IndexFunc(a, func(r *Rule) bool { return edited.added.ParsedPattern().Outranks(r.ParsedPattern()) })
		if place < 0 {
			place = len(a)
		}
		a = slices.Insert(a, place, edited.added)
	}
	// Keep only a chain in which each rule covers the one before. Any other covering rule has lost these keys already.
	ancestors := a[:1]
	for _, covering := range a[1:] {
		if covering.ParsedPattern().Covers(ancestors[len(ancestors)-1].ParsedPattern()) {
			ancestors = append(ancestors, covering)
		}
	}
	return ancestors
}

// planInheriting plans an op.KindRuleSet from data format 3 on.
func (p *Planner) planInheriting(set setRequest) (*Change, error) {
	own, edited := set.rule, &editedTable{table: p.Table, replaced: map[*Rule]*Rule{}}
	if set.old == nil {
		own.inherits, own.named = true, 0
	}
	set.patch.copyTo(own)
	own.named = own.named&^set.patch.inherited | set.patch.named
	if set.isNew {
		edited.added = own
	} else {
		edited.replaced[set.old] = own
	}
	rule, err := p.resolve(edited.ancestryOf(own))
	if err != nil {
		return nil, op.Refuse(op.Invalid, err.Error())
	}
	var cascaded optionSet
	if set.cascades {
		cascaded = set.patch.named | set.patch.inherited
	}
	change := newSetChange(rule)
	err = p.updateInnerRules(change, edited, set.old, cascaded)
	if err == nil {
		err = p.addOwnMoves(change, set)
	}
	if err == nil {
		err = p.checkOverlaps(change, edited, set.patch.named)
	}
	if err == nil {
		_, err = p.unsafeTakeover(change)
	}
	return change, err
}

// resolveRows is the cost of resolving one rule, in scanned rows. An entry's budget lets one change resolve maxRules.
const resolveRows = 12

// innerRules lists the rules other than own that a pattern covers. ok is false if the entry's budget is spent.
func (p *Planner) innerRules(outer patterns.Pattern, own *Rule) (inner []*Rule, ok bool) {
	if !outer.Wild {
		return nil, true
	}
	looked := 0
	p.PatternsFrom(outer.Prefix, func(pattern string) {
		if rule, _ := p.Table.Get(pattern); rule != own && outer.Covers(rule.ParsedPattern()) {
			inner = append(inner, rule)
		}
		looked++
	})
	return inner, p.MayLookAt(looked + resolveRows*len(inner))
}

// updateInnerRules resolves again the rules that the change's pattern covers, other than own, and adds those that
// differ to the change. The inner rules stop naming the cascaded options.
func (p *Planner) updateInnerRules(change *Change, edited *editedTable, own *Rule, cascaded optionSet) error {
	inner, ok := p.innerRules(change.Within, own)
	if !ok {
		return ErrTooManyScans
	}
	for _, rule := range inner {
		if rule.named.has(cascaded) {
			edited.replaced[rule] = new(*rule)
			edited.replaced[rule].named &^= cascaded
		}
	}
	for _, rule := range inner {
		next, err := p.resolve(edited.ancestryOf(cmp.Or(edited.replaced[rule], rule)))
		if err != nil {
			return refuse(op.UnsafeChange, "the rule %s would inherit this change: %v", op.Quote(rule.Pattern), err)
		}
		if next.named != rule.named || next.differences(rule) != 0 {
			change.Written = append(change.Written, next)
			change.replace(rule, next)
		}
	}
	return nil
}

// ConvertToInheriting converts a rule of data format 1 or 2. The rules that cover old must have been converted already.
// The result names each option in which it differs from its ancestors, so its keys behave as before. The exceptions are
// two safeguards that no earlier rule could ask for: PROTECT no becomes auto, and a width can limit the numbers.
func (t *Table) ConvertToInheriting(old *Rule) *Rule {
	rule := new(*old)
	rule.inherits, rule.protectAuto = true, !old.Protect
	a := (&editedTable{table: t}).ancestryOf(rule)
	rule.named = rule.differences(a.merged())
	if a.accidentalStride(rule) {
		rule.named |= modeOption | incrementOption
	}
	rule.named |= a.accidentalRepeats(rule)
	return rule
}
