package script

import "math"

var mathConstants = map[string]value{"pi": floatValue(math.Pi), "huge": floatValue(math.Inf(1))}

var mathFunctions = builtins{
	"floor": rounding(math.Floor),
	"ceil":  rounding(math.Ceil),
	"sqrt":  ofOne(math.Sqrt),
	"exp":   ofOne(math.Exp),
	"log":   ofOne(math.Log),
	"log10": ofOne(log10),
	"sin":   ofOne(math.Sin),
	"cos":   ofOne(math.Cos),
	"tan":   ofOne(math.Tan),
	"asin":  ofOne(math.Asin),
	"acos":  ofOne(math.Acos),
	"atan":  ofOne(math.Atan),
	"sinh":  ofOne(math.Sinh),
	"cosh":  ofOne(math.Cosh),
	"tanh":  ofOne(math.Tanh),
	"deg":   ofOne(func(x float64) float64 { return x / (math.Pi / 180) }),
	"rad":   ofOne(func(x float64) float64 { return x * (math.Pi / 180) }),
	"atan2": ofTwo(math.Atan2),
	"ldexp": ofTwo(func(x, exponent float64) float64 { return math.Ldexp(x, int(max(-1e4, min(exponent, 1e4)))) }),
	"pow":   func(c call) { c.push(c.calculate('^', c.numberArg(1), c.numberArg(2))) },
	"fmod":  mathFmod,
	"mod":   mathFmod,
	"max":   extreme(1),
	"min":   extreme(-1),
	"abs": func(c call) {
		v := c.numberArg(1)
		if math.Signbit(v.float()) {
			v = c.negate(v)
		}
		c.push(v)
	},
	"modf": func(c call) {
		v := c.numberArg(1)
		if v.kind == wideKind || math.IsInf(v.float(), 0) {
			c.pushAll([]value{v, intValue(0)})
			return
		}
		whole, fraction := math.Modf(v.float())
		c.pushAll([]value{floatValue(whole), floatValue(fraction)})
	},
	"frexp": func(c call) {
		v := c.numberArg(1)
		fraction, exponent := math.Frexp(v.float())
		c.pushAll([]value{c.approximate(fraction, v, v), intValue(exponent)})
	},
	"random":     mathRandom,
	"randomseed": func(c call) { c.random.seed(int32(c.truncate(c.numberArg(1), "use this seed"))) },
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
		if v.kind == floatKind {
			v = floatValue(round(v.float()))
		}
		c.push(v)
	}
}

func ofOne(f func(float64) float64) func(call) {
	return func(c call) {
		c.spend(mathSteps)
		v := c.numberArg(1)
		c.push(c.approximate(f(v.float()), v, v))
	}
}

func ofTwo(f func(x, y float64) float64) func(call) {
	return func(c call) {
		c.spend(mathSteps)
		a, b := c.numberArg(1), c.numberArg(2)
		c.push(c.approximate(f(a.float(), b.float()), a, b))
	}
}

func mathFmod(c call) {
	a, b := c.numberArg(1), c.numberArg(2)
	x, isWhole := a.integer()
	if y, ok := b.integer(); ok && isWhole && y != 0 {
		c.push(integerValue(x % y))
		return
	}
	// math.Mod takes a turn for each bit of the quotient.
	_, above := math.Frexp(a.float())
	_, below := math.Frexp(b.float())
	c.spend(mathSteps + 2*max(0, above-below))
	c.push(c.approximate(math.Mod(a.float(), b.float()), a, b))
}

func extreme(order int) func(call) {
	return func(c call) {
		best := c.numberArg(1)
		for n := 2; n <= len(c.args); n++ {
			if v := c.numberArg(n); c.compareNumbers(v, best) == order {
				best = v
			}
		}
		c.push(best)
	}
}

// rand48 is POSIX's lrand48, which Redis uses, so a seed gives the same numbers.
type rand48 uint64

func (r *rand48) seed(seed int32) { *r = rand48(uint32(seed))<<16 | 0x330e }

// fraction returns a number from 0 up to but not including 1.
func (r *rand48) fraction() float64 {
	*r = (*r*0x5deece66d + 0xb) & (1<<48 - 1)
	return float64(*r>>17%math.MaxInt32) / math.MaxInt32
}

func mathRandom(c call) {
	fraction := c.random.fraction()
	if len(c.args) == 0 {
		c.push(floatValue(fraction))
		return
	}
	if len(c.args) > 2 {
		c.refuse("wrong number of arguments")
	}
	bound := func(n int) value { return integerValue(c.truncate(c.numberArg(n), "draw from this interval")) }
	low := intValue(1)
	if len(c.args) == 2 {
		low = bound(1)
	}
	span := c.calculate('-', bound(len(c.args)), low).float()
	if span < 0 {
		c.refuseArg(len(c.args), "interval is empty")
	}
	c.push(c.calculate('+', low, integerValue(int64(fraction*(span+1)))))
}
