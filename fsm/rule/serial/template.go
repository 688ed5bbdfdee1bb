package serial

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/incrd/incrd/fsm/rule/serial/internal/ff1"
)

// A Template is a compiled Spec. The zero value renders the bare number.
//
// For one key, two different pairs of period and number never render alike: every field but the number has a fixed
// width, and the date fields determine the period. The uniqueness of formatted IDs rests on this.
type Template struct {
	parts  []part
	fields Fields
	calendar
	keyPart KeyPart
	// width is the width of {n} or {code}, and cap is the result of Cap.
	width int
	cap   int64
	// Without a {code}, alphabet is that of Digits and the others are empty.
	alphabet numeralSystem
	secret   string
	cipher   *ff1.Cipher
}

// Compile prepares a Spec for use, and refuses a Spec whose IDs could repeat.
func Compile(spec Spec) (t Template, err error) {
	if t.parts, t.fields, err = parse(spec.Format); err != nil {
		return Template{}, err
	}
	if t.fields.Sited() {
		return Template{}, errNoSite
	}
	if int(spec.Reset) >= len(ResetNames) {
		return Template{}, errors.New("RESET is out of range")
	}
	alphabet, err := numeralsOf(spec.Alphabet, spec.Symbols)
	if err != nil {
		return Template{}, err
	}
	if t.calendar, err = newCalendar(t.fields, spec.Reset, spec.YearStart); err != nil {
		return Template{}, err
	}
	t.keyPart, t.alphabet = spec.KeyPart, numerals[Digits]
	for _, p := range t.parts {
		if p.field == number || p.field == code {
			t.width = p.width
		}
	}
	if needsWidth(t.parts) {
		t.cap = t.Widest()
	}
	if !t.Coded() {
		return t, nil
	}
	t.alphabet, t.secret = alphabet, spec.Secret
	t.cipher, err = ff1.New([]byte(spec.Secret), uint8(t.alphabet.radix()), t.width)
	switch {
	case errors.Is(err, ff1.ErrTooFew):
		return Template{}, fmt.Errorf("FORMAT's {code:%d} has fewer than a million values in the ALPHABET %s, so it could be guessed; "+
			"use at least {code:%d}, or an ALPHABET with more symbols", t.width, spec.Alphabet.Text(spec.Symbols), alphabet.leastWidth(ff1.MinValues))
	case err != nil:
		return Template{}, errors.New("FORMAT's {code} needs a SECRET of 16, 24 or 32 bytes")
	}
	return t, nil
}

// Dated reports whether IDs show a date.
func (t *Template) Dated() bool { return t.fields.dated() }

// Coded reports whether IDs hide their number.
func (t *Template) Coded() bool { return t.fields.Coded() }

// Last is the highest number that can be rendered. A {code} also cannot render numbers below 0.
func (t *Template) Last() int64 {
	if t.cipher == nil {
		return math.MaxInt64
	}
	return t.cipher.Last()
}

// Widest is the highest number that fits the width of {n:width}, or 0 if there is no such limit.
func (t *Template) Widest() int64 {
	const int64Digits = 19
	if t.Coded() || t.width >= int64Digits {
		return 0
	}
	return int64(math.Pow10(t.width)) - 1 // a float64 is exact up to 10^22
}

// Render writes out a key's number, with the date of a stamp.
func (t *Template) Render(key []byte, stamp Stamp, n int64) string {
	var room [64]byte
	return string(t.Append(room[:0], key, stamp, n))
}

// Append is Render onto a buffer.
func (t *Template) Append(out, key []byte, stamp Stamp, n int64) []byte {
	if len(t.parts) == 0 {
		return strconv.AppendInt(out, n, 10)
	}
	var room [maxWidth + 1]byte
	numeral := room[:t.width]
	if t.cipher == nil {
		numeral = appendPadded(numeral[:0], n, t.width)
	} else {
		x := t.cipher.Encrypt(t.tweak(key, t.PeriodOf(stamp)), t.cipher.Numeral(n))
		t.alphabet.write(numeral[:t.width/2], x.Left)
		t.alphabet.write(numeral[t.width/2:], x.Right)
	}
	for _, p := range t.parts {
		out = append(out, p.text...)
		switch p.field {
		case noField:
		case number, code:
			out = append(out, numeral...)
		case check:
			out = append(out, t.alphabet.check(numeral))
		case keyName:
			out = append(out, t.keyPart.of(key)...)
		default:
			out = appendPadded(out, t.value(p, stamp), p.width)
		}
	}
	return out
}

func (t *Template) tweak(key []byte, period Period) []byte {
	return append(slices.Clip(key), t.Name(period)...)
}

// appendPadded counts a minus sign towards the width.
func appendPadded(out []byte, n int64, width int) []byte {
	var room [maxWidth]byte
	digits := strconv.AppendInt(room[:0], n, 10)
	zeros := width - len(digits)
	if n < 0 {
		out, digits = append(out, '-'), digits[1:]
	}
	for range zeros {
		out = append(out, '0')
	}
	return append(out, digits...)
}
