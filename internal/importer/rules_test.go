package importer

import (
	"io"
	"strings"
	"testing"
)

func TestAStrideOnTheServerIsNeverReplaced(t *testing.T) {
	odd := []counter{{key: "coupon", stride: stride{2, 1}}, {key: "trip", stride: stride{1, 0}}}
	for _, c := range []struct {
		name               string
		rules              ruleSet
		set, warns, refuse bool
	}{
		{name: "no rule", set: true},
		{name: "a rule without a stride", rules: ruleSet{"coupon": {1, 0}}, set: true},
		{name: "another key's stride", rules: ruleSet{"coupons*": {2, 0}, "coup": {2, 0}}, set: true},
		{name: "the longest prefix applies", rules: ruleSet{"*": {2, 0}, "coupon*": {1, 0}}, set: true},
		{name: "the same stride", rules: ruleSet{"coupon": {2, 1}}},
		{name: "a narrower stride", rules: ruleSet{"*": {4, 3}}},
		{name: "the key's own stride", rules: ruleSet{"coupon": {2, 0}}, warns: true},
		{name: "an inherited stride", rules: ruleSet{"*": {2, 0}}, refuse: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var warnings strings.Builder
			missing, err := c.rules.missing(odd, newReport(io.Discard, &warnings, false))
			if (len(missing) == 1) != c.set || (warnings.Len() > 0) != c.warns || (err != nil) != c.refuse {
				t.Fatalf("sets %v, warns %q, fails with %v", missing, warnings.String(), err)
			}
		})
	}
}
