package lua

import (
	"fmt"
	"math"
	"math/bits"

	lua "github.com/yuin/gopher-lua"
)

var bitFunctions = builtins{
	"tobit":   func(c call) { c.pushBits(c.bitsArg(1)) },
	"bnot":    func(c call) { c.pushBits(^c.bitsArg(1)) },
	"bswap":   func(c call) { c.pushBits(bits.ReverseBytes32(c.bitsArg(1))) },
	"band":    folding(func(a, b uint32) uint32 { return a & b }),
	"bor":     folding(func(a, b uint32) uint32 { return a | b }),
	"bxor":    folding(func(a, b uint32) uint32 { return a ^ b }),
	"lshift":  shifting(func(a uint32, n int) uint32 { return a << n }),
	"rshift":  shifting(func(a uint32, n int) uint32 { return a >> n }),
	"arshift": shifting(func(a uint32, n int) uint32 { return uint32(int32(a) >> n) }),
	"rol":     shifting(bits.RotateLeft32),
	"ror":     shifting(func(a uint32, n int) uint32 { return bits.RotateLeft32(a, -n) }),
	"tohex": func(c call) {
		n, digits, format := c.bitsArg(1), c.optionalIntArg(2, 8), "%08x"
		if digits < 0 {
			digits, format = -digits, "%08X"
		}
		c.spend(floatSteps)
		c.allocate(8)
		c.push(lua.LString(fmt.Sprintf(format, n)[8-min(digits, 8):]))
	},
}

// bitsArg refuses a wide integer: the library has only 32 bits, and would silently drop the rest of an ID.
func (c call) bitsArg(n int) uint32 {
	f := float(c.numberArg(n))
	if !isSmall(f) {
		c.refuseInexact("give this number to the bit library")
	}
	return uint32(int64(math.RoundToEven(f)))
}

func (c call) pushBits(n uint32) { c.push(intValue(int(int32(n)))) }

func folding(combine func(a, b uint32) uint32) func(call) {
	return func(c call) {
		result := c.bitsArg(1)
		for n := 2; n <= c.argCount; n++ {
			result = combine(result, c.bitsArg(n))
		}
		c.pushBits(result)
	}
}

func shifting(shift func(a uint32, n int) uint32) func(call) {
	return func(c call) { c.pushBits(shift(c.bitsArg(1), int(c.bitsArg(2)%32))) }
}
