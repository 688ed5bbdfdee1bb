package wire

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
)

var inlineCases = map[string][]string{
	"":                      nil,
	" \t\r":                 nil,
	"  INCR \t a ":          {"INCR", "a"},
	`SET "a b" ''`:          {"SET", "a b", ""},
	`"\x41\x6a\n\r\t\b\a"`:  {"Aj\n\r\t\b\a"},
	`"\"\\\q" "\x4" "\xzz"`: {`"\q`, "x4", "xzz"},
	`'a\'b' 'a\nb' '"'`:     {"a'b", `a\nb`, `"`},
	`ab"c d" a\n`:           {"abc d", `a\n`},
	`ECHO HTTP/1.1`:         {"ECHO", "HTTP/1.1"},
}

var unbalancedLines = []string{`"a`, `'a`, `"a"b`, `'a'"b"`, `"a\"`, `"a\`, `"\x4`, `a"`}

func TestSplitInline(t *testing.T) {
	for line, want := range inlineCases {
		if args, err := splitInline([]byte(line+"\r\n"), nil); err != nil || !slices.Equal(asStrings(args), want) {
			t.Errorf("%s gives %q, %v; want %q", line, args, err, want)
		}
	}
	for _, line := range unbalancedLines {
		if args, err := splitInline([]byte(line+"\r\n"), nil); !errors.Is(err, errUnbalancedQuotes) {
			t.Errorf("%s gives %q, %v; want unbalanced quotes", line, args, err)
		}
	}
}

// redcon's splitter allocates the line's length for every word: 2 GB for this one.
func TestSplitInlineAllocatesInProportion(t *testing.T) {
	line := []byte(strings.Repeat("a ", MaxArgBytes/2) + "\r\n")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	args, err := splitInline(line, nil)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || len(args) != MaxArgBytes/2 || allocated > 16<<20 {
		t.Errorf("%d words took %d bytes: %v", len(args), allocated, err)
	}
}

// checkInline requires that a line without quotes splits at its spaces, and
// that any bytes come back from being quoted.
func checkInline(t *testing.T, in []byte) {
	args, err := splitInline(append(slices.Clip(in), '\n'), nil)
	if !strings.ContainsAny(string(in), `"'`) && !errors.Is(err, errHTTP) {
		want := strings.FieldsFunc(string(in), func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) })
		if err != nil || !slices.Equal(asStrings(args), want) {
			t.Fatalf("%q gives %q, %v; want %q", in, args, err, want)
		}
	}
	quoted := []byte(`ECHO "`)
	for _, c := range in {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	if args, err := splitInline(append(quoted, '"', '\n'), nil); err != nil || !slices.Equal(asStrings(args), []string{"ECHO", string(in)}) {
		t.Fatalf("%s gives %q, %v", quoted, args, err)
	}
}

var inlineSeeds = append([]string{"INCR a", "\x00\xff \v", `SET "a\x41\n" 'b\'' c`, "POST / HTTP/1.1"}, unbalancedLines...)

func FuzzSplitInline(f *testing.F) {
	for _, seed := range inlineSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkInline)
}

func TestSplitInlineOnMutatedLines(t *testing.T) {
	for _, in := range mutations(inlineSeeds) {
		checkInline(t, in)
	}
}

// checkInt requires that exactly the canonical form of each int64 is accepted.
func checkInt(t *testing.T, in []byte) {
	want, err := strconv.ParseInt(string(in), 10, 64)
	valid := err == nil && strconv.FormatInt(want, 10) == string(in)
	if got, ok := ParseInt(in); ok != valid || ok && got != want {
		t.Fatalf("%q gives %d, %t; want %d, %t", in, got, ok, want, valid)
	}
}

var intSeeds = []string{
	"", "0", "7", "-7", "+1", "01", "-0", "-", " 1", "1.0", "/", ":", "9223372036854775807", "9223372036854775808",
	"-9223372036854775808", "-9223372036854775809", "18446744073709551617",
}

func FuzzParseInt(f *testing.F) {
	for _, seed := range intSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkInt)
}

func TestParseIntOnMutatedNumbers(t *testing.T) {
	for _, in := range mutations(intSeeds) {
		checkInt(t, in)
	}
}

func TestParseLikeAgreesWithTheScannerAndTheParser(t *testing.T) {
	seeds := []string{
		resptest.Encode("INCR", "order:1"), resptest.Encode("INCRBY", "k", "10"), resptest.Encode("UUID"),
		resptest.Encode("ECHO", ""), "INCR k\r\n", "*0\r\n", "*-1\r\n",
	}
	taken := 0
	for _, in := range mutations(seeds) {
		for _, latest := range seeds {
			args, _ := parseCommand([]byte(latest), nil)
			if !parseLike(in, []byte(latest), args) {
				continue
			}
			if !bytes.HasPrefix(in, []byte(latest)) {
				taken++
			}
			if size, err := new(scanner).next(in); err != nil || size != len(latest) {
				t.Fatalf("%q was taken to be like %q, but the scanner gives %d, %v", in, latest, size, err)
			}
			if want, _ := parseCommand(in[:len(latest)], nil); !slices.EqualFunc(args, want, bytes.Equal) {
				t.Fatalf("%q after %q gives %q, want %q", in, latest, args, want)
			}
		}
	}
	if taken == 0 {
		t.Fatal("no frame with another last argument was taken")
	}
}
