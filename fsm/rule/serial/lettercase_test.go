package serial

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

// A void finds its ID with Decode and SameID, so replicas that are built with different releases of Go must agree on them.
func TestALaterUnicodeMakesNoMoreIDsEqual(t *testing.T) {
	const small, capital = '\u0264', '\uA7CB' // a pair since Unicode 16
	present := unicode.CaseRanges
	defer func() { unicode.CaseRanges = present }()
	if unicode.ToUpper(small) != capital {
		unicode.CaseRanges = slices.SortedFunc(slices.Values(append(slices.Clone(present),
			unicode.CaseRange{Lo: small, Hi: small, Delta: [3]rune{capital - small, 0, capital - small}},
			unicode.CaseRange{Lo: capital, Hi: capital, Delta: [3]rune{0, small - capital, 0}},
		)), func(a, b unicode.CaseRange) int { return int(a.Lo) - int(b.Lo) })
	}
	// The two letters differ in length, and so take turns.
	template, err := Compile(Spec{Format: string([]rune{small, capital}) + "Ж-{code:6}", Alphabet: Base32, Secret: "0123456789abcdef"})
	if err != nil {
		t.Fatal(err)
	}
	id := template.Render(nil, 0, 7)
	rest := strings.ToLower(string([]rune(id)[2:]))
	for typed, want := range map[string]bool{string([]rune{small, capital}) + rest: true, string([]rune{capital, small}) + rest: false} {
		if _, err := template.Decode(nil, typed); (err == nil) != want || template.SameID(id, typed) != want {
			t.Errorf("%+q for %+q: Decode gives %v and SameID %t, want %t", typed, id, err, template.SameID(id, typed), want)
		}
	}
}
