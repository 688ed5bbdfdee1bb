package fsm

import (
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// A visibility is the patterns within which a listing shows keys and rules.
type visibility []patterns.Pattern

// visibilityOf gives full access the pattern *. A token that has just been revoked has no patterns, and sees nothing.
func (t *txn) visibilityOf(listing *op.Op) visibility {
	if token := listing.Lister(); token != "" {
		return t.catalog.Reach(token).Patterns
	}
	return visibility{{Wild: true}}
}

func (v visibility) hasKey(key []byte) bool {
	return slices.ContainsFunc(v, func(p patterns.Pattern) bool { return p.Matches(string(key)) })
}

// meets reports whether some visible key matches a pattern.
func (v visibility) meets(q patterns.Pattern) bool {
	return slices.ContainsFunc(v, func(p patterns.Pattern) bool {
		both := patterns.Pattern{Prefix: longer(p.Prefix, q.Prefix), Suffix: longer(p.Suffix, q.Suffix), Wild: true}
		return p.Covers(q) || q.Covers(p) || p.Covers(both) && q.Covers(both)
	})
}

// prefixesWithin returns the prefixes under which all the visible keys with another prefix lie. They are sorted, and no
// key has two of them. So a token's KEYS does not read other tokens' keys, unless a pattern begins with the *.
func (v visibility) prefixesWithin(outer string) []string {
	var all, prefixes []string
	for _, p := range v {
		if strings.HasPrefix(p.Prefix, outer) || strings.HasPrefix(outer, p.Prefix) {
			all = append(all, longer(p.Prefix, outer))
		}
	}
	slices.Sort(all)
	for _, prefix := range all {
		if len(prefixes) == 0 || !strings.HasPrefix(prefix, prefixes[len(prefixes)-1]) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

func longer(a, b string) string {
	if len(a) >= len(b) {
		return a
	}
	return b
}
