package web

import (
	"fmt"
	"slices"
	"testing"
)

// millionKeys scans keys of which those that match lie at the given positions,
// and adds up how many it was asked to look at.
func millionKeys(matches func(position int64) bool, looked *int64) scanner {
	const size = 1_000_000
	return func(_ []byte, cursor, count int64) (keys []string, next int64) {
		end := min(cursor+count, size)
		for position := cursor; position < end; position++ {
			if matches(position) {
				keys = append(keys, fmt.Sprint(position))
			}
		}
		*looked += count
		return keys, end % size
	}
}

func TestSearchIsBoundedAndMissesNothing(t *testing.T) {
	for name, matches := range map[string]func(int64) bool{
		"none":     func(int64) bool { return false },
		"the last": func(p int64) bool { return p == 999_999 },
		"sparse":   func(p int64) bool { return p%997 == 0 },
		"a clump":  func(p int64) bool { return p > 500_000 && p < 503_000 },
	} {
		var got []string
		for cursor, first := int64(0), true; first || cursor != 0; first = false {
			var looked int64
			keys, next, _ := search(millionKeys(matches, &looked), "", cursor, pageRows)
			if looked > searchKeys || len(keys) > pageRows {
				t.Fatalf("%s: one request looked at %d keys and returned %d", name, looked, len(keys))
			}
			got, cursor = append(got, keys...), next
		}
		if want, _ := millionKeys(matches, new(int64))(nil, 0, 1_000_000); !slices.Equal(got, want) {
			t.Errorf("%s: found %d keys, want %d", name, len(got), len(want))
		}
	}
}

func TestAFullPageHasANextOnlyIfMoreKeysMatch(t *testing.T) {
	for _, matching := range []int64{pageRows, pageRows + 1} {
		// The scan begins near the end, so that one request can reach it.
		const start = 999_000
		scan := millionKeys(func(p int64) bool { return p%10 == 0 && p < start+10*matching }, new(int64))
		if keys, next, more := search(scan, "", start, pageRows); len(keys) != pageRows || more != (matching > pageRows) || more != (next != 0) {
			t.Errorf("%d matches give %d keys, the cursor %d and %t", matching, len(keys), next, more)
		}
	}
}

func TestShownNamesAreVisibleAndReadBack(t *testing.T) {
	for name, want := range map[string]string{
		"orders": "orders", "订单 1": "订单 1", "<b>": "<b>", "'a'": "'a'",
		"": `""`, "a ": `"a "`, `"a"`: `"\"a\""`, "a\n": `"a\n"`, "\xff": `"\xff"`, "a\u202eb": `"a\u202eb"`,
		"a\ufe0f": `"a\ufe0f"`, "a\u3164": `"a\u3164"`, "a\u034f": `"a\u034f"`, "a\u2800": `"a\u2800"`, "a\U000e0100": `"a\U000e0100"`,
	} {
		if shown := showName(name); shown != want || readName(shown) != name {
			t.Errorf("%q shows as %s and reads back as %q", name, shown, readName(shown))
		}
	}
}

func TestPastedTextLosesOnlyItsWrapping(t *testing.T) {
	for pasted, want := range map[string]string{
		" a b\n": "a b", `"a "`: "a ", `'a:*'`: "a:*", `"a",`: "a", "a,": "a,", `12) "\xe8\xae\xa2"`: "订", "(integer) 7": "7",
		"1)": "1)", `"`: `"`, `'`: `'`, `"a`: `"a`, "": "",
	} {
		if got := readPasted(pasted); got != want {
			t.Errorf("%q reads as %q, want %q", pasted, got, want)
		}
	}
}

func TestASearchIgnoresCaseAndKnowsOnlyTheStar(t *testing.T) {
	for text, want := range map[string]string{
		"": "**", "aB": "*[aA][Bb]*", "4*": `\4*`, "[?": `*\[\?*`, "é": "*\\\xc3[\xa9\x89]*", "\xff": "*\\\xff*",
	} {
		if got := string(globOf(text)); got != want {
			t.Errorf("%q gives the glob %q, want %q", text, got, want)
		}
	}
}
