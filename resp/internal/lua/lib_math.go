package lua

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

var borrowedMath = builtins{
	"sin cos tan asin acos atan atan2 sinh cosh tanh deg rad modf frexp": func(c call) {
		c.spend(mathSteps)
		for n := 1; n <= c.argCount; n++ {
			c.state.Replace(n, lua.LNumber(c.floatArg(n)))
		}
	},
}

var mathFunctions = builtins{
	"floor": rounding(math.Floor),
	"ceil":  rounding(math.Ceil),
	"sqrt":  rising(math.Sqrt),
	"exp":   rising(math.Exp),
	"log":   rising(math.Log),
	"log10": rising(log10),
	"pow":   func(c call) { c.push(c.calculate('^', c.numberArg(1), c.numberArg(2))) },
	"fmod":  mathFmod,
	"max":   extreme(1, math.Max),
	"min":   extreme(-1, math.Min),
	"abs":   mathAbs,
	// The library's generator is shared by the whole process.
	"random":     mathRandom,
	"randomseed": func(c call) { c.random.Seed(uint64(c.truncate(c.numberArg(1), "use this seed")), 0) },
}

// floatArg is for functions that know only floats.
func (c call) floatArg(n int) float64 {
	v := c.numberArg(n)
	if isLarge(v) {
		c.refuseInexact("give this number to this function of math")
	}
	return float(v)
}

// rising is for a function whose result grows with its argument.
func rising(f func(float64) float64) func(call) {
	return func(c call) {
		c.spend(2 * mathSteps)
		v := c.numberArg(1)
		if r := boundsOf(v); isLarge(v) {
			c.push(between(f(r.low), f(r.high), libraryError))
		} else {
			c.push(lua.LNumber(f(float(v))))
		}
	}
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
		if r, ok := v.(rough); ok {
			v = rough{round(r.low), round(r.high)}
		} else if !isWide(v) {
			v = lua.LNumber(round(float(v)))
		}
		c.push(v)
	}
}

func mathAbs(c call) {
	v := c.numberArg(1)
	if r, ok := v.(rough); ok {
		v = rough{max(0, r.low, -r.high), r.size()}
	} else if math.Signbit(float(v)) {
		v = c.calculate('*', v, intValue(-1))
	}
	c.push(v)
}

func mathFmod(c call) {
	a, b := c.numberArg(1), c.numberArg(2)
	x, isWhole := integer(a)
	if y, ok := integer(b); ok && isWhole && y != 0 {
		c.push(integerValue(x % y))
		return
	}
	if isLarge(a) || isLarge(b) {
		size := boundsOf(b).size()
		c.push(between(-size, size, operatorError))
		return
	}
	// math.Mod takes a turn for each bit of the quotient.
	_, above := math.Frexp(float(a))
	_, below := math.Frexp(float(b))
	c.spend(mathSteps + 2*max(0, above-below))
	c.push(lua.LNumber(math.Mod(float(a), float(b))))
}

// extreme is math.max or math.min. Where rounding hides which of two numbers wins, the result is rough.
func extreme(order int, pick func(x, y float64) float64) func(call) {
	return func(c call) {
		best := c.numberArg(1)
		for n := 2; n <= c.argCount; n++ {
			switch v := c.numberArg(n); orderOf(v, best) {
			case order:
				best = v
			case undecided:
				x, y := boundsOf(v), boundsOf(best)
				best = rough{pick(x.low, y.low), pick(x.high, y.high)}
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
	const action = "draw from this interval"
	bound := func(n int) value { return integerValue(c.truncate(c.numberArg(n), action)) }
	low := intValue(1)
	if c.argCount == 2 {
		low = bound(1)
	}
	span := float64(c.truncate(c.calculate('-', bound(c.argCount), low), action))
	if span < 0 {
		c.refuseArg(c.argCount, "interval is empty")
	}
	c.push(c.calculate('+', low, integerValue(int64(fraction*(span+1)))))
}
