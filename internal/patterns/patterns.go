// Package patterns matches keys against the patterns of rules and tokens.
//
// A pattern is either one key, or a prefix followed by "*". There is no escape:
// any other * is an ordinary character, as is every * in a key. So "a*" matches
// the key "a*" only as a prefix, and "a**" matches more of it.
//
// Logs replay through this package, so what matches what must never change.
package patterns

import "strings"

const wildcard = "*"

// IsPrefix reports whether a pattern stands for a prefix, and not for one key.
func IsPrefix(pattern string) bool { return strings.HasSuffix(pattern, wildcard) }

// Matches reports whether a pattern covers a key.
func Matches(pattern, key string) bool {
	if prefix, ok := strings.CutSuffix(pattern, wildcard); ok {
		return strings.HasPrefix(key, prefix)
	}
	return pattern == key
}
