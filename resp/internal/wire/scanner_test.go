package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
)

var frameSeeds = []string{
	"*2\r\n$4\r\nINCR\r\n$1\r\na\r\n", "*1\r\n$0\r\n\r\n*0\r\n*-1\r\nPING\r\n", "*2\r\n$4\r\nECHO\r\n$12\r\n\r\n*1\r\n$1\r\n\r\n\r\n",
	"*1\r\n$9223372036854775807\r\n", "*9223372036854775807\r\n", "*1\r\n$-2\r\n", "*1\r\n$-1\r\n", "*-0\r\n", "*01\r\n",
	"*1\r\n$1\r\nab\r\n", "*1\r\n:1\r\n", "*1\n", "SET \"a\\x41\\n\" 'b\\''\r\n\n", "GET / HTTP/1.1\r\n",
}

// mutations returns count inputs made by splicing the seeds, the same ones every time.
func mutations(seeds []string) (inputs [][]byte) {
	const count = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		input := []byte(seeds[random.IntN(len(seeds))])
		for range random.IntN(4) {
			donor := seeds[random.IntN(len(seeds))]
			from, at := random.IntN(len(donor)+1), random.IntN(len(input)+1)
			graft := donor[from:min(len(donor), from+random.IntN(12))]
			input = slices.Replace(input, at, min(len(input), at+random.IntN(3)), []byte(graft)...)
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// frames feeds a scanner step bytes at a time.
func frames(in []byte, step int) (found [][]byte, err error) {
	var g scanner
	for start, end := 0, 0; end < len(in); {
		end = min(end+step, len(in))
		for {
			size, err := g.next(in[start:end])
			if err != nil {
				return found, err
			} else if size == 0 {
				break
			}
			found, start = append(found, in[start:start+size]), start+size
		}
	}
	return found, nil
}

// checkScanner requires that how input is cut up changes nothing, and that an
// array which passes is exactly the encoding of what redcon then finds in it.
func checkScanner(t *testing.T, in []byte) {
	whole, err := frames(in, len(in))
	trickled, trickledErr := frames(in, 1)
	if !slices.EqualFunc(whole, trickled, bytes.Equal) || !errors.Is(trickledErr, err) {
		t.Fatalf("%q gives %q, %v whole, but %q, %v a byte at a time", in, whole, err, trickled, trickledErr)
	}
	for _, frame := range whole {
		args, err := parseCommand(frame, nil)
		switch {
		case frame[0] != '*':
			if bytes.IndexByte(frame, '\n') != len(frame)-1 {
				t.Fatalf("%q is not one line", frame)
			}
		case frame[1] == '-':
			if err != nil || len(args) > 0 {
				t.Fatalf("%q gives %q, %v; want it ignored", frame, args, err)
			}
		case err != nil || resptest.Encode(asStrings(args)...) != string(frame):
			t.Fatalf("%q gives %q, %v", frame, args, err)
		}
	}
	// Any bytes are a valid argument.
	if valid := resptest.Encode("ECHO", string(in)); len(in) <= MaxArgBytes {
		if found, err := frames([]byte(valid+valid), 7); err != nil || len(found) != 2 || string(found[1]) != valid {
			t.Fatalf("%q twice gives %q, %v", valid, found, err)
		}
	}
}

func asStrings(args [][]byte) (words []string) {
	for _, arg := range args {
		words = append(words, string(arg))
	}
	return words
}

func FuzzScanner(f *testing.F) {
	for _, seed := range frameSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkScanner)
}

func TestScannerOnMutatedFrames(t *testing.T) {
	for _, in := range mutations(frameSeeds) {
		checkScanner(t, in)
	}
}

// redcon's reader starts over at each byte, which is quadratic. Here the bytes
// that have been checked are spoiled, so a second look at them would fail.
func TestScannerKeepsItsPlace(t *testing.T) {
	const lookBack = len("$1\r\na\r\n")
	for _, frame := range []string{resptest.Encode(slices.Repeat([]string{"a"}, 100)...), strings.Repeat("a", 500) + "\r\n"} {
		var g scanner
		in := []byte(frame)
		for end := 1; end <= len(in); end++ {
			if old := end - lookBack - 1; old > 0 {
				in[old] = '\n'
			}
			if size, err := g.next(in[:end]); err != nil || (size == len(in)) != (end == len(in)) || size != 0 && size != end {
				t.Fatalf("after %d of %d bytes: size %d, %v", end, len(in), size, err)
			}
		}
	}
}
