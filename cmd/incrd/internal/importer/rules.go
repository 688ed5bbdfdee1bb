package importer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/fsm/site"
)

// A keyRule is what an import needs to know of a rule on the server.
type keyRule struct {
	pattern string
	keys    patterns.Pattern
	// ids says which numbers are IDs here. Its Max is the last number that the FORMAT allows too.
	ids                              rule.Rule
	numbering                        numbering
	location                         *time.Location // of the ZONE, once it has been needed
	gapless, tally, explicit, paused bool
	// From data format 3 on, a rule inherits every option but those that it has named.
	inherits bool
	named    []string
	// lax lists those of the options rewind and protect whose values let the key's IDs repeat.
	lax []string
}

// hasIDs is the server's test of a rule, which pays no regard to sites.
func (r *keyRule) hasIDs() bool {
	_, left := r.ids.FollowingUpTo(r.ids.Start-1, r.ids.Max)
	return left > 0 || !r.ids.HasStart
}

func (r *keyRule) dated() bool { return r.numbering.template.Dated() }

// periodAt names the period that contains a time, or returns "" if numbering never restarts.
func (r *keyRule) periodAt(at time.Time) (string, error) {
	if !r.dated() {
		return "", nil
	}
	if r.location == nil {
		var err error
		if r.location, err = serial.LoadZone(r.ids.Zone); err != nil {
			return "", fmt.Errorf("the rule %q: %w", r.pattern, err)
		}
	}
	template := &r.numbering.template
	return template.Name(template.Period(at.UnixMilli(), serial.Offset(r.location, at.UnixMilli()))), nil
}

func (r *keyRule) names(option string) bool { return slices.Contains(r.named, option) }

// A ruleSet is the server's rules.
type ruleSet struct {
	table patterns.Table[*keyRule]
	home  site.Site
	// unmatched is the rule of the keys that match no pattern.
	unmatched *keyRule
}

func newRuleSet(home site.Site) *ruleSet {
	return &ruleSet{home: home, unmatched: &keyRule{ids: *rule.DefaultAt(home)}}
}

// parseRules reads the reply to SEQ.RULE LIST, and ignores the options that it does not know.
func parseRules(list []map[string]any, home site.Site) (*ruleSet, error) {
	rules := newRuleSet(home)
	for _, fields := range list {
		r, err := parseRule(fields, home)
		if err != nil {
			return nil, fmt.Errorf("cannot read the rule %v: %w; use the same version of incrd as the server", fields, err)
		}
		rules.table.Set(r.keys, r)
	}
	return rules, nil
}

func parseRule(fields map[string]any, home site.Site) (*keyRule, error) {
	text := func(name string) string {
		if fields[name] == nil {
			return ""
		}
		return fmt.Sprint(fields[name])
	}
	if fields["pattern"] == nil || fields["increment"] == nil {
		return nil, errors.New("it lacks a pattern or a stride")
	}
	named, inherits := fields["named"].([]any)
	listed, numbering, err := readRule(home, inherits, text)
	if err != nil {
		return nil, err
	}
	r := &keyRule{
		pattern: text("pattern"), keys: patterns.Parse(text("pattern")), ids: *listed, numbering: numbering, inherits: inherits,
		gapless: listed.Gapless(), tally: listed.Tally(), explicit: listed.Explicit, paused: listed.Paused(),
	}
	r.ids.Max = listed.LastAnywhere()
	if fields["literal"] != nil {
		r.keys = patterns.ParseFinal(r.pattern)
	}
	for _, option := range [][2]string{{"rewind", "allow"}, {"protect", "no"}} {
		if text(option[0]) == option[1] {
			r.lax = append(r.lax, option[0])
		}
	}
	for _, option := range named {
		r.named = append(r.named, fmt.Sprint(option))
	}
	return r, nil
}

// covering returns the rule that applies to key.
func (rules *ruleSet) covering(key string) *keyRule {
	if r, ok := rules.table.Match([]byte(key)); ok {
		return r
	}
	return rules.unmatched
}
