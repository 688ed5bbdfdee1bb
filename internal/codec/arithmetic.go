package codec

import "math"

// Bit is 1 for true and 0 for false.
func Bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// AddSaturating returns the sum, or the end of int64 that the sum would pass.
func AddSaturating(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}
