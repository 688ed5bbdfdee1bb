package importer

import (
	"testing"

	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/site"
)

type strides map[string]stride

func (byPattern strides) onServer() *ruleSet {
	rules := newRuleSet(site.None)
	for pattern, s := range byPattern {
		r := rules.unmatched.withStride(s)
		r.pattern = pattern
		rules.table.Set(patterns.Parse(pattern), r)
	}
	return rules
}

func TestAStrideOnTheServerIsNeverReplaced(t *testing.T) {
	odd := []counter{{key: "coupon", stride: stride{2, 1}}, {key: "trip", stride: stride{1, 0}}}
	for _, c := range []struct {
		name               string
		rules              strides
		set, warns, refuse bool
	}{
		{name: "no rule", set: true},
		{name: "a rule without a stride", rules: strides{"coupon": {1, 0}}, set: true},
		{name: "another key's stride", rules: strides{"coupons*": {2, 0}, "coup": {2, 0}}, set: true},
		{name: "the longest prefix applies", rules: strides{"*": {2, 0}, "coupon*": {1, 0}}, set: true},
		{name: "the same stride", rules: strides{"coupon": {2, 1}}},
		{name: "a narrower stride", rules: strides{"*": {4, 3}}},
		{name: "the key's own stride", rules: strides{"coupon": {2, 0}}, warns: true},
		{name: "a stride from an infix pattern", rules: strides{"c*n": {2, 0}}, refuse: true},
		{name: "an inherited stride", rules: strides{"*": {2, 0}}, refuse: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := &plan{counters: odd}
			missing, err := c.rules.onServer().missing(p)
			if (len(missing) == 1) != c.set || (p.warnings.lines != nil) != c.warns || (err != nil) != c.refuse {
				t.Fatalf("sets %v, warns %q, fails with %v", missing, p.warnings.lines, err)
			}
		})
	}
}

// A final * in a key is an ordinary character, so "a*" is not that key's own rule.
func TestAKeyThatEndsInAStarGetsTheRuleThatTheServerGivesIt(t *testing.T) {
	rules := strides{"a*": {2, 0}, "a**": {3, 1}}.onServer()
	if r := rules.covering("a*"); r.pattern != "a**" || r.stride() != (stride{3, 1}) {
		t.Fatalf("got the rule %q with %v", r.pattern, r.stride())
	}
}
