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

// A lineage is a rule, its parent, the parent of that, and so on.
type lineage []*Rule

// source returns the rule from which the first takes an option, or nil for the default.
func (l lineage) source(option optionSet) *Rule {
	if i := slices.IndexFunc(l, func(r *Rule) bool { return r.named.has(option) }); i >= 0 {
		return l[i]
	}
	return nil
}

// heeded cuts a lineage off beyond a rule that makes its keys tallies. What wider
// rules say is meant for IDs, and a tally behaves as in Redis.
func (l lineage) heeded() lineage {
	if source := l.source(tallyOption); source != nil && source.tally {
		return l[:slices.Index(l, source)+1]
	}
	return l
}

// merged returns a copy of the first rule with the value of every option from its source.
func (l lineage) merged() *Rule {
	rule := new(*l[0])
	for i := range options {
		options[i].copy(rule, cmp.Or(l.source(1<<i), &inheritedDefaults))
	}
	return rule
}

var inheritedDefaults = func() Rule {
	r := Default
	r.protectAuto = true
	return r
}()

// resolve returns the complete first rule of a lineage, or says why its options must not meet.
func (p *Planner) resolve(l lineage) (*Rule, error) {
	l = l.heeded()
	rule := l.merged()
	if rule.secret == "" && rule.fields().Coded() {
		rule.secret = p.DefaultSecret()
	}
	if err := rule.validate(); err != nil {
		return nil, err
	}
	if l.stridesUnasked(rule) {
		return nil, fmt.Errorf("INCREMENT %d would leave gaps in gapless keys, unless one rule names both; "+
			"for no gaps, name INCREMENT 1 in the gapless rule, and use no CASCADE", rule.Increment)
	}
	if lax := l.repeatsUnasked(rule); lax != 0 {
		return nil, fmt.Errorf("its IDs could repeat under the %[1]s of a wider rule; name %[1]s in the rule of these IDs too, "+
			"as they should have it, and use no CASCADE", lax)
	}
	return rule, nil
}

// repeatsUnasked returns the options that let a rule's IDs repeat, and that come from beyond
// a rule which shows them to be IDs. Whoever set the wider rule may not have thought of those.
func (l lineage) repeatsUnasked(merged *Rule) (unasked optionSet) {
	rewinds, deletes := merged.Rewind == RewindAllow, !merged.Protect && !merged.protectAuto
	ofIDs := modeOption.when(merged.Mode == Gapless) | createOption.when(merged.Strict) | incrementOption.when(merged.Increment > 1)
	// A tally also overrides these.
	guards := rewindOption.when(!rewinds) | protectOption.when(!deletes) | createOption.when(merged.Explicit) | startOption.when(merged.HasStart)
	lax := tallyOption.when(merged.tally) | rewindOption.when(rewinds) | protectOption.when(deletes)
	for _, rule := range l {
		lax &^= rule.named
		if rule.named.has(ofIDs) {
			unasked |= lax
		} else if rule.named.has(guards) {
			unasked |= lax & tallyOption
		}
	}
	return unasked
}

// stridesUnasked reports whether a gapless rule has its stride and its mode from different rules.
func (l lineage) stridesUnasked(merged *Rule) bool {
	return merged.Mode == Gapless && merged.Increment > 1 && l.source(modeOption) != l.source(incrementOption)
}

// A renaming is what one operation changes in the options that rules name.
type renaming struct {
	table *Table
	// added is a rule with a new pattern, or nil.
	added *Rule
	// replaced has the next form of some stored rules, or nil for one that goes. Only the named options count in it.
	replaced map[*Rule]*Rule
}

// lineageOf returns a rule's lineage as it will be.
func (n *renaming) lineageOf(rule *Rule) lineage {
	l, pattern := lineage{rule}, rule.ParsedPattern()
	for stored := range n.table.rules.Covering(pattern) {
		if next, replaced := n.replaced[stored]; !replaced {
			l = append(l, stored)
		} else if next != nil {
			l = append(l, next)
		}
	}
	if n.added != nil && n.added.ParsedPattern() != pattern && n.added.ParsedPattern().Covers(pattern) {
		place := slices.IndexFunc(l, func(r *Rule) bool { return n.added.ParsedPattern().Outranks(r.ParsedPattern()) })
		if place < 0 {
			place = len(l)
		}
		l = slices.Insert(l, place, n.added)
	}
	// A rule that covers the first but not its parent has lost those keys to the parent.
	ancestors := l[:1]
	for _, covering := range l[1:] {
		if covering.ParsedPattern().Covers(ancestors[len(ancestors)-1].ParsedPattern()) {
			ancestors = append(ancestors, covering)
		}
	}
	return ancestors
}

// planHeirs plans a setting from format 3 on, where rules inherit.
func (p *Planner) planHeirs(set setRequest) (*Change, error) {
	own, n := set.rule, &renaming{table: p.Table, replaced: map[*Rule]*Rule{}}
	if set.old == nil {
		own.inherits, own.named = true, 0
	}
	set.patch.copyTo(own)
	own.named = own.named&^set.patch.inherited | set.patch.named
	if set.isNew {
		n.added = own
	} else {
		n.replaced[set.old] = own
	}
	rule, err := p.resolve(n.lineageOf(own))
	if err != nil {
		return nil, op.Refuse(op.Invalid, err.Error())
	}
	var cascaded optionSet
	if set.cascades {
		cascaded = set.patch.named | set.patch.inherited
	}
	change := settingOf(rule)
	err = p.passOn(change, n, set.old, cascaded)
	if err == nil {
		err = p.addOwnMoves(change, set)
	}
	if err == nil {
		err = p.checkOverlaps(change, n, set.patch.named)
	}
	return change.unless(err)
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
		if rule, _ := p.Table.Named(pattern); rule != own && outer.Covers(rule.ParsedPattern()) {
			inner = append(inner, rule)
		}
		looked++
	})
	return inner, p.MayLookAt(looked + resolveRows*len(inner))
}

// passOn adds to a change what it makes of the rules within its pattern, other than own. With CASCADE,
// they stop naming some options.
func (p *Planner) passOn(change *Change, n *renaming, own *Rule, cascaded optionSet) error {
	inner, ok := p.innerRules(change.Within, own)
	if !ok {
		return ErrTooManyScans
	}
	for _, rule := range inner {
		if rule.named.has(cascaded) {
			n.replaced[rule] = new(*rule)
			n.replaced[rule].named &^= cascaded
		}
	}
	for _, rule := range inner {
		next, err := p.resolve(n.lineageOf(cmp.Or(n.replaced[rule], rule)))
		if err != nil {
			return op.Refuse(op.UnsafeChange, fmt.Sprintf("the rule %s would inherit this change: %v", op.Quote([]byte(rule.Pattern)), err))
		}
		if next.named != rule.named || next.differences(rule) != 0 {
			change.Written = append(change.Written, next)
			change.replace(rule, next)
		}
	}
	return nil
}

// Heir converts a rule of format 1 or 2, which was a copy of the rule around it. The rules that cover
// old must have been converted already. The heir names each option in which it differs from them, so its
// keys go on as before. It gains two safeguards that no earlier rule could have asked for: PROTECT
// auto in place of no, and a width that is a MAX.
func (t *Table) Heir(old *Rule) *Rule {
	rule := new(*old)
	rule.inherits, rule.protectAuto = true, !old.Protect
	l := (&renaming{table: t}).lineageOf(rule)
	rule.named = rule.differences(l.merged())
	if l.stridesUnasked(rule) {
		rule.named |= modeOption | incrementOption
	}
	rule.named |= l.repeatsUnasked(rule)
	return rule
}
