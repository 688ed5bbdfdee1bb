package importer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/rule"

	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/rule/serial"
)

// A keyRule is what an import needs to know of a rule on the server.
type keyRule struct {
	pattern string
	keys    patterns.Pattern
	// ids has the options that say which numbers are IDs: the stride, START and MAX.
	ids                              rule.Rule
	numbering                        numbering
	zone                             string
	location                         *time.Location // of the zone, once it has been needed
	gapless, tally, explicit, paused bool
	// From data format 3 on, a rule inherits every option but those that it has named.
	inherits bool
	named    []string
	// lax lists those of the options rewind and protect whose values let the key's IDs repeat.
	lax []string
}

var defaultRule = keyRule{ids: rule.Rule{Increment: 1, Max: math.MaxInt64}}

func (r *keyRule) hasIDs() bool {
	_, left := r.ids.Following(r.ids.Origin())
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
		if r.location, err = serial.LoadZone(r.zone); err != nil {
			return "", fmt.Errorf("the rule %q: %w", r.pattern, err)
		}
	}
	template := &r.numbering.template
	return template.Name(template.Period(at.UnixMilli(), serial.Offset(r.location, at.UnixMilli()))), nil
}

func (r *keyRule) names(option string) bool { return slices.Contains(r.named, option) }

// A ruleSet is the server's rules.
type ruleSet struct{ table patterns.Table[*keyRule] }

// parseRules reads the reply to SEQ.RULE LIST, and ignores the options that it does not know.
func parseRules(list []map[string]any) (*ruleSet, error) {
	rules := new(ruleSet)
	for _, fields := range list {
		r, err := parseRule(fields)
		if err != nil {
			return nil, fmt.Errorf("cannot read the rule %v: %w; use the same version of incrd as the server", fields, err)
		}
		rules.table.Set(r.keys, r)
	}
	return rules, nil
}

func parseRule(fields map[string]any) (r *keyRule, err error) {
	text := func(name string) string {
		value, _ := fields[name].(string)
		return value
	}
	r = new(defaultRule)
	r.pattern, r.keys, r.zone = text("pattern"), patterns.Parse(text("pattern")), text("zone")
	if fields["literal"] != nil {
		r.keys = patterns.ParseFinal(r.pattern)
	}
	r.ids.Increment, _ = fields["increment"].(int64)
	r.ids.Offset, _ = fields["offset"].(int64)
	if fields["pattern"] == nil || r.ids.Increment < 1 || r.ids.Offset < 0 {
		return nil, errors.New("it lacks a pattern or a stride")
	}
	if r.numbering, err = readNumbering(text); err != nil {
		return nil, err
	}
	for _, option := range [][2]string{{"rewind", "allow"}, {"protect", "no"}} {
		if text(option[0]) == option[1] {
			r.lax = append(r.lax, option[0])
		}
	}
	var named []any
	named, r.inherits = fields["named"].([]any)
	for _, option := range named {
		r.named = append(r.named, fmt.Sprint(option))
	}
	r.ids.Start, r.ids.HasStart = fields["start"].(int64)
	if highest, ok := fields["max"].(int64); ok {
		r.ids.Max = highest
	}
	r.ids.Max = min(r.ids.Max, r.numbering.template.Last())
	if widest := r.numbering.template.Cap(); r.inherits && widest != 0 {
		r.ids.Max = min(r.ids.Max, widest)
	}
	r.tally, r.explicit, r.paused = text("tally") == "yes", text("create") != "auto", text("paused") == "yes"
	r.gapless = text("mode") == "gapless" && !r.tally
	return r, nil
}

// covering returns the rule that applies to key.
func (rules *ruleSet) covering(key string) *keyRule {
	if r, ok := rules.table.Match([]byte(key)); ok {
		return r
	}
	return &defaultRule
}
