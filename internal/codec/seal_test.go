package codec

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"
)

var seeds = []uint32{0, 1, 0xdeadbeef, math.MaxUint32}

// The check value of CRC-32C is e3069283, and a seal has it in little-endian order.
func TestGoldenSeal(t *testing.T) {
	if got := string(Seal(0, []byte("123456789"))); got != "123456789\x83\x92\x06\xe3" {
		t.Errorf("without a seed: got %q", got)
	}
	if got := string(Seal(Sum(0, []byte("1234")), []byte("56789"))); got != "56789\x83\x92\x06\xe3" {
		t.Errorf("with the sum of the first bytes as the seed: got %q", got)
	}
}

func TestSealOpensOnlyWithItsSeed(t *testing.T) {
	for _, data := range [][]byte{nil, {0}, sample.encode(), make([]byte, 1<<16)} {
		for _, seed := range seeds {
			sealed := Seal(seed, slices.Clone(data))
			if got, err := Unseal(seed, sealed); err != nil || !bytes.Equal(got, data) || len(sealed) != len(data)+SealSize {
				t.Errorf("%d bytes, sealed to %d with %#x: got %d bytes, %v", len(data), len(sealed), seed, len(got), err)
			}
			for bit := range 32 {
				refused(t, seed^1<<bit, sealed)
			}
		}
	}
}

func TestDamageBreaksASeal(t *testing.T) {
	for _, seed := range seeds {
		sealed := Seal(seed, sample.encode())
		for bit := range 8 * len(sealed) {
			flipped := slices.Clone(sealed)
			flipped[bit/8] ^= 1 << (bit % 8)
			refused(t, seed, flipped)
		}
		for n := range len(sealed) {
			refused(t, seed, sealed[:n])
		}
		refused(t, seed, append(sealed, 0))
	}
}

func refused(t *testing.T, seed uint32, sealed []byte) {
	t.Helper()
	if got, err := Unseal(seed, sealed); got != nil || !errors.Is(err, ErrChecksum) {
		t.Errorf("%.64x with the seed %#x: got %.64x, %v", sealed, seed, got, err)
	}
}
