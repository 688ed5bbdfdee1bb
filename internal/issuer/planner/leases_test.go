package planner

import (
	"fmt"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

// leasesFor runs a pipeline, and returns how many operations the leader has added to the log for it.
func (r *rig) leasesFor(ops ...op.Op) (leases int) {
	for r.Submit(r.newCall(ops, func(error) {}), r.now()); r.Due(); {
		round := r.Plan(r.now())
		if batch, ok := round.Batch(); ok {
			r.commit(round, batch, r.elapsed)
		}
		leases += len(round.leases)
	}
	return leases
}

// nextForecast lets time pass until there is one.
func (r *rig) nextForecast() *cache.Forecast {
	for {
		r.elapsed += TickInterval
		r.Tick()
		if round := r.step(); round.Forecast != nil {
			return round.Forecast
		}
	}
}

func TestAGaplessKeyAsksForARangeLeaseOnlyOnceItMayHaveOne(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "k*", "MODE", "gapless"), incr("k"), incr("k"))
	if leases := r.leasesFor(incr("k"), incr("k")); leases != 0 || r.stored("k") != 4 {
		t.Fatalf("it has asked for %d, and stands at %d", leases, r.stored("k"))
	}
	r.do(ruleOp(t, "k*", "MODE", "ordered"))
	r.do(incr("k"))
	if results, cached := r.do(incr("k")); !cached || results[0].Value() != 6 {
		t.Fatalf("got %+v; from the cache: %v", results, cached)
	}
}

// The forecast reads only its candidates from the store, and picks those by the values in the cache.
func TestTheForecastFindsAGaplessKeyHoweverItCameNearItsEnd(t *testing.T) {
	const limit = 1_000_000
	key := []byte("k:near")
	for name, jump := range map[string][]op.Op{
		"by a raise":                {op.Raise(key, limit-100)},
		"by a floor after a drop":   {op.DropAll([]byte("k:n*")).With(op.Forced), op.Floor(limit - 100)},
		"by a raise after its INCR": {op.Incr(key, 1), op.Raise(key, limit-100)},
	} {
		r := newRig(t, cache.DefaultLimits)
		r.do(ruleOp(t, "k:*", "MODE", "gapless"), ruleOp(t, "k:*", "MAX", fmt.Sprint(limit)))
		var others []op.Op
		for n := range 2 * cache.Ranked {
			others = append(others, op.Incr(fmt.Append(nil, "k:", n), 1000))
		}
		// The others are busier, and seem nearer to their ends.
		for second := range 200 {
			if second == 13 {
				r.do(jump...)
			}
			if r.do(others...); second%4 == 0 {
				r.do(op.Incr(key, 1))
			}
			r.pass(time.Second)
		}
		if f := r.nextForecast(); f.Nearest[0].Key != string(key) {
			t.Errorf("%s: the first to run out is %q", name, f.Nearest[0].Key)
		}
	}
}

func TestAFloodOfNewKeysAsksForFewRangeLeases(t *testing.T) {
	const pipelines, depth = 100, 100
	r, leases := newRig(t, cache.DefaultLimits), 0
	pipeline := func(first int) (ops []op.Op) {
		for n := range depth {
			ops = append(ops, incr(fmt.Sprint(first*depth+n)))
		}
		return ops
	}
	for first := range pipelines {
		leases += r.leasesFor(pipeline(first)...)
	}
	if leases > pipelines*depth/8 {
		t.Errorf("%d new keys have asked for %d", pipelines*depth, leases)
	}
	for first := range pipelines {
		r.do(pipeline(first)...)
	}
	if _, cached := r.do(pipeline(pipelines / 10)...); !cached {
		t.Error("after the flood, a key's second use brings no range lease")
	}
}

func TestAGaplessKeyIsNoOverflow(t *testing.T) {
	r := newRig(t, cache.LimitsFor(1))
	r.do(ruleOp(t, "*", "MODE", "gapless"))
	for range 3 {
		r.do(incr("a"), incr("b"), incr("c"))
	}
	if f := r.nextForecast(); f.Overflows != 0 || f.Keys != 1 {
		t.Fatalf("got %+v", f)
	}
}

func TestARepeatThatBeginsABlockStaysWithItsBlock(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "g", "MODE", "gapless"))
	r.do(incr("k"), incr("k"))
	results, _ := r.do(incr("g"), incr("g"), incr("g"), incr("k").With(op.Joined), incr("g"))
	for i, want := range []int64{1, 2, 3, 3, 4} {
		if results[i].Value() != want {
			t.Fatalf("got %+v", results)
		}
	}
	// The block went through the log whole, so its second key has a new range lease from there.
	if got := r.stored("k"); got == 2+32 {
		t.Errorf("the block's second operation was served apart, from the range lease up to %d", got)
	}
}
