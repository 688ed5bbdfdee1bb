package fsm

import (
	"slices"
	"testing"

	"github.com/incrd/incrd/fsm/rule/patterns"
)

// wordsOf lists every text of up to n of some letters.
func wordsOf(letters string, n int) []string {
	words := []string{""}
	for i := 0; len(words[i]) < n; i++ {
		for _, letter := range letters {
			words = append(words, words[i]+string(letter))
		}
	}
	return words
}

func TestPatternsMeetExactlyIfAKeyMatchesBoth(t *testing.T) {
	texts := slices.DeleteFunc(wordsOf("ab*", 3), func(text string) bool { return patterns.Stars(text) > 1 })
	keys := wordsOf("ab", 4)
	for _, own := range texts {
		for _, other := range texts {
			p, q := patterns.Parse(own), patterns.Parse(other)
			want := slices.ContainsFunc(keys, func(key string) bool { return p.Matches(key) && q.Matches(key) })
			if (visibility{p}).meets(q) != want {
				t.Errorf("%q must meet %q: %t", own, other, want)
			}
		}
	}
}

func TestATokensKEYSReadsEachOfItsPrefixesOnce(t *testing.T) {
	var v visibility
	for _, text := range []string{"shop:eu:*", "cart:*:n", "shop:*", "till", "shop:1"} {
		v = append(v, patterns.Parse(text))
	}
	for outer, want := range map[string][]string{"": {"cart:", "shop:", "till"}, "s": {"shop:"}, "shop:e": {"shop:e"}, "bank": nil} {
		if got := v.prefixesWithin(outer); !slices.Equal(got, want) {
			t.Errorf("within %q: got %q, want %q", outer, got, want)
		}
	}
}
