package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// From format 3 on, a rule has the options that were named for it. It takes each other option from its
// parent, the best of the rules that cover its pattern, or without one has the default. So the rules
// depend on what was said, and not on the order in which it was said.
//
// A stored rule has the values of all options, and the set of those that it names. A key's look-up thus finds
// one complete rule, and a change to a rule also rewrites the rules within its pattern.

// A ancestry is a rule, its parent, the parent of that, and so on.
type ancestry []*Rule

// source returns the rule from which the first takes an option, or nil for the default.
func (a ancestry) source(option optionSet) *Rule {
	if i := slices.IndexFunc(a, func(r *Rule) bool { return r.named.has(option) }); i >= 0 {
		return a[i]
	}
	return nil
}

// upToTally cuts a lineage off beyond a rule that makes its keys tallies. What wider
// rules say is meant for IDs, and a tally behaves as in Redis.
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

// resolve returns the complete first rule of a lineage, or says why its options must not meet.
func (p *Planner) resolve(a ancestry) (*Rule, error) {
	a = a.upToTally()
	rule := a.merged()
	if rule.secret == "" && rule.fields().Coded() {
		rule.secret = p.DefaultSecret()
	}
	if err := rule.validate(); err != nil {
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

// accidentalRepeats returns the options that let a rule's IDs repeat, and that come from beyond
// a rule which shows them to be IDs. Whoever set the wider rule may not have thought of those.
func (a ancestry) accidentalRepeats(merged *Rule) (accidental optionSet) {
	rewinds, deletes := merged.Rewind == RewindAllow, !merged.Protect && !merged.protectAuto
	ofIDs := modeOption.when(merged.Mode == Gapless) | createOption.when(merged.Strict) | incrementOption.when(merged.Increment > 1)
	// A tally also overrides these.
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

// A editedTable is what one operation changes in the options that rules name.
type editedTable struct {
	table *Table
	// added is a rule with a new pattern, or nil.
	added *Rule
	// replaced has the next form of some stored rules, or nil for one that goes. Only the named options count in it.
	replaced map[*Rule]*Rule
}

// ancestryOf returns a rule's lineage as it will be.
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
	// A rule that covers the first but not its parent has lost those keys to the parent.
	ancestors := a[:1]
	for _, covering := range a[1:] {
		if covering.ParsedPattern().Covers(ancestors[len(ancestors)-1].ParsedPattern()) {
			ancestors = append(ancestors, covering)
		}
	}
	return ancestors
}

// planInheriting plans a setting from format 3 on, where rules inherit.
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
	return change, err
}

// resolveRows is what it costs to work a rule out anew, in rows of a scan. One change may do so for maxRules.
const resolveRows = 12

// innerRules lists the other rules that a pattern covers. Their texts all begin with its prefix.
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

// updateInnerRules adds to a change what it makes of the rules within its pattern, other than own. With CASCADE,
// they stop naming some options.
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

// ConvertToInheriting converts a rule of format 1 or 2, which was a copy of the rule around it. The rules that cover
// old must have been converted already. The heir names each option in which it differs from them, so its
// keys go on as before. It gains two safeguards that no earlier rule could have asked for: PROTECT
// auto in place of no, and a width that is a MAX.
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
