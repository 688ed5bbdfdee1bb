package codec

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A record has one value of every kind.
type record struct {
	Byte    byte
	Bool    bool
	Uint    uint64
	Int     int64
	Bytes   string
	Text    string
	Strings []string
}

var sample = record{0xfe, true, math.MaxUint64, math.MinInt64, "\x00\xff", "né", []string{"a", "", "bc"}}

func (v record) encode() []byte {
	b := AppendInt(AppendUint(AppendBool([]byte{v.Byte}, v.Bool), v.Uint), v.Int)
	return AppendStrings(AppendText(AppendText(b, []byte(v.Bytes)), v.Text), v.Strings)
}

func readRecord(r *Reader) record {
	return record{r.Byte(), r.Bool(), r.Uint(), r.Int(), string(r.Bytes()), r.Text(), r.Strings()}
}

func unhex(t *testing.T, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// encodesAs requires a value and its bytes to turn into each other.
func encodesAs[T bool | uint64 | int64 | string | []string](t *testing.T, write func([]byte, T) []byte, read func(*Reader) T, value T, golden string) {
	t.Helper()
	want := unhex(t, golden)
	if got := write([]byte("before"), value); string(got) != "before"+string(want) {
		t.Errorf("%v is written as %x, want %x after the buffer's bytes", value, got, want)
	}
	r := NewReader(want)
	if got := read(r); !reflect.DeepEqual(got, value) || r.Err() != nil {
		t.Errorf("%x is read as %v, %v; want %v", want, got, r.Err(), value)
	}
}

// Released binaries have written these bytes to disks, so they must never change.
func TestGoldenBytes(t *testing.T) {
	for n, golden := range map[uint64]string{
		0: "00", 1: "01", 127: "7f", 128: "80 01", 300: "ac 02", 16383: "ff 7f", 16384: "80 80 01",
		1 << 32: "80 80 80 80 10", math.MaxUint64: "ff ff ff ff ff ff ff ff ff 01",
	} {
		encodesAs(t, AppendUint, (*Reader).Uint, n, golden)
	}
	for n, golden := range map[int64]string{
		0: "00", -1: "01", 1: "02", 63: "7e", -64: "7f", 64: "80 01", -65: "81 01",
		math.MaxInt64: "fe ff ff ff ff ff ff ff ff 01", math.MinInt64: "ff ff ff ff ff ff ff ff ff 01",
	} {
		encodesAs(t, AppendInt, (*Reader).Int, n, golden)
	}
	for text, golden := range map[string]string{
		"": "00", "né": "03 6e c3 a9", "\x00\xff": "02 00 ff", strings.Repeat("a", 128): "80 01" + strings.Repeat("61", 128),
	} {
		encodesAs(t, AppendText[string], (*Reader).Text, text, golden)
	}
	encodesAs(t, AppendBool, (*Reader).Bool, false, "00")
	encodesAs(t, AppendBool, (*Reader).Bool, true, "01")
	encodesAs(t, AppendStrings, (*Reader).Strings, []string{}, "00")
	encodesAs(t, AppendStrings, (*Reader).Strings, []string{"a", "", "bc"}, "03 01 61 00 02 62 63")
}

func roundTrips(t *testing.T, want record) {
	t.Helper()
	r := NewReader(want.encode())
	if got := readRecord(r); !reflect.DeepEqual(got, want) || r.Err() != nil {
		t.Fatalf("got %+v, %v; want %+v", got, r.Err(), want)
	}
}

func TestNumbersRoundTripAroundEveryPowerOfTwo(t *testing.T) {
	for shift := range 64 {
		for _, n := range []uint64{1<<shift - 1, 1 << shift, 1<<shift + 1} {
			v := sample
			for _, sign := range []int64{1, -1} {
				v.Uint, v.Int = n, sign*int64(n)
				roundTrips(t, v)
			}
		}
	}
}

func TestTruncationIsMalformedAtEveryLength(t *testing.T) {
	data := sample.encode()
	for n := range len(data) {
		// The rest lies within the slice's capacity, where a careless reader would find it.
		r := NewReader(data[:n])
		if got := readRecord(r); !errors.Is(r.Err(), ErrMalformed) {
			t.Errorf("%d of %d bytes are read as %+v, %v", n, len(data), got, r.Err())
		}
	}
}

func TestUnreadInputIsMalformed(t *testing.T) {
	r := NewReader(append(sample.encode(), 0))
	if readRecord(r); !r.More() || !errors.Is(r.Err(), ErrMalformed) {
		t.Fatalf("with a byte left: More is %t and Err is %v", r.More(), r.Err())
	}
	// Asking is no fault, so a decoder may go on to an optional field.
	if r.Byte(); r.More() || r.Err() != nil {
		t.Fatalf("with nothing left: More is %t and Err is %v", r.More(), r.Err())
	}
}

func TestFirstFaultSticks(t *testing.T) {
	for name, c := range map[string]struct {
		prefix string
		read   func(*Reader) (zero bool)
	}{
		"Fail":                   {"", func(r *Reader) bool { r.Fail(); return true }},
		"a Uint of 65 bits":      {"ff ff ff ff ff ff ff ff ff 02", func(r *Reader) bool { return r.Uint() == 0 }},
		"an Int of eleven bytes": {"81 80 80 80 80 80 80 80 80 80 00", func(r *Reader) bool { return r.Int() == 0 }},
		"a text beyond the end":  {"7f", func(r *Reader) bool { return r.Text() == "" }},
		"a list beyond the end":  {"7f", func(r *Reader) bool { return len(r.Strings()) == 0 }},
	} {
		r := NewReader(append(unhex(t, c.prefix), sample.encode()...))
		if zero := c.read(r); !zero || r.More() || !errors.Is(r.Err(), ErrMalformed) {
			t.Errorf("%s: zero is %t, More is %t and Err is %v", name, zero, r.More(), r.Err())
		}
		if got := readRecord(r); !reflect.DeepEqual(got, record{Strings: []string{}}) || !errors.Is(r.Err(), ErrMalformed) {
			t.Errorf("after %s: got %+v, %v; want zero values and a fault", name, got, r.Err())
		}
	}
}

func TestLenIsBoundedByTheRestOfTheInput(t *testing.T) {
	const rest = 200
	for _, claimed := range []uint64{0, rest, rest + 1, 1 << 32, math.MaxInt64, 1 << 63, math.MaxUint64} {
		want, fits := 0, claimed <= rest
		if fits {
			want = int(claimed)
		}
		r := NewReader(append(AppendUint(nil, claimed), make([]byte, rest)...))
		if got := r.Len(); got != want || r.More() != fits {
			t.Errorf("a length of %d before %d bytes: got %d, and More is %t", claimed, rest, got, r.More())
		}
	}
}

func TestBytesPointsIntoTheInputButCannotGrowOverIt(t *testing.T) {
	data := AppendText(AppendText(nil, "one"), "two")
	r := NewReader(data)
	first := r.Bytes()
	if &first[0] != &data[1] {
		t.Error("Bytes made a copy")
	}
	first = append(first, "!!"...)
	second := r.Text()
	clear(data)
	if string(first) != "one!!" || second != "two" {
		t.Errorf("got %q and %q, which should share no memory with the input", first, second)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(sample.encode())
	f.Add(record{}.encode())
	f.Add(bytes.Repeat([]byte{0xff}, 32))
	f.Fuzz(func(t *testing.T, data []byte) {
		input := slices.Clone(data)
		r := NewReader(input)
		v := readRecord(r)
		if !bytes.Equal(input, data) || len(v.Bytes)+len(v.Text)+len(v.Strings) > len(data) {
			t.Fatalf("reading %x left %x and gave %+v", data, input, v)
		}
		if r.Err() == nil && len(v.encode()) > len(data) {
			t.Fatalf("%x is accepted, but is too short for %+v", data, v)
		}
		roundTrips(t, v)
	})
}
