package serial

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// alphabetsFrom lists the named alphabets, and an own one of each size from the least up.
func alphabetsFrom(least int) []string {
	all, symbols := slices.Clone(AlphabetNames), []byte(numerals[Base62].symbols)
	slices.Reverse(symbols)
	for size := least; size <= len(symbols); size++ {
		all = append(all, ownPrefix+string(symbols[:size]))
	}
	return all
}

func codeSpec(t *testing.T, format, alphabet string) Spec {
	t.Helper()
	a, symbols, err := ParseAlphabet(alphabet)
	if err != nil || a.Text(symbols) != alphabet {
		t.Fatalf("%s is read as %d %q, %v", alphabet, a, symbols, err)
	}
	return Spec{Format: format, Alphabet: a, Symbols: symbols, Secret: secret}
}

func coded(t *testing.T, format, alphabet string) *Template {
	t.Helper()
	return compile(t, codeSpec(t, format, alphabet))
}

func TestCodesOfEveryRadixAndWidthDecode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, alphabet := range alphabetsFrom(2) {
		least := coded(t, "{code:20}", alphabet).alphabet.leastWidth(1_000_000)
		_, err := Compile(codeSpec(t, fmt.Sprintf("{code:%d}", least-1), alphabet))
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("at least {code:%d}", least)) {
			t.Errorf("%s below width %d: %v", alphabet, least, err)
		}
		for width := least; width <= maxWidth; width++ {
			template := coded(t, fmt.Sprintf("{code:%d}{check}", width), alphabet)
			for _, n := range []int64{0, random.Int64N(template.Last()), template.Last()} {
				id := template.Render([]byte("k"), 0, n)
				if s, err := template.Decode([]byte("k"), id); err != nil || s.Number != n || strings.Trim(id, template.alphabet.symbols) != "" {
					t.Fatalf("%s: %d gives %s, which decodes to %d, %v", alphabet, n, id, s.Number, err)
				}
			}
		}
	}
}

func TestOwnSymbolsThatCouldRepeatAnIDAreRefused(t *testing.T) {
	for symbols, reason := range map[string]string{
		"": "at least 2", "A": "at least 2", "ABCA": "twice", numerals[Base62].symbols + "0": "at most 62",
		"AB-": "use only", "A B": "use only", "AB{": "use only", "ABÄ": "use only", "AB\xff": "use only", "AB\x00": "use only",
	} {
		_, _, parsing := ParseAlphabet("CHARS:" + symbols)
		_, compiling := Compile(Spec{Format: "{code:20}", Alphabet: Own, Symbols: symbols, Secret: secret})
		if !strings.Contains(fmt.Sprint(parsing), reason) || !strings.Contains(fmt.Sprint(compiling), reason) {
			t.Errorf("%q: got %v and %v, want %q", symbols, parsing, compiling, reason)
		}
	}
}

func TestConsonantsHaveNoVowelsAndReadWhatPeopleType(t *testing.T) {
	template := coded(t, "TK-{code:8}{check}", "consonants")
	for n := range int64(200) {
		id := template.Render(nil, 0, n)
		typed := strings.NewReplacer("8", "B", "6", "G", "5", "s", "2", "z").Replace(strings.ToLower(id))
		s, err := template.Decode(nil, typed)
		if err != nil || s.Number != n || !template.SameID(id, typed) || strings.ContainsAny(id, "AEIOUY0134QV") {
			t.Errorf("%s, typed as %s, gives %d, %v", id, typed, s.Number, err)
		}
	}
}

func TestOwnSymbolsAreReadExactly(t *testing.T) {
	template := coded(t, "{code:12}", "chars:ABCDEFGH")
	id := template.Render(nil, 0, 1)
	if _, err := template.Decode(nil, strings.ToLower(id)); err == nil || template.SameID(id, strings.ToLower(id)) {
		t.Errorf("%s is read in lower case", id)
	}
}

func TestACodeContinuesOnlyWithItsSymbolsAndGroups(t *testing.T) {
	earlier := coded(t, "A-{code:12}", "chars:ABCD")
	for _, c := range []struct {
		format, alphabet string
		continues        bool
	}{
		{"A/{code:12}.", "chars:ABCD", true},
		{"A-{code:12}", "chars:ABDC", false},
		{"A-{code:12}", "consonants", false},
		{"A{code:12}", "chars:ABCD", false},
		{"B-{code:12}", "chars:ABCD", false},
	} {
		next := coded(t, c.format, c.alphabet)
		if got := next.Continues(earlier, nil); got != c.continues {
			t.Errorf("%s in %s continues: %v", c.format, c.alphabet, got)
		}
		if s, err := next.Locate(nil, earlier.Render(nil, 0, 77)); c.continues && (err != nil || s.Number != 77) {
			t.Errorf("%s finds %d, %v", c.format, s.Number, err)
		}
	}
}

func TestASpecOfDataFormat2KeepsItsBytes(t *testing.T) {
	spec := Spec{Format: "{n}", KeyPart: KeyPart{1, 2}, Reset: Hourly, YearStart: 3, Alphabet: Base62, Secret: "s"}
	if got := spec.Encode(); got != "\x03{n}\x01\x02\x05\x02\x06\x01s" || DecodeSpec(got) != spec {
		t.Errorf("got %q", got)
	}
}
