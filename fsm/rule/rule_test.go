package rule

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestFollowingMatchesExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	edges := []int64{0, 1, 2, 3, 7, 1000, math.MaxInt64 / 2, math.MaxInt64 - 1, math.MaxInt64}
	pick := func() int64 { return edges[random.IntN(len(edges))] }
	for range 20_000 {
		r, value := Rule{Increment: max(pick(), 1), Offset: pick(), Max: max(pick(), 1)}, pick()
		if random.IntN(3) == 0 {
			value = -value - 1
		}
		step, first := big.NewInt(r.Increment), new(big.Int).Add(big.NewInt(value), big.NewInt(1))
		first.Add(first, new(big.Int).Mod(new(big.Int).Sub(big.NewInt(r.Offset), first), step))
		count := new(big.Int).Sub(big.NewInt(r.Max), first)
		count.Add(count.Div(count, step), big.NewInt(1))
		want := int64(math.MaxInt64)
		if count.Sign() <= 0 {
			want = 0
		} else if count.IsInt64() {
			want = count.Int64()
		}
		if got, available := r.Following(value); available != want || want > 0 && got != first.Int64() {
			t.Fatalf("%+v after %d: got %d and %d more, want %v and %d", r, value, got, available, first, want)
		}
	}
}
