package serial

import "strings"

// An Alphabet is the symbols of {code}. The numbers are part of the store's format.
type Alphabet uint8

// The alphabets. Base32 is Crockford's.
const (
	Digits Alphabet = iota
	Base32
	Base62
)

// AlphabetNames has the word for each Alphabet.
var AlphabetNames = []string{"digits", "base32", "base62"}

var symbols = [...]string{
	Digits: "0123456789",
	Base32: "0123456789ABCDEFGHJKMNPQRSTVWXYZ",
	Base62: "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
}

func (a Alphabet) radix() uint64 { return uint64(len(symbols[a])) }

// value reads a symbol as people type it, or returns -1.
func (a Alphabet) value(symbol byte) int {
	if a == Base32 {
		if symbol >= 'a' && symbol <= 'z' {
			symbol -= 'a' - 'A'
		}
		switch symbol {
		case 'O':
			return 0
		case 'I', 'L':
			return 1
		}
	}
	return strings.IndexByte(symbols[a], symbol)
}

// separates reports whether a byte is one that no numeric field can write, in a template with this alphabet.
func (a Alphabet) separates(b byte) bool {
	if a == Digits {
		return Digits.value(b) < 0
	}
	return Base62.value(b) < 0
}

// write fills out with the symbols of a value.
func (a Alphabet) write(out []byte, value uint64) {
	for i := len(out) - 1; i >= 0; i-- {
		out[i], value = symbols[a][value%a.radix()], value/a.radix()
	}
}

// read is the inverse of write, for up to ten symbols.
func (a Alphabet) read(text string) (value uint64, ok bool) {
	for i := range len(text) {
		symbol := a.value(text[i])
		if symbol < 0 {
			return 0, false
		}
		value = value*a.radix() + uint64(symbol)
	}
	return value, true
}

// check is the Luhn mod N check symbol of a numeral. A minus sign counts as 0.
func (a Alphabet) check(numeral []byte) byte {
	var sum uint64
	for i := range numeral {
		addend := uint64(max(a.value(numeral[len(numeral)-1-i]), 0)) << (1 - i%2)
		sum += addend/a.radix() + addend%a.radix()
	}
	return symbols[a][(a.radix()-sum%a.radix())%a.radix()]
}
