package lua

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

var borrowedMath = builtins{
	"sqrt exp log sin cos tan asin acos atan atan2 sinh cosh tanh deg rad modf frexp": func(c call) {
		c.spend(mathSteps)
		for n := 1; n <= c.argCount; n++ {
			c.state.Replace(n, lua.LNumber(c.floatArg(n)))
		}
	},
}

var mathFunctions = builtins{
	"floor": rounding(math.Floor),
	"ceil":  rounding(math.Ceil),
	"log10": func(c call) { c.push(lua.LNumber(log10(c.floatArg(1)))) },
	"pow":   func(c call) { c.push(c.calculate('^', c.numberArg(1), c.numberArg(2))) },
	"fmod":  mathFmod,
	"max":   extreme(1),
	"min":   extreme(-1),
	"abs": func(c call) {
		v := c.numberArg(1)
		if math.Signbit(float(v)) {
			v = c.calculate('*', v, intValue(-1))
		}
		c.push(v)
	},
	// The library's generator is shared by the whole process.
	"random":     mathRandom,
	"randomseed": func(c call) { c.random.Seed(uint64(c.truncate(c.numberArg(1), "use this seed")), 0) },
}

// floatArg is for functions that know only floats.
func (c call) floatArg(n int) float64 {
	v := c.numberArg(n)
	if isWide(v) || isRough(v) {
		c.refuseInexact("do this arithmetic")
	}
	return float(v)
}

// log10 is exact at powers of ten, as C's is: scripts count digits with it.
func log10(x float64) float64 {
	f := math.Log10(x)
	if whole := math.Round(f); math.Abs(whole) < 23 && math.Pow10(int(whole)) == x {
		return whole
	}
	return f
}

func rounding(round func(float64) float64) func(call) {
	return func(c call) {
		v := c.numberArg(1)
		if !isWide(v) {
			v = lua.LNumber(round(float(v)))
		}
		c.push(v)
	}
}

func mathFmod(c call) {
	a, b := c.numberArg(1), c.numberArg(2)
	x, isWhole := integer(a)
	if y, ok := integer(b); ok && isWhole && y != 0 {
		c.push(integerValue(x % y))
		return
	}
	// math.Mod takes a turn for each bit of the quotient.
	_, above := math.Frexp(float(a))
	_, below := math.Frexp(float(b))
	c.spend(mathSteps + 2*max(0, above-below))
	c.push(c.approximate(math.Mod(float(a), float(b)), a, b))
}

func extreme(order int) func(call) {
	return func(c call) {
		best := c.numberArg(1)
		for n := 2; n <= c.argCount; n++ {
			if v := c.numberArg(n); c.compareNumbers(v, best) == order {
				best = v
			}
		}
		c.push(best)
	}
}

func mathRandom(c call) {
	fraction := float64(c.random.Uint64()>>11) / firstWide
	if c.argCount == 0 {
		c.push(lua.LNumber(fraction))
		return
	}
	if c.argCount > 2 {
		c.refuse("wrong number of arguments")
	}
	bound := func(n int) value { return integerValue(c.truncate(c.numberArg(n), "draw from this interval")) }
	low := intValue(1)
	if c.argCount == 2 {
		low = bound(1)
	}
	span := float(c.calculate('-', bound(c.argCount), low))
	if span < 0 {
		c.refuseArg(c.argCount, "interval is empty")
	}
	c.push(c.calculate('+', low, integerValue(int64(fraction*(span+1)))))
}
