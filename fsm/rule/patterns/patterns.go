// Package patterns matches keys against the patterns of rules and tokens.
//
// A pattern is either one key, or has one wildcard that stands for zero or more bytes. There is no escape, and a * in a
// key is an ordinary character. Logs replay through this package, so matching and ranking must never change.
package patterns

import (
	"cmp"
	"strings"
)

const wildcard = "*"

// A Pattern that is Wild matches the keys that begin with Prefix and then end with Suffix. Any other Pattern matches
// only the key Prefix.
type Pattern struct {
	Prefix, Suffix string
	Wild           bool
}

// Parse takes a text's only * for the wildcard, in any position. A text with no or several stars goes to ParseFinal.
func Parse(text string) Pattern {
	if Stars(text) != 1 {
		return ParseFinal(text)
	}
	prefix, suffix, _ := strings.Cut(text, wildcard)
	return Pattern{prefix, suffix, true}
}

// ParseFinal reads a text as data format 1 does: only a final * is a wildcard.
func ParseFinal(text string) Pattern {
	prefix, wild := strings.CutSuffix(text, wildcard)
	return Pattern{Prefix: prefix, Wild: wild}
}

// Stars counts the characters of a text that look like a wildcard.
func Stars(text string) int { return strings.Count(text, wildcard) }

func (p Pattern) String() string {
	if p.Wild {
		return p.Prefix + wildcard + p.Suffix
	}
	return p.Prefix
}

// Infix reports whether the pattern has a wildcard before its end.
func (p Pattern) Infix() bool { return p.Suffix != "" }

// Matches reports whether the pattern covers a key.
func (p Pattern) Matches(key string) bool {
	if !p.Wild {
		return key == p.Prefix
	}
	rest, ok := strings.CutPrefix(key, p.Prefix)
	return ok && strings.HasSuffix(rest, p.Suffix)
}

// Covers reports whether p matches every key that inner matches.
func (p Pattern) Covers(inner Pattern) bool {
	if !inner.Wild {
		return p.Matches(inner.Prefix)
	}
	return p.Wild && strings.HasPrefix(inner.Prefix, p.Prefix) && strings.HasSuffix(inner.Suffix, p.Suffix)
}

// overlaps reports whether two wild patterns have a key in common.
func (p Pattern) overlaps(q Pattern) bool {
	return (strings.HasPrefix(p.Prefix, q.Prefix) || strings.HasPrefix(q.Prefix, p.Prefix)) &&
		(strings.HasSuffix(p.Suffix, q.Suffix) || strings.HasSuffix(q.Suffix, p.Suffix))
}

// Outranks reports whether p wins a key that q matches too. An exact key wins first, then the pattern with more literal
// bytes, then the pattern with the longer Prefix.
func (p Pattern) Outranks(q Pattern) bool {
	return q.Wild && (!p.Wild || p.shape().compare(q.shape()) < 0)
}

// CompareRank sorts a pattern before the patterns that outrank it, which include all the patterns that it covers.
func (p Pattern) CompareRank(q Pattern) int {
	switch {
	case p.Outranks(q):
		return 1
	case q.Outranks(p):
		return -1
	default:
		return 0
	}
}

// A shape is the lengths of a wild pattern's two parts. At most one pattern of each shape matches a given key.
type shape struct{ prefix, suffix int }

func (p Pattern) shape() shape { return shape{len(p.Prefix), len(p.Suffix)} }

// compare puts the higher rank first.
func (s shape) compare(other shape) int {
	return cmp.Or(cmp.Compare(other.prefix+other.suffix, s.prefix+s.suffix), cmp.Compare(other.prefix, s.prefix))
}
