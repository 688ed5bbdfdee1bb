package patterns

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, tc := range []struct {
		pattern        Pattern
		covers, misses []string
	}{
		{Parse(""), []string{""}, []string{"a", "*"}},
		{Parse("*"), []string{"", "a", "*"}, nil},
		{Parse("ab"), []string{"ab"}, []string{"", "a", "abc", "ab*", "AB"}},
		{Parse("ab*"), []string{"ab", "abc", "ab*"}, []string{"", "a", "a*", "cab"}},
		{Parse("*b"), []string{"b", "ab", "*b"}, []string{"", "ba"}},
		{Parse("a:*:a"), []string{"a::a", "a:1:a", "a:*:a", "a:1:2:a"}, []string{"a:a", "a:1:ab", "ba:1:a"}},
		{Parse("a**"), []string{"a*", "a*b"}, []string{"a", "ab"}},
		{ParseFinal("a*b"), []string{"a*b"}, []string{"ab", "axb"}},
	} {
		for _, key := range slices.Concat(tc.covers, tc.misses) {
			if got := tc.pattern.Matches(key); got != slices.Contains(tc.covers, key) {
				t.Errorf("%q matches %q: %v", tc.pattern, key, got)
			}
		}
	}
}

// tableOf gives each pattern its own text as its value.
func tableOf(texts ...string) *Table[string] {
	table := new(Table[string])
	for _, text := range texts {
		table.Set(Parse(text), text)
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

func TestTheKeyItselfWinsThenMoreLiteralBytesThenTheLongerPrefix(t *testing.T) {
	table := tableOf("", "a*", "a**", "ab", "ab*", "abcd*", "a*z", "*yz", "*xyz")
	for key, want := range map[string]string{
		"": "", "b": nothing, "*": nothing, "a": "a*", "ab": "ab", "abc": "ab*", "abcd": "abcd*", "a*": "a**", "ab*": "ab*",
		"az": "a*z", "abz": "ab*", "ayz": "a*z", "byz": "*yz", "abxyz": "*xyz", "abcdxyz": "abcd*",
	} {
		if got := orNothing(table.Match([]byte(key))); got != want {
			t.Errorf("the key %q gets %q, want %q", key, got, want)
		}
	}
}

func TestAroundPassesOverThePatternItself(t *testing.T) {
	table := tableOf("*", "a", "a*", "ab", "ab*", "*yz")
	for text, want := range map[string]string{
		"*": nothing, "": "*", "a*": "*", "a": "a*", "a**": "a*", "ab*": "a*", "ab": "ab*", "abc*": "ab*", "a*z": "a*", "a*yz": "*yz",
	} {
		if got := orNothing(table.Around(Parse(text))); got != want {
			t.Errorf("around %q is %q, want %q", text, got, want)
		}
	}
}

func TestMatchAllocatesNothing(t *testing.T) {
	long := strings.Repeat("x", 500)
	table, key := tableOf("*", long, long+"*", long+"*y"+long), []byte(long+"z"+long+"z")
	if allocations := testing.AllocsPerRun(100, func() { table.Match(key) }); allocations != 0 {
		t.Fatalf("%v allocations", allocations)
	}
}

// textsOf lists all texts of up to some characters from an alphabet.
func textsOf(alphabet string, most int) []string {
	texts := []string{""}
	for i := 0; len(texts[i]) < most; i++ {
		for _, c := range alphabet {
			texts = append(texts, texts[i]+string(c))
		}
	}
	return texts
}

// keys are long enough to tell any two patterns of three characters apart.
var keys = textsOf("abz", 4)

func keysOf(p Pattern) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !p.Matches(key) })
}

func smallPatterns() (all []Pattern) {
	for _, text := range textsOf("ab*", 3) {
		if Stars(text) <= 1 {
			all = append(all, Parse(text))
		}
	}
	return all
}

func TestCoversAndOverlapsAgreeWithTheKeys(t *testing.T) {
	for _, p := range smallPatterns() {
		for _, q := range smallPatterns() {
			ofQ := keysOf(q)
			shared := slices.DeleteFunc(slices.Clone(ofQ), func(key string) bool { return !p.Matches(key) })
			if p.Covers(q) != (len(shared) == len(ofQ)) || p.Wild && q.Wild && p.overlaps(q) != (len(shared) > 0) {
				t.Errorf("%q has %d of the %d keys of %q", p, len(shared), len(ofQ), q)
			}
		}
	}
}

// A model tries every pattern.
type model map[Pattern]bool

func (m model) best(qualifies func(Pattern) bool) string {
	var winner *Pattern
	for p := range m {
		if qualifies(p) && (winner == nil || p.Outranks(*winner)) {
			winner = &p
		}
	}
	if winner == nil {
		return nothing
	}
	return winner.String()
}

func (m model) check(t *testing.T, table *Table[string], p Pattern) {
	around := orNothing(table.Around(p))
	if want := m.best(func(q Pattern) bool { return q != p && q.Covers(p) }); around != want {
		t.Fatalf("in %v, around %q is %q, want %q", m, p, around, want)
	}
	rivals, _ := table.Rivals(p)
	for _, key := range keysOf(p) {
		got := [...]string{orNothing(table.Match([]byte(key))), orNothing(table.MatchBelow(p, []byte(key)))}
		want := [...]string{
			m.best(func(q Pattern) bool { return q.Matches(key) }),
			m.best(func(q Pattern) bool { return q.Matches(key) && p.Outranks(q) }),
		}
		if got != want {
			t.Fatalf("in %v, Match and MatchBelow %q of %q give %q, want %q", m, p, key, got, want)
		}
		if got[1] != around && !slices.Contains(rivals, got[1]) {
			t.Fatalf("in %v, %q takes %q from %q, which is neither around it nor among its rivals %q", m, p, key, got[1], rivals)
		}
	}
}

func TestTableAgreesWithAModel(t *testing.T) {
	all := smallPatterns()
	for seed := range uint64(20) {
		random, table, m := rand.New(rand.NewPCG(seed, 0)), new(Table[string]), model{}
		for range 150 {
			if p := all[random.IntN(len(all))]; random.Uint64N(20) <= seed {
				table.Set(p, p.String())
				m[p] = true
			} else {
				table.Delete(p)
				delete(m, p)
			}
			m.check(t, table, all[random.IntN(len(all))])
			if table.Len() != len(m) || !maps.EqualFunc(maps.Collect(table.All()), m, func(string, bool) bool { return true }) {
				t.Fatalf("%v has become %v", m, maps.Collect(table.All()))
			}
		}
	}
}
