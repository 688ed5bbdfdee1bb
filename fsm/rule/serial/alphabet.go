package serial

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An Alphabet chooses the symbols of {code}. The numbers are part of the store's format.
type Alphabet uint8

// The alphabets. Base32 is Crockford's. Own stands for symbols that the user gives, which are kept beside it.
const (
	Digits Alphabet = iota
	Base32
	Base62
	Consonants
	Own
)

// AlphabetNames has the word for each Alphabet but Own.
var AlphabetNames = []string{"digits", "base32", "base62", "consonants"}

const ownPrefix = "chars:"

// ParseAlphabet reads the value of ALPHABET. The symbols are empty unless the Alphabet is Own.
func ParseAlphabet(text string) (a Alphabet, symbols string, err error) {
	if i := slices.Index(AlphabetNames, strings.ToLower(text)); i >= 0 {
		return Alphabet(i), "", nil
	}
	if len(text) < len(ownPrefix) || !strings.EqualFold(text[:len(ownPrefix)], ownPrefix) {
		return 0, "", fmt.Errorf("ALPHABET must be one of %s, or %s followed by your own symbols", strings.Join(AlphabetNames, ", "), ownPrefix)
	}
	symbols = text[len(ownPrefix):]
	return Own, symbols, checkSymbols(symbols)
}

// Text is the inverse of ParseAlphabet.
func (a Alphabet) Text(symbols string) string {
	if a == Own {
		return ownPrefix + symbols
	}
	return AlphabetNames[a]
}

// checkSymbols accepts only symbols of Base62. Every other byte separates the groups of a skeleton, and with at most 62
// symbols, half of the widest code fits 63 bits. A repeated symbol would give two numbers the same code.
func checkSymbols(symbols string) error {
	for i, symbol := range symbols {
		switch {
		case !strings.ContainsRune(numerals[Base62].symbols, symbol):
			return fmt.Errorf("ALPHABET has %q, which could not be told from the text around a code; use only 0-9, A-Z and a-z", symbol)
		case strings.ContainsRune(symbols[:i], symbol):
			return fmt.Errorf("ALPHABET has %q twice, so codes would repeat; give each symbol once, which makes at most 62", symbol)
		}
	}
	if len(symbols) < 2 {
		return errors.New("ALPHABET needs at least 2 symbols after chars:, as in chars:0123456789ABCDEF")
	}
	return nil
}

// numeralsOf returns the numerals of an Alphabet, given the symbols that are kept beside it.
func numeralsOf(a Alphabet, symbols string) (numeralSystem, error) {
	switch {
	case a == Own:
		return numeralSystem{symbols: symbols, hasLetters: true}, checkSymbols(symbols)
	case a > Own:
		return numeralSystem{}, errors.New("ALPHABET is out of range")
	default:
		return numerals[a], nil
	}
}
