// Package ff1 is the format-preserving cipher FF1 of NIST SP 800-38G, for numerals
// short enough that each half fits a machine word.
package ff1

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

const (
	rounds = 10
	// MinValues is the smallest domain that the standard allows.
	MinValues = 1_000_000
)

// The errors of New, besides aes.KeySizeError.
var (
	ErrTooFew  = errors.New("ff1: fewer than a million values")
	ErrTooLong = errors.New("ff1: half of the numeral exceeds 63 bits")
)

// A Numeral is a string of symbols, as the values of its two halves. With an odd length, Right has the extra symbol.
type Numeral struct{ Left, Right uint64 }

// A Cipher permutes the numerals of one radix and length. It is safe for concurrent use.
type Cipher struct {
	block cipher.Block
	// header is the standard's P, without the length of the tweak.
	header [aes.BlockSize]byte
	// sizes has the number of values of the left and the right half.
	sizes [2]uint64
	// halfBytes is the standard's b.
	halfBytes int
}

// New returns a cipher for an AES key.
func New(key []byte, radix uint8, length int) (*Cipher, error) {
	c := &Cipher{sizes: [2]uint64{1, 1}}
	for i := range length {
		size := &c.sizes[1-i%2]
		if radix > 0 && *size > math.MaxInt64/uint64(radix) {
			return nil, ErrTooLong
		}
		*size *= uint64(radix)
	}
	if high, low := bits.Mul64(c.sizes[0], c.sizes[1]); high == 0 && low < MinValues {
		return nil, ErrTooFew
	}
	c.header = [aes.BlockSize]byte{1, 2, 1, 0, 0, radix, rounds, byte(length / 2), 0, 0, 0, byte(length)}
	c.halfBytes = (bits.Len64(c.sizes[1]-1) + 7) / 8
	var err error
	c.block, err = aes.NewCipher(key)
	return c, err
}

// Last is the highest number that is both a numeral and an int64.
func (c *Cipher) Last() int64 {
	if last, ok := c.Number(Numeral{c.sizes[0] - 1, c.sizes[1] - 1}); ok {
		return last
	}
	return math.MaxInt64
}

// Numeral writes a number from 0 to Last.
func (c *Cipher) Numeral(n int64) Numeral {
	return Numeral{uint64(n) / c.sizes[1], uint64(n) % c.sizes[1]}
}

// Number reads a numeral, and reports whether it fits an int64.
func (c *Cipher) Number(x Numeral) (int64, bool) {
	high, low := bits.Mul64(x.Left, c.sizes[1])
	low, carry := bits.Add64(low, x.Right, 0)
	return int64(low), high == 0 && carry == 0 && low <= math.MaxInt64
}

// Encrypt returns a numeral's image under a tweak.
func (c *Cipher) Encrypt(tweak []byte, x Numeral) Numeral {
	f := c.roundFunction(tweak)
	for round := range rounds {
		size := c.sizes[round%2]
		x = Numeral{x.Right, (x.Left + f.at(round, x.Right, size)) % size}
	}
	return x
}

// Decrypt is the inverse of Encrypt.
func (c *Cipher) Decrypt(tweak []byte, x Numeral) Numeral {
	f := c.roundFunction(tweak)
	for round := rounds - 1; round >= 0; round-- {
		size := c.sizes[round%2]
		x = Numeral{(x.Right + size - f.at(round, x.Left, size)) % size, x.Left}
	}
	return x
}

// A roundFunction is a CBC-MAC of the header, the tweak, zeros, the round and a half.
// Only the end of the last block differs between rounds, so the rest is done once.
type roundFunction struct {
	*Cipher
	// prefix is the input of the last encryption, less the round and the half.
	prefix, mac [aes.BlockSize]byte
}

func (c *Cipher) roundFunction(tweak []byte) *roundFunction {
	f := &roundFunction{Cipher: c, prefix: c.header}
	state := f.prefix[:]
	binary.BigEndian.PutUint32(state[12:], uint32(len(tweak)))
	for left := len(tweak) + 1 + c.halfBytes; left > 0; left -= aes.BlockSize {
		c.block.Encrypt(state, state)
		tweak = tweak[subtle.XORBytes(state, state, tweak):]
	}
	return f
}

func (f *roundFunction) at(round int, half, size uint64) uint64 {
	f.mac = f.prefix
	f.mac[aes.BlockSize-1-f.halfBytes] ^= byte(round)
	binary.BigEndian.PutUint64(f.mac[8:], binary.BigEndian.Uint64(f.mac[8:])^half)
	f.block.Encrypt(f.mac[:], f.mac[:])
	if f.halfBytes <= 4 { // the standard's d is 8 bytes, or else 12
		return binary.BigEndian.Uint64(f.mac[:]) % size
	}
	return bits.Rem64(uint64(binary.BigEndian.Uint32(f.mac[:])), binary.BigEndian.Uint64(f.mac[4:]), size)
}
