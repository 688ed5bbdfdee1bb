package script

import (
	"cmp"
	"math"
	"math/bits"
)

// A number is one of three sorts:
//
//   - A float below 2^53 in size, or an infinity or NaN, behaves as in Lua.
//   - A wide integer is an int64 of 2^53 or more in size. Arithmetic on it is
//     exact, or ends the run.
//   - Any other float is rough: it may have lost digits. It can be ordered, and
//     can make more rough floats, but whatever would let its digits out ends
//     the run.
const firstWide = 1 << 53

// An InexactError ends a run that would have used a rounded integer. Its text
// is fit to follow "ERR ".
type InexactError struct {
	// action completes "script cannot".
	action string
}

func (e *InexactError) Error() string {
	return "script cannot " + e.action + " without losing digits; from 2^53 up, use only whole numbers " +
		"that fit in 64 signed bits with + - * %, divide as (a - a % b) / b, or keep the number as a string"
}

func (m *machine) refuseInexact(action string) { m.abort(&InexactError{action}) }

func integerValue(n int64) value {
	if -firstWide < n && n < firstWide {
		return floatValue(float64(n))
	}
	return value{kind: wideKind, bits: uint64(n)}
}

// float rounds a wide integer.
func (v value) float() float64 {
	if v.kind == wideKind {
		return float64(int64(v.bits))
	}
	return math.Float64frombits(v.bits)
}

func isSmall(f float64) bool { return math.Abs(f) < firstWide }

func (v value) isRough() bool {
	size := math.Abs(math.Float64frombits(v.bits))
	return v.kind == floatKind && size >= firstWide && size <= math.MaxFloat64
}

// integer returns a number that is exactly an integer.
func (v value) integer() (int64, bool) {
	if v.kind == wideKind {
		return int64(v.bits), true
	}
	f := math.Float64frombits(v.bits)
	if v.kind != floatKind || !isSmall(f) {
		return 0, false
	}
	return int64(f), float64(int64(f)) == f
}

// truncate drops a number's fraction, for an action that lets its digits out.
func (m *machine) truncate(v value, action string) int64 {
	if v.kind == wideKind {
		return int64(v.bits)
	}
	if !isSmall(v.float()) {
		m.refuseInexact(action)
	}
	return int64(v.float())
}

// calculate applies one of + - * / % ^ to two numbers.
func (m *machine) calculate(operator byte, a, b value) value {
	x, y := a.float(), b.float()
	var f float64
	switch operator {
	case '+':
		f = x + y
	case '-':
		f = x - y
	case '*':
		f = x * y
	case '/':
		f = x / y
	case '%':
		// The conversion keeps the product from fusing with the subtraction.
		f = x - float64(math.Floor(x/y)*y)
	case '^':
		m.spend(mathSteps)
		f = math.Pow(x, y)
	}
	// A remainder's product may round though the operands and the result are small.
	if isSmall(x) && isSmall(y) && isSmall(f) && operator != '%' {
		return floatValue(f)
	}
	i, isWhole := a.integer()
	if j, ok := b.integer(); ok && isWhole {
		if n, ok := calculateExactly(operator, i, j); ok {
			return integerValue(n)
		}
	}
	return m.approximate(f, a, b)
}

// approximate accepts the result of floating-point work on a and b, unless it
// would pass for exact or one of them is a wide integer.
func (m *machine) approximate(f float64, a, b value) value {
	if a.kind == wideKind || b.kind == wideKind || isSmall(f) && (a.isRough() || b.isRough()) {
		m.refuseInexact("do this arithmetic")
	}
	return floatValue(f)
}

// calculateExactly reports whether the result is an int64.
func calculateExactly(operator byte, x, y int64) (int64, bool) {
	switch operator {
	case '+':
		return x + y, x+y > x == (y > 0)
	case '-':
		return x - y, x-y < x == (y > 0)
	case '*':
		high, low := bits.Mul64(uint64(x), uint64(y))
		signedHigh := int64(high) - x>>63&y - y>>63&x
		return int64(low), signedHigh == int64(low)>>63
	case '/':
		if y == 0 || x%y != 0 || x == math.MinInt64 && y == -1 {
			return 0, false
		}
		return x / y, true
	case '%':
		if y == 0 {
			return 0, false
		}
		rest := x % y
		if rest != 0 && rest < 0 != (y < 0) {
			rest += y
		}
		return rest, true
	default:
		return power(x, y)
	}
}

func power(base, exponent int64) (int64, bool) {
	if exponent < 0 || exponent > 63 {
		return 0, false
	}
	n, ok := int64(1), true
	for ; exponent > 0 && ok; exponent-- {
		n, ok = calculateExactly('*', n, base)
	}
	return n, ok
}

func (m *machine) negate(v value) value {
	if v.kind == wideKind {
		return m.calculate('-', intValue(0), v)
	}
	return floatValue(-v.float())
}

// unordered is how NaN compares. It is above 0, so NaN is not <, <= or ==.
const unordered = 2

// compareNumbers returns -1, 0, 1 or unordered.
func (m *machine) compareNumbers(a, b value) int {
	if a.kind == wideKind && b.kind == wideKind {
		return cmp.Compare(int64(a.bits), int64(b.bits))
	}
	switch x, y := a.float(), b.float(); {
	case x < y:
		return -1
	case x > y:
		return 1
	case x != y:
		return unordered
	}
	if a.isRough() || b.isRough() {
		m.refuseInexact("compare these numbers")
	}
	return 0
}
