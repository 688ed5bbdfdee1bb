package sqldump

import (
	"bytes"
	"cmp"
	"math"
)

// ids is what a column's cells say of its IDs. It is kept for every column, since
// a dump may tell only after the rows which of them an auto-increment or a sequence fills.
type ids struct {
	// highestInShare leaves out the IDs above the sink's ShareEnd.
	highest, highestInShare int64
	// given counts the rows that state a value. Each other row takes the next ID.
	given int64
	// computedAt is the line of a value that only a database can work out, or 0.
	computedAt int
}

func (a *ids) add(b ids) {
	a.highest, a.given, a.computedAt = max(a.highest, b.highest), a.given+b.given, cmp.Or(a.computedAt, b.computedAt)
	a.highestInShare = max(a.highestInShare, b.highestInShare)
}

func (a *ids) note(c cell, line int, zeroIsAnID bool, shareEnd int64) {
	switch {
	case c.shape == computed:
		a.computedAt = cmp.Or(a.computedAt, line)
	case c.shape == generated, c.value == 0 && !zeroIsAnID:
	default:
		a.highest, a.given = max(a.highest, c.value), a.given+1
		if c.value <= shareEnd {
			a.highestInShare = max(a.highestInShare, c.value)
		}
	}
}

// A cell is one value of a row, seen as an ID. It takes its tokens one at a time, and allocates nothing.
type cell struct {
	shape shape
	value int64
}

type shape uint8

const (
	empty     shape = iota
	numeral         // more digits or a cast may follow
	cast            // whatever follows is a type
	generated       // the column's next ID
	computed
)

func (c *cell) add(kind tokenKind, text []byte) {
	value, isNumber := wholePart(text)
	is := func(s string) bool { return (kind == word || kind == symbol) && bytes.EqualFold(text, []byte(s)) }
	switch {
	case c.shape > numeral:
	case c.shape == numeral && is(":"):
		c.shape = cast
	case c.shape == numeral && (is(".") || isNumber):
	case c.shape == numeral:
		c.shape = computed
	case is("-"):
		c.shape, c.value = numeral, -1
	case isNumber && kind != hexString:
		c.shape, c.value = numeral, value
	case is("NULL") || is("DEFAULT") || is("nextval"):
		c.shape = generated
	default:
		c.shape = computed
	}
}

// wholePart reads a decimal number. It stops at the largest integer, and gives -1 for any that is negative.
func wholePart(text []byte) (n int64, ok bool) {
	digits, negative := bytes.CutPrefix(bytes.TrimSpace(text), []byte("-"))
	digits, fraction, _ := bytes.Cut(digits, []byte("."))
	for _, c := range digits {
		switch digit := int64(c - '0'); {
		case digit > 9:
			return 0, false
		case n > (math.MaxInt64-digit)/10:
			n = math.MaxInt64
		default:
			n = n*10 + digit
		}
	}
	if negative {
		n = -1
	}
	return n, len(digits) > 0 && len(bytes.TrimLeft(fraction, "0123456789")) == 0
}
