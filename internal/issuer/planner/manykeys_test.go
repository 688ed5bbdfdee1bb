package planner

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

func TestLongPipelinesOverManyKeysSkipNothing(t *testing.T) {
	const keys = 300
	for _, room := range []int{keys, keys / 2} {
		r, random, want := newRig(t, cache.LimitsFor(room)), rand.New(rand.NewPCG(1, 2)), map[string]int64{}
		fromCache := 0
		for pipeline := range 500 {
			ops := make([]op.Op, 1+random.IntN(100))
			for i := range ops {
				n := random.IntN(keys)
				ops[i] = op.Incr([]byte(strings.Repeat("x", n%40)+fmt.Sprint(n)), 1+random.Int64N(2))
				if i > 0 && random.IntN(3) == 0 {
					ops[i] = ops[i-1]
				}
			}
			results, cached := r.do(ops...)
			for i := range ops {
				want[string(ops[i].Key)] += ops[i].IDs()
				if results[i].Value() != want[string(ops[i].Key)] {
					t.Fatalf("with room for %d, %s got %+v; want %d", room, ops[i].Key, results[i], want[string(ops[i].Key)])
				}
			}
			if cached && pipeline >= 300 {
				fromCache++
			}
			r.pass(10 * time.Millisecond)
		}
		if room == keys && fromCache < 200 {
			t.Errorf("only %d of the last 200 pipelines came from the cache", fromCache)
		}
	}
}

func TestAFullCacheCostsLittleMoreThanItsMisses(t *testing.T) {
	const room, keys, requests = 500, 1000, 20_000
	r, random := newRig(t, cache.LimitsFor(room)), rand.New(rand.NewPCG(1, 2))
	var logged, own int
	var overflows uint64
	for i := range 2 * requests {
		if i == requests {
			logged, own = 0, 0
		}
		r.elapsed += 100 * time.Microsecond
		r.Submit(r.newCall([]op.Op{incr(fmt.Sprint(random.IntN(keys)))}, func(error) {}), r.now())
		for r.Tick(); r.Due(); {
			round := r.step()
			logged, own = logged+round.Callers(), own+len(round.giveBacks)+len(round.leases)
			if round.Forecast != nil {
				overflows += round.Forecast.Overflows
			}
		}
	}
	if logged > requests*11/20 || own > logged/4 || overflows < requests/2 {
		t.Errorf("%d requests were logged, with %d operations of the leader's; %d overflows", logged, own, overflows)
	}
	for range 200 {
		r.do(incr("hot"))
	}
	if _, cached := r.do(incr("hot")); !cached {
		t.Error("a busy key has found no place")
	}
}

func TestAFullCacheGivesIdleKeysPlacesAway(t *testing.T) {
	r := newRig(t, cache.LimitsFor(1))
	r.do(incr("old"), incr("old"))
	r.pass(time.Minute)
	r.do(incr("new"))
	r.do(incr("new"))
	r.pass(TickInterval)
	if old, fresh := r.stored("old"), r.stored("new"); old != 2 || fresh == 2 {
		t.Fatalf("the store has %d and %d", old, fresh)
	}
}

func TestATimeThatWasOvertakenOnItsWayToTheLockCountsAsTheLaterOne(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(incr("k"), incr("k"))
	early := r.now()
	r.elapsed += time.Second
	for _, now := range []pipeline.Instant{r.now(), early} {
		if r.Submit(r.newCall([]op.Op{incr("k")}, func(error) {}), now) {
			t.Fatal("an ID was served after the leader lease had lapsed")
		}
	}
}
