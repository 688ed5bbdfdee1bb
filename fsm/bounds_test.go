package fsm

import (
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// The model tries every amount, and takes the nearest whose value lies within the bounds.
func TestBoundsChooseTheNearestAmountThatFits(t *testing.T) {
	const size, reach = 6, 3 * 6
	for stride := int64(1); stride <= 3; stride++ {
		r := rule.Default
		r.Increment, r.Offset = stride, 1
		for i := range int64(size * size * size * size) {
			value, n, lower, upper := i%size-2, i/size%size-2, i/size/size%size-2, i/size/size/size-2
			if lower > upper {
				continue
			}
			fits := func(n int64) bool {
				end := value + n*stride
				if first, _ := r.Following(value); n > 0 {
					end = first + (n-1)*stride
				}
				return lower <= end && end <= upper
			}
			for _, saturate := range []bool{false, true} {
				want, found := n, fits(n)
				for away := int64(1); saturate && !found && away < reach; away++ {
					if fits(n + away) {
						want, found = n+away, true
					} else if fits(n - away) {
						want, found = n-away, true
					}
				}
				got, res := fitBounds(op.Bounds{Lower: lower, Upper: upper, Saturate: saturate}, &r, value, n)
				if found && (got != want || res.Code != op.Pending) || !found && res != op.Number(value) {
					t.Fatalf("%d by %d steps of %d within [%d, %d], saturating %t: got %d, %+v; want %d, %t",
						value, n, stride, lower, upper, saturate, got, res, want, found)
				}
			}
		}
	}
}
