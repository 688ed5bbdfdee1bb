package lua

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

// A rough is the result of arithmetic that may have lost digits of a large number. The true result lies between low and
// high. Whatever is calculated from a rough is rough too, however small, so a rounded ID never passes for an exact one.
//
// A rough is a number to scripts, but not to the VM, which never calculates with it.
type rough struct{ low, high float64 }

func (rough) String() string       { return "inexact number" }
func (rough) Type() lua.LValueType { return lua.LTNumber }

// anyNumber is a result about which nothing is known.
var anyNumber = rough{math.Inf(-1), math.Inf(1)}

// isRough also reports a finite float of 2^53 or more in size, as from a numeral, since that may have been rounded.
func isRough(v value) bool {
	switch v := v.(type) {
	case rough:
		return true
	case lua.LNumber:
		size := math.Abs(float64(v))
		return size >= firstWide && size <= math.MaxFloat64
	default:
		return false
	}
}

// isLarge reports whether a number is wide or rough, so that Lua's own arithmetic on it could lose digits unnoticed.
func isLarge(v value) bool { return isWide(v) || isRough(v) }

// boundsOf returns two floats between which a number lies.
func boundsOf(v value) rough {
	if r, ok := v.(rough); ok {
		return r
	}
	r := rough{float(v), float(v)}
	if isLarge(v) {
		return r.widened()
	}
	return r
}

// widened allows for one rounding of each bound.
func (r rough) widened() rough {
	return rough{math.Nextafter(r.low, math.Inf(-1)), math.Nextafter(r.high, math.Inf(1))}
}

func (r rough) includesZero() bool { return r.low <= 0 && 0 <= r.high }

// size is the greatest absolute value that the number may have.
func (r rough) size() float64 { return max(-r.low, r.high) }

// The errors of floating-point functions, relative to their results.
const (
	// operatorError is 0 because + - * / round only once, for which between always allows.
	operatorError = 0
	// libraryError is far more than package math loses in a power, a root or a logarithm of a large number.
	libraryError = 0x1p-40
)

// between returns the rough whose bounds were calculated as low and high.
func between(low, high, relativeError float64) value {
	shrink, grow := 1-relativeError, 1+relativeError
	r := rough{min(low*shrink, low*grow), max(high*shrink, high*grow)}
	if math.IsNaN(r.low) || math.IsNaN(r.high) {
		return anyNumber
	}
	return r.widened()
}

// estimate applies one of + - * / % ^ to two numbers that lie within bounds.
func (m *machine) estimate(operator byte, x, y rough) value {
	m.spend(2 * mathSteps)
	relativeError := float64(operatorError)
	switch {
	case (operator == '/' || operator == '%') && y.includesZero():
		return anyNumber
	case operator == '%':
		return between(min(0, y.low), max(0, y.high), operatorError)
	case operator == '^' && (x.includesZero() || x.low < 0 && y.low != y.high):
		return anyNumber
	case operator == '^':
		relativeError = libraryError
	}
	// In the remaining cases, the result is least and greatest where each operand is at one of its bounds.
	a, b := m.calculateFloat(operator, x.low, y.low), m.calculateFloat(operator, x.low, y.high)
	c, d := m.calculateFloat(operator, x.high, y.low), m.calculateFloat(operator, x.high, y.high)
	return between(min(a, b, c, d), max(a, b, c, d), relativeError)
}

// saturate returns a number as a float, for a count, a position or a limit: any number beyond the exact range serves as
// well as another. A rough that may be within the range aborts the run.
func (m *machine) saturate(v value, action string) float64 {
	r, ok := v.(rough)
	switch {
	case !ok:
		return float(v)
	case r.low >= firstWide:
		return r.low
	case r.high > -firstWide:
		m.refuseInexact(action)
	}
	return r.high
}
