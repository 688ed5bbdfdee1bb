package rule

import (
	"maps"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/site"
)

// A Table has the rules of a store. The zero value is empty. Reads may run concurrently, but not with a change.
type Table struct {
	rules patterns.Table[*Rule]
	zones map[string]int // how many rules use each zone
	home  site.Site
}

// NewTable returns an empty table for a cluster with a site.
func NewTable(home site.Site) *Table { return &Table{home: home} }

// TakeSite gives the keys without a rule a site. The caller sets every rule again, as PlanAll has written it.
func (t *Table) TakeSite(home site.Site) { t.home = home }

// Match returns the highest-ranked rule that matches a key, or the default.
func (t *Table) Match(key []byte) *Rule { return t.orDefault(t.rules.Match(key)) }

// Get returns the rule whose pattern is written as text. There is at most one.
func (t *Table) Get(text string) (*Rule, bool) {
	if r, ok := t.rules.Get(patterns.Parse(text)); ok {
		return r, true
	}
	return t.rules.Get(patterns.ParseFinal(text))
}

// around returns the highest-ranked other rule that covers a pattern, or the default.
func (t *Table) around(pattern patterns.Pattern) *Rule { return t.orDefault(t.rules.Around(pattern)) }

// All lists the rules in no order.
func (t *Table) All() []*Rule { return t.within(Default.ParsedPattern()) }

// within lists in no order the rules that a pattern covers, including the pattern's own rule.
func (t *Table) within(outer patterns.Pattern) (inner []*Rule) {
	for pattern, r := range t.rules.All() {
		if outer.Covers(pattern) {
			inner = append(inner, r)
		}
	}
	return inner
}

// SortByPattern sorts rules in place by the text of their patterns, and returns them.
func SortByPattern(rules []*Rule) []*Rule {
	slices.SortFunc(rules, func(a, b *Rule) int { return strings.Compare(a.Pattern, b.Pattern) })
	return rules
}

// Set adds rules. Each replaces any rule whose pattern has the same text.
func (t *Table) Set(rules ...*Rule) {
	if t.zones == nil {
		t.zones = map[string]int{}
	}
	for _, r := range rules {
		if old, ok := t.Get(r.Pattern); ok {
			t.Delete(old)
		}
		t.rules.Set(r.ParsedPattern(), r)
		t.zones[r.Zone]++
	}
}

// Delete removes a rule that the table has.
func (t *Table) Delete(r *Rule) {
	t.rules.Delete(r.ParsedPattern())
	if t.zones[r.Zone]--; t.zones[r.Zone] == 0 {
		delete(t.zones, r.Zone)
	}
}

// Zones lists the time zones that the rules use.
func (t *Table) Zones() []string { return slices.Collect(maps.Keys(t.zones)) }

func (t *Table) orDefault(rule *Rule, found bool) *Rule {
	if found {
		return rule
	}
	return DefaultAt(t.home)
}
