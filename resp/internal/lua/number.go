package lua

import (
	"cmp"
	"math"
	"math/bits"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

// A number is one of three sorts:
//
//   - A float below 2^53 in size, or an infinity or NaN, behaves as in Lua.
//   - A wide integer is an int64 of 2^53 or more in size. Arithmetic on it is
//     exact if the result is an int64, and otherwise gives a rough number.
//   - A rough number may have lost digits. It can make more rough numbers, and
//     can be compared where the loss cannot change the answer. Whatever would
//     let its digits out ends the run. See rough.go.
const firstWide = 1 << 53

// An InexactError ends a run that would have used a rounded integer. Its text is fit to follow an error code.
type InexactError struct {
	// action completes "script cannot".
	action string
}

func (e *InexactError) Error() string {
	return "script cannot " + e.action + " without losing digits; from 2^53 up, use only whole numbers " +
		"that fit in 64 signed bits with + - * %, divide as (a - a % b) / b, or keep the number as a string"
}

func (m *machine) refuseInexact(action string) { m.abort(&InexactError{action}) }

// A wide is a number to scripts, but not to the VM, which never calculates with it.
type wide int64

func (w wide) String() string     { return strconv.FormatInt(int64(w), 10) }
func (wide) Type() lua.LValueType { return lua.LTNumber }

func isWide(v value) bool {
	_, ok := v.(wide)
	return ok
}

func integerValue(n int64) value {
	if -firstWide < n && n < firstWide {
		return lua.LNumber(n)
	}
	return wide(n)
}

// float rounds a wide integer, and returns 0 for what is not a number. A rough gives NaN, so that no digit of it escapes.
func float(v value) float64 {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v)
	case wide:
		return float64(v)
	case rough:
		return math.NaN()
	default:
		return 0
	}
}

func isSmall(f float64) bool { return math.Abs(f) < firstWide }

// integer returns a number that is exactly an integer.
func integer(v value) (int64, bool) {
	if w, ok := v.(wide); ok {
		return int64(w), true
	}
	f, ok := v.(lua.LNumber)
	return int64(f), ok && isSmall(float64(f)) && lua.LNumber(int64(f)) == f
}

// truncate drops a number's fraction, for an action that reveals the digits. A rough number aborts the run.
func (m *machine) truncate(v value, action string) int64 {
	if w, ok := v.(wide); ok {
		return int64(w)
	}
	if !isSmall(float(v)) {
		m.refuseInexact(action)
	}
	return int64(float(v))
}

// calculate applies one of + - * / % ^ to two numbers.
func (m *machine) calculate(operator byte, a, b value) value {
	x, y := float(a), float(b)
	f := m.calculateFloat(operator, x, y)
	// A remainder's product may round though the operands and the result are small.
	if isSmall(x) && isSmall(y) && isSmall(f) && operator != '%' {
		return lua.LNumber(f)
	}
	i, isWhole := integer(a)
	if j, ok := integer(b); ok && isWhole {
		if n, ok := calculateExactly(operator, i, j); ok {
			return integerValue(n)
		}
	}
	if !isLarge(a) && !isLarge(b) && !isRough(lua.LNumber(f)) {
		return lua.LNumber(f)
	}
	return m.estimate(operator, boundsOf(a), boundsOf(b))
}

// calculateFloat is Lua's own arithmetic.
func (m *machine) calculateFloat(operator byte, x, y float64) float64 {
	switch operator {
	case '+':
		return x + y
	case '-':
		return x - y
	case '*':
		return x * y
	case '/':
		return x / y
	case '%':
		// The conversion keeps the product from fusing with the subtraction.
		return x - float64(math.Floor(x/y)*y)
	default:
		m.spend(mathSteps)
		return math.Pow(x, y)
	}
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

const (
	// unordered is how NaN compares. It is above 0, so NaN is not <, <= or ==.
	unordered = 2
	// undecided means that lost digits could change the order.
	undecided = 3
)

// orderOf returns -1, 0, 1, unordered or undecided.
func orderOf(a, b value) int {
	if isWide(a) && isWide(b) {
		return cmp.Compare(a.(wide), b.(wide))
	}
	x, y, tie := rough{float(a), float(a)}, rough{float(b), float(b)}, 0
	if isRough(a) || isRough(b) {
		x, y, tie = boundsOf(a), boundsOf(b), undecided
	}
	switch {
	case x.high < y.low:
		return -1
	case x.low > y.high:
		return 1
	case math.IsNaN(x.low) || math.IsNaN(y.low):
		return unordered
	default:
		return tie
	}
}

// compareNumbers returns -1, 0, 1 or unordered, or aborts the run.
func (m *machine) compareNumbers(a, b value) int {
	order := orderOf(a, b)
	if order == undecided {
		m.refuseInexact("compare these numbers")
	}
	return order
}
