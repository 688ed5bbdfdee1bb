package snowflake

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestBoundsHoldExactlyTheTicksThatASpanTouches(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		g := parsed(t, randomLayout(random))
		g.UnitMs = []int64{1, 7, 10, 1000}[random.IntN(4)]
		fromMs := g.EpochMs + g.UnitMs + random.Int64N(100_000)
		untilMs := fromMs + 1 + random.Int64N(3*g.UnitMs)
		lowest, highest, ok := g.Bounds(fromMs, untilMs)
		g.Worker = 0
		first := g.IDInShard(g.PositionAt(fromMs), 0)
		g.Worker = g.MaxWorker()
		last := g.IDInShard(g.PositionAt(untilMs-1)|mask(g.SeqBits), g.MaxShard())
		if !ok || lowest != first || highest != last {
			t.Fatalf("%s, %d ms, from %d until %d: got %d to %d, want %d to %d", g, g.UnitMs, fromMs, untilMs, lowest, highest, first, last)
		}
	}
}

func TestBoundsEndWithTheGeneratorsLifetime(t *testing.T) {
	for layout, want := range map[string]int64{
		"twitter": math.MaxInt64, "sonyflake": math.MaxInt64, "js53": 1<<53 - 1, "time:1,seq:62": math.MaxInt64,
		"time:62,seq:1": (lastMs-ownEpochMs)<<1 - 1,
	} {
		g := parsed(t, layout)
		if lowest, highest, ok := g.Bounds(math.MinInt64, math.MaxInt64); !ok || lowest != 0 || highest != want {
			t.Errorf("%s: got %d to %d, want 0 to %d", layout, lowest, highest, want)
		}
		for _, span := range [][2]int64{{math.MinInt64, g.EpochMs}, {g.EndMs(), math.MaxInt64}, {g.EpochMs + 1, g.EpochMs + 1}} {
			if _, _, ok := g.Bounds(span[0], span[1]); ok {
				t.Errorf("%s has IDs in %v", layout, span)
			}
		}
	}
}
