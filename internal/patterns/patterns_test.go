package patterns

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, tc := range []struct {
		pattern        string
		covers, misses []string
	}{
		{"", []string{""}, []string{"a", "*"}},
		{"*", []string{"", "a", "*"}, nil},
		{"ab", []string{"ab"}, []string{"", "a", "abc", "ab*", "AB"}},
		{"ab*", []string{"ab", "abc", "ab*"}, []string{"", "a", "a*", "cab"}},
		{"a*b", []string{"a*b"}, []string{"ab", "axb"}},
		{"a**", []string{"a*", "a*b"}, []string{"a", "ab"}},
	} {
		for _, key := range slices.Concat(tc.covers, tc.misses) {
			if got := Matches(tc.pattern, key); got != slices.Contains(tc.covers, key) {
				t.Errorf("Matches(%q, %q) is %v", tc.pattern, key, got)
			}
		}
	}
}

// tableOf gives each pattern itself as its value.
func tableOf(patterns ...string) *Table[string] {
	table := new(Table[string])
	for _, pattern := range patterns {
		table.Set(pattern, pattern)
	}
	return table
}

const nothing = "(nothing)"

func orNothing(value string, ok bool) string {
	if !ok {
		return nothing
	}
	return value
}

func TestTheKeyItselfWinsAndThenItsLongestPrefix(t *testing.T) {
	table := tableOf("", "a*", "a**", "ab", "ab*", "abcd*")
	for key, want := range map[string]string{
		"": "", "b": nothing, "*": nothing, "a": "a*", "ab": "ab", "abc": "ab*", "abcd": "abcd*", "a*": "a**", "ab*": "ab*",
	} {
		if got := orNothing(table.Match([]byte(key))); got != want {
			t.Errorf("the key %q gets %q, want %q", key, got, want)
		}
	}
}

func TestAroundPassesOverThePatternItself(t *testing.T) {
	table := tableOf("*", "a", "a*", "ab", "ab*")
	for pattern, want := range map[string]string{
		"*": nothing, "": "*", "a*": "*", "a": "a*", "a**": "a*", "ab*": "a*", "ab": "ab*", "abc*": "ab*",
	} {
		if got := orNothing(table.Around(pattern)); got != want {
			t.Errorf("around %q is %q, want %q", pattern, got, want)
		}
	}
}

func TestMatchAllocatesNothing(t *testing.T) {
	long := strings.Repeat("x", 1000)
	table, key := tableOf("*", long, long+"*"), []byte(long+"y")
	if allocations := testing.AllocsPerRun(100, func() { table.Match(key) }); allocations != 0 {
		t.Fatalf("%v allocations", allocations)
	}
}

// A model tries every pattern.
type model map[string]string

// best returns the value of the narrowest pattern that qualifies. One key is
// narrower than any prefix.
func (m model) best(qualifies func(pattern string) bool) string {
	value, longest := nothing, -1
	for pattern := range m {
		switch {
		case !qualifies(pattern):
		case !IsPrefix(pattern):
			return m[pattern]
		case len(pattern) > longest:
			value, longest = m[pattern], len(pattern)
		}
	}
	return value
}

// covers reports whether outer matches every key that inner does. No pattern here has a z.
func covers(outer, inner string) bool {
	prefix, isPrefix := strings.CutSuffix(inner, "*")
	return Matches(outer, prefix) && (!isPrefix || Matches(outer, prefix+"z"))
}

func TestTableAgreesWithAModel(t *testing.T) {
	// These are all texts of up to three characters. One of them sorts before the *.
	texts := []string{""}
	for i := 0; len(texts[i]) < 3; i++ {
		texts = append(texts, texts[i]+"!", texts[i]+"*", texts[i]+"a")
	}
	for seed := range uint64(20) {
		random, table, m := rand.New(rand.NewPCG(seed, 0)), new(Table[string]), model{}
		for step := range 150 {
			if pattern := texts[random.IntN(len(texts))]; random.Uint64N(20) <= seed {
				table.Set(pattern, strconv.Itoa(step))
				m[pattern] = strconv.Itoa(step)
			} else {
				table.Delete(pattern)
				delete(m, pattern)
			}
			for _, text := range texts {
				got := [...]string{orNothing(table.Get(text)), orNothing(table.Match([]byte(text))), orNothing(table.Around(text))}
				want := [...]string{
					m.best(func(pattern string) bool { return pattern == text }),
					m.best(func(pattern string) bool { return Matches(pattern, text) }),
					m.best(func(pattern string) bool { return pattern != text && covers(pattern, text) }),
				}
				if got != want {
					t.Fatalf("in %q, Get, Match and Around of %q give %q, want %q", m, text, got, want)
				}
			}
			var sorted []string
			for _, pattern := range slices.Sorted(maps.Keys(m)) {
				sorted = append(sorted, m[pattern])
			}
			if table.Len() != len(m) || !slices.Equal(table.Sorted(), sorted) {
				t.Fatalf("%q has the length %d and the values %q", m, table.Len(), table.Sorted())
			}
		}
	}
}
