package serial

import "strings"

// A numeralSystem writes and reads numbers in the symbols of an Alphabet.
type numeralSystem struct {
	symbols string
	// hasLetters means that letters belong to the groups of a skeleton. It holds for every Own alphabet.
	hasLetters bool
	// lookalikes is set if a reader ignores case. Each of its letters is then read as the symbol at the same place in
	// meant.
	lookalikes, meant string
}

// Consonants lacks the vowels and Y, and what passes for a vowel: 0, 1, 3, 4, Q and V. Of B and 8, G and 6, S and 5,
// and Z and 2, it has only the digit.
var numerals = [...]numeralSystem{
	Digits:     {symbols: "0123456789"},
	Base32:     {symbols: "0123456789ABCDEFGHJKMNPQRSTVWXYZ", hasLetters: true, lookalikes: "OIL", meant: "011"},
	Base62:     {symbols: "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", hasLetters: true},
	Consonants: {symbols: "256789CDFHJKLMNPRTWX", hasLetters: true, lookalikes: "BGSZ", meant: "8652"},
}

func (a *numeralSystem) radix() uint64 { return uint64(len(a.symbols)) }

// lenient reports whether a reader ignores case and corrects look-alikes.
func (a *numeralSystem) lenient() bool { return a.lookalikes != "" }

// correct returns the symbol that is meant by a capital.
func (a *numeralSystem) correct(capital rune) rune {
	if i := strings.IndexRune(a.lookalikes, capital); i >= 0 {
		return rune(a.meant[i])
	}
	return capital
}

// value reads a symbol as people type it, or returns -1.
func (a *numeralSystem) value(symbol byte) int {
	if a.lenient() {
		if symbol >= 'a' && symbol <= 'z' {
			symbol -= 'a' - 'A'
		}
		symbol = byte(a.correct(rune(symbol)))
	}
	return strings.IndexByte(a.symbols, symbol)
}

// separates reports whether a byte is one that no numeric field can write, in a template with these numerals.
func (a *numeralSystem) separates(b byte) bool {
	if a.hasLetters {
		return numerals[Base62].value(b) < 0
	}
	return numerals[Digits].value(b) < 0
}

// write fills out with the symbols of a value.
func (a *numeralSystem) write(out []byte, value uint64) {
	for i := len(out) - 1; i >= 0; i-- {
		out[i], value = a.symbols[value%a.radix()], value/a.radix()
	}
}

// read is the inverse of write, for up to ten symbols.
func (a *numeralSystem) read(text string) (value uint64, ok bool) {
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
//
// Luhn adds the two digits of a doubled symbol. For an odd N, that gives two symbols the same sum, and a typing error
// would pass. So the carry is left out there: doubling modulo an odd N already keeps all symbols apart.
func (a *numeralSystem) check(numeral []byte) byte {
	var sum uint64
	for i := range numeral {
		addend := uint64(max(a.value(numeral[len(numeral)-1-i]), 0)) << (1 - i%2)
		sum += addend % a.radix()
		if a.radix()%2 == 0 {
			sum += addend / a.radix()
		}
	}
	return a.symbols[(a.radix()-sum%a.radix())%a.radix()]
}

// leastWidth is the fewest symbols that have a number of values.
func (a *numeralSystem) leastWidth(values uint64) (width int) {
	for have := uint64(1); have < values; have *= a.radix() {
		width++
	}
	return width
}
