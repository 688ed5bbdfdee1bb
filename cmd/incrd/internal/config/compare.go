package config

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/site"
)

// Differences lists what one cluster has otherwise than another.
func Differences(a, b *fsm.Configuration) []Difference { return differences(describe(a), describe(b)) }

// Collisions says in which ways two clusters could issue the same ID, of a key or a generator with the same name. Where
// it cannot be sure that they keep apart, it counts a collision.
func Collisions(a, b *fsm.Configuration) (found []string) {
	switch {
	case a.Site == site.None || b.Site == site.None:
		return []string{"a cluster without a site uses every number and worker; give each a site with SEQ.SITE"}
	case a.Site == b.Site:
		return []string{fmt.Sprintf("both are site %s; found one of them again, with another site", a.Site)}
	}
	for _, pair := range rulePairs(a, b) {
		if reason := collision(pair[0], pair[1]); reason != "" {
			found = append(found, fmt.Sprintf("under %s and %s, %s", nameRule(pair[0]), nameRule(pair[1]), reason))
		}
	}
	for _, g := range a.Generators {
		i := slices.IndexFunc(b.Generators, func(other op.Generator) bool { return other.Name == g.Name })
		if i < 0 {
			continue
		}
		if g.Worker = b.Generators[i].Worker; g.Generator != b.Generators[i].Generator {
			found = append(found, fmt.Sprintf("the generator %s differs in its LAYOUT, UNIT or EPOCH, so the sites' workers do not keep it apart", op.Quote(g.Name)))
		}
	}
	slices.Sort(found)
	return found
}

func nameRule(r *rule.Rule) string {
	if r.IsDefault() {
		return "no rule"
	}
	return "the rule " + op.Quote(r.Pattern)
}

// rulePairs finds each pair of rules that some key has in the two clusters, by trying a key for each way in which
// patterns can meet.
func rulePairs(a, b *fsm.Configuration) (pairs [][2]*rule.Rule) {
	tables := [2]*rule.Table{rule.NewTable(a.Site), rule.NewTable(b.Site)}
	var all patterns.Table[struct{}]
	all.Set(patterns.Pattern{Wild: true}, struct{}{})
	for i, cluster := range []*fsm.Configuration{a, b} {
		for _, r := range cluster.Rules {
			tables[i].Set(r.Rule)
			all.Set(r.ParsedPattern(), struct{}{})
		}
	}
	var infixes []patterns.Pattern
	for p := range all.All() {
		if p.Infix() {
			infixes = append(infixes, p)
		}
	}
	seen := map[[2]*rule.Rule]bool{}
	try := func(p patterns.Pattern) {
		for _, key := range sampleKeys(p) {
			if pair := [2]*rule.Rule{tables[0].Match([]byte(key)), tables[1].Match([]byte(key))}; !seen[pair] {
				seen[pair], pairs = true, append(pairs, pair)
			}
		}
	}
	for p := range all.All() {
		try(p)
		for _, infix := range infixes {
			if p.Wild && strings.HasPrefix(p.Prefix, infix.Prefix) && strings.HasSuffix(infix.Suffix, p.Suffix) {
				try(patterns.Pattern{Prefix: p.Prefix, Suffix: infix.Suffix, Wild: true})
			}
		}
	}
	return pairs
}

// sampleKeys returns a key that matches only the patterns which cover p, and the short keys in which p's ends overlap.
func sampleKeys(p patterns.Pattern) []string {
	if !p.Wild {
		return []string{p.Prefix}
	}
	keys := []string{p.Prefix + "\x00*any key*\x00" + p.Suffix}
	for shared := 1; shared <= len(p.Suffix); shared++ {
		if strings.HasSuffix(p.Prefix, p.Suffix[:shared]) {
			keys = append(keys, p.Prefix+p.Suffix[shared:])
		}
	}
	return keys
}

// collision says how a key could get the same ID under one rule at one site and another rule at another, or returns "".
func collision(a, b *rule.Rule) string {
	specA, specB := a.Spec(), b.Spec()
	switch {
	case a.Foreign() || b.Foreign() || a.Tally() && b.Tally():
		return ""
	case a.ShowsSite() && a.Format == b.Format && specA.KeyPart == specB.KeyPart:
		return ""
	case a.Format != b.Format:
		return "the FORMATs differ, and could write the same text"
	case a.Format != "" && specA != specB:
		return "the FORMAT has different options or secrets, so different numbers could give the same text"
	case shareNumbers(a, b):
		return "both sites can issue the same numbers"
	}
	return ""
}

// shareNumbers reports whether two rules' numbers can meet. A START or a MAX is not relied on, since a key may have been
// below a START that came later, and a MAX is raised when a key reaches it.
func shareNumbers(a, b *rule.Rule) bool {
	if max(a.Share().Origin, b.Share().Origin) >= min(a.Share().Last, b.Share().Last) {
		return false
	}
	stride := new(big.Int).GCD(nil, nil, big.NewInt(a.Increment), big.NewInt(b.Increment)).Int64()
	return (a.Offset-b.Offset)%stride == 0
}
