package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const spaces = " \t\n\v\f\r"

// parseNumber reads what C's strtod does, but keeps any int64 exact.
func parseNumber(text string) (value, bool) {
	text = strings.Trim(text, spaces)
	sign, digits := "", text
	if text != "" && (text[0] == '-' || text[0] == '+') {
		sign, digits = text[:1], text[1:]
	}
	if digits == "" || strings.Contains(digits, "_") {
		return lua.LNil, false
	}
	whole, base := text, 10
	if len(digits) > 2 && digits[0] == '0' && digits[1]|0x20 == 'x' && isHex(digits[2]) {
		whole, base = sign+digits[2:], 16
		if !strings.ContainsAny(digits, "pP") {
			text += "p0"
		}
	}
	if n, err := strconv.ParseInt(whole, base, 64); err == nil && (n != 0 || sign != "-") {
		return integerValue(n), true
	}
	f, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrRange) && !strings.ContainsAny(digits, "eEpP") {
		// As infinities, two such integers would be equal. As rough floats, they are refused.
		f = math.Copysign(math.MaxFloat64, f)
	}
	return lua.LNumber(f), err == nil || errors.Is(err, strconv.ErrRange)
}

// toNumber accepts a number, or a string that spells one.
func (m *machine) toNumber(v value) (value, bool) {
	if !isString(v) {
		return v, isNumber(v)
	}
	m.spend(4 + len(stringOf(v)))
	n, ok := parseNumber(stringOf(v))
	if ok && len(stringOf(v)) < 20 && strings.Trim(stringOf(v), "-0123456789") == "" {
		return n, true
	}
	m.spend(2 * floatSteps)
	// Only a long numeral or an extreme exponent takes strconv's slow path.
	if size := math.Abs(float(n)); ok && (len(stringOf(v)) > 20 || (size > 1e30 || size < 1e-30) && strings.ContainsAny(stringOf(v), "eE")) {
		m.spend(slowFloatSteps)
	}
	return n, ok
}

// numberText is Lua's "%.14g", except that an integer keeps all its digits.
func (m *machine) numberText(v value) string {
	m.allocate(24)
	if n, ok := integer(v); ok && (n != 0 || !math.Signbit(float(v))) {
		m.spend(4)
		return strconv.FormatInt(n, 10)
	}
	if text, ok := m.specialText(v); ok {
		return text
	}
	return strconv.FormatFloat(float(v), 'g', 14, 64)
}

// specialText names an infinity or NaN. For any other float it charges for the conversion that must follow.
func (m *machine) specialText(v value) (string, bool) {
	switch f := float(v); {
	case isRough(v):
		m.refuseInexact("turn this number into text")
	case math.IsNaN(f):
		return "nan", true
	case math.IsInf(f, 1):
		return "inf", true
	case math.IsInf(f, -1):
		return "-inf", true
	}
	m.spend(floatSteps)
	return "", false
}

// preciseText is how Redis writes a number in a command or as a double: with
// the fewest digits that tell it from all others.
func (m *machine) preciseText(v value) string {
	if n, ok := integer(v); ok {
		return m.numberText(integerValue(n))
	}
	if text, ok := m.specialText(v); ok {
		return text
	}
	m.spend(floatSteps)
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(float(v), 'e', -1, 64), "e")
	scale, _ := strconv.Atoi(exponent)
	_, fraction, _ := strings.Cut(mantissa, ".")
	if len(fraction)-scale < 7 || -4 < scale && scale < 4 {
		return strconv.FormatFloat(float(v), 'f', -1, 64)
	}
	return mantissa + "e" + exponent[:1] + strings.TrimLeft(exponent[1:], "0")
}
