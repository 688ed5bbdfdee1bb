package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/incrd/incrd/internal/patterns"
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
	for i := range ruleOptions {
		ruleOptions[i].copy(rule, cmp.Or(l.source(1<<i), &inheritedDefaults))
	}
	return rule
}

var inheritedDefaults = func() Rule {
	r := defaultRule
	r.protectAuto = true
	return r
}()

// resolve returns the complete first rule of a lineage, or says why its options must not meet.
func (t *txn) resolve(l lineage) (*Rule, error) {
	l = l.heeded()
	rule := l.merged()
	if rule.secret == "" && rule.fields().Coded() {
		rule.secret = t.defaultSecret()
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
	catalog *Catalog
	// added is a rule with a new pattern, or nil.
	added *Rule
	// replaced has the next form of some stored rules, or nil for one that goes. Only the named options count in it.
	replaced map[*Rule]*Rule
}

// lineageOf returns a rule's lineage as it will be.
func (n *renaming) lineageOf(rule *Rule) lineage {
	l, pattern := lineage{rule}, rule.pattern()
	for stored := range n.catalog.rules.Covering(pattern) {
		if next, replaced := n.replaced[stored]; !replaced {
			l = append(l, stored)
		} else if next != nil {
			l = append(l, next)
		}
	}
	if n.added != nil && n.added.pattern() != pattern && n.added.pattern().Covers(pattern) {
		place := slices.IndexFunc(l, func(r *Rule) bool { return n.added.pattern().Outranks(r.pattern()) })
		if place < 0 {
			place = len(l)
		}
		l = slices.Insert(l, place, n.added)
	}
	// A rule that covers the first but not its parent has lost those keys to the parent.
	ancestors := l[:1]
	for _, covering := range l[1:] {
		if covering.pattern().Covers(ancestors[len(ancestors)-1].pattern()) {
			ancestors = append(ancestors, covering)
		}
	}
	return ancestors
}

// resolveRows is what it costs to work a rule out anew, in rows of a scan. One change may do so for maxRules.
const resolveRows = 12

// innerRules lists the other rules that a pattern covers. Their texts all begin with its prefix.
func (t *txn) innerRules(outer patterns.Pattern, own *Rule) (inner []*Rule, ok bool) {
	if !outer.Wild {
		return nil, true
	}
	looked := 0
	t.rows.Scan(ruleTable+outer.Prefix, "", func(row string, _ []byte) bool {
		if rule, _ := t.catalog.ruleNamed(row[len(ruleTable):]); rule != own && outer.Covers(rule.pattern()) {
			inner = append(inner, rule)
		}
		looked++
		return true
	})
	return inner, t.mayLookAtRules(looked + resolveRows*len(inner))
}

// passOn adds to a change what it makes of the rules within its pattern, other than own. With CASCADE,
// they stop naming some options.
func (t *txn) passOn(change *ruleChange, n *renaming, own *Rule, cascaded optionSet) Result {
	inner, ok := t.innerRules(change.within, own)
	if !ok {
		return tooManyScans
	}
	for _, rule := range inner {
		if rule.named.has(cascaded) {
			n.replaced[rule] = new(*rule)
			n.replaced[rule].named &^= cascaded
		}
	}
	for _, rule := range inner {
		next, err := t.resolve(n.lineageOf(cmp.Or(n.replaced[rule], rule)))
		if err != nil {
			return refusal(UnsafeChange, fmt.Sprintf("the rule %s would inherit this change: %v", Quote([]byte(rule.Pattern)), err))
		}
		if next.named != rule.named || next.differences(rule) != 0 {
			change.written = append(change.written, next)
			change.replace(rule, next)
		}
	}
	return Result{Code: OK}
}

// nameOptions converts the rules of earlier formats, which were copies and not heirs. Each comes to name
// what differs from the rules that cover it, so its keys go on as they were, but for two safeguards that
// no rule could have asked for: PROTECT auto in place of no, and a width that is a MAX.
func (t *txn) nameOptions() {
	rules := t.catalog.Rules()
	slices.SortStableFunc(rules, func(a, b *Rule) int { return a.pattern().CompareRank(b.pattern()) })
	stored := renaming{catalog: t.catalog}
	for _, old := range rules {
		rule := new(*old)
		rule.inherits, rule.protectAuto = true, !old.Protect
		l := stored.lineageOf(rule)
		rule.named = rule.differences(l.merged())
		if l.stridesUnasked(rule) {
			rule.named |= modeOption | incrementOption
		}
		rule.named |= l.repeatsUnasked(rule)
		if (ruleMove{old, rule}).outdatesRanges(Format3) {
			t.state.Epoch++
		}
		t.saveRules([]*Rule{rule})
	}
}
