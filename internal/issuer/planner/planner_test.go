package planner

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/rawop"
)

// counterKinds lists every kind that works on one counter, so that a new one is
// tested without a change here.
func counterKinds() (kinds []op.Kind) {
	for kind := range op.Kind(128) {
		// Versions count the store's changes, and the cache spares it most of those.
		if kind.OnCounter() && kind != op.KindWatch && kind != op.KindGuardUnchanged {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func randomOp(t *testing.T, random *rand.Rand) op.Op {
	options := [][2]string{
		{"MODE", "gapless"}, {"MODE", "ordered"}, {"MODE", "ordered"}, {"STEP", "3"}, {"STEP", "adaptive"}, {"INCREMENT", "5"},
		{"INCREMENT", "1"}, {"OFFSET", "2"}, {"MAX", "3000"}, {"MAX", "none"}, {"REWIND", "allow"}, {"PROTECT", "yes"},
		{"PROTECT", "no"}, {"PROTECT", "no"}, {"CREATE", "strict"}, {"CREATE", "auto"}, {"CREATE", "auto"}, {"FORMAT", "A{n:4}"},
		{"TALLY", "yes"}, {"TALLY", "no"}, {"TALLY", "no"}, {"TALLY", "inherit"}, {"PROTECT", "auto"}, {"MODE", "inherit"}, {"MAX", "inherit"},
	}
	name, option := string(rune('a'+random.IntN(3))), options[random.IntN(len(options))]
	key := []byte(name)
	switch n := random.IntN(200); {
	case n < 2:
		return ruleOp(t, []string{name, "*"}[n], option[0], option[1])
	case n < 3:
		return op.Op{Kind: op.KindRuleDel, Key: key}
	case n < 4:
		return op.Op{Kind: []op.Kind{op.KindSize, op.KindFlush}[random.IntN(2)]}
	case n < 14:
		kinds := counterKinds()
		return rawop.With(op.Op{Kind: kinds[random.IntN(len(kinds))], Key: key}, rawop.Numbers{N: 1 + random.Int64N(400)})
	case n < 22:
		return expireIn(name, time.Duration(2000+random.IntN(100))*time.Millisecond).With([]op.Flags{0, op.IfLater, op.IfSooner}[n%3])
	case n < 28:
		return op.Incr(key, random.Int64N(80)-5)
	case n < 36:
		return op.Op{Kind: op.KindNext, Key: key}
	case n < 50:
		return op.Op{Kind: op.KindGet, Key: key}
	case n < 60:
		o := op.IncrWithin(key, 1+random.Int64N(3), op.Bounds{Lower: random.Int64N(20), Upper: 20 + random.Int64N(2000), Saturate: n == 50})
		if n < 57 {
			return o.With(op.KeepTTL)
		}
		return o.WithDeadline(2000).With(op.Relative | []op.Flags{0, op.IfMissing}[n%2])
	default:
		return incr(name)
	}
}

// withoutLeases leaves out the parts of a result that are meant to show the cache.
func withoutLeases(kind op.Kind, res op.Result) op.Result {
	switch {
	case res.Code != op.OK:
	case kind == op.KindSize:
		return op.Result{Code: op.OK, Text: fmt.Sprint(res.Size().Floor)} // expired keys count until they are swept
	case kind == op.KindInfo:
		return op.Usage{Value: res.Usage().Value}.Result(fsm.DecodeInfo(res.Text).Rule.Pattern)
	}
	return res
}

// Without a fault, nobody can tell the leader's cache from a store that commits everything.
func TestTheCacheIsInvisible(t *testing.T) {
	const pipelines = 3000
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		r, plain := newRig(t, cache.Limits{Keys: 2 + int(seed%2), KeyBytes: 100, RoundLeases: 1, RoundLookUps: 4}), newStore(t, dataformat.Newest())
		fromCache := 0
		for i := range pipelines {
			var ops []op.Op
			for j := range 1 + random.IntN(8) {
				ops = append(ops, randomOp(t, random))
				if j > 0 && random.IntN(4) == 0 {
					ops[j].Flags |= op.Joined
				}
				if seed >= 4 && random.IntN(40) == 0 {
					ops[j].Database = 1 + uint8(random.IntN(2))
				}
			}
			batch := op.Batch{NowMs: r.now().UnixMs, Requests: []op.Request{{Ops: ops}}}
			want := apply(t, plain, renewal(batch))[0]
			got, cached := r.do(ops...)
			if cached {
				fromCache++
			}
			for j := range ops {
				if withoutLeases(ops[j].Kind, got[j]) != withoutLeases(ops[j].Kind, want[j]) {
					t.Fatalf("seed %d, pipeline %d, operation %d of %+v: got %+v, want %+v", seed, i, j, ops, got[j], want[j])
				}
			}
			switch random.IntN(300) {
			case 0:
				r.handOver()
			case 1:
				r.pass(7 * time.Second)
			default:
				r.pass(time.Duration(random.IntN(40)) * time.Millisecond)
			}
		}
		if fromCache < pipelines/20 {
			t.Fatalf("seed %d: only %d pipelines came from the cache", seed, fromCache)
		}
	}
}

func TestADaysKeyNeedsFewCommits(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	const orders = 20_000
	for i := range int64(orders) {
		r.pass(time.Millisecond)
		results, _ := r.do(incr("day"), expireIn("day", 24*time.Hour).With(op.Flags(i%2)*op.Joined))
		if results[0].Value() != i+1 || !results[1].Changed() {
			t.Fatalf("order %d: %+v", i+1, results)
		}
	}
	if commits := r.store.State().Applied; commits > orders/20 {
		t.Fatalf("%d orders took %d commits", orders, commits)
	}
}

func TestEvictionFromAFullCacheSkipsNothing(t *testing.T) {
	const keys, fit, keyBytes = 30, 8, 10
	for _, limits := range []cache.Limits{{Keys: fit, KeyBytes: 1000}, {Keys: 1000, KeyBytes: fit * keyBytes}} {
		limits.RoundLeases = cache.DefaultLimits.RoundLeases
		r := newRig(t, limits)
		name := func(i int) string { return fmt.Sprintf("%0*d", keyBytes, i) }
		for want := int64(1); want <= 4; want++ {
			for i := range keys {
				if results, _ := r.do(incr(name(i))); results[0].Value() != want {
					t.Fatalf("key %d: got %+v, want %d", i, results[0], want)
				}
			}
		}
		r.pass(TickInterval)
		leased := 0
		for i := range keys {
			if r.stored(name(i)) != 4 {
				leased++
			}
		}
		if leased != fit {
			t.Errorf("with %+v, %d keys hold a range lease, want %d", limits, leased, fit)
		}
	}
}

func TestAnEntryIsBoundedAndTheRestWaitsForTheNext(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "k", "MODE", "gapless"))
	var calls []*pipeline.Call
	for range 5 {
		calls = append(calls, r.newCall(slices.Repeat([]op.Op{incr("k")}, maxRoundOps/2), func(error) {}))
		r.Submit(calls[len(calls)-1], r.now())
	}
	before := r.store.State().Applied
	r.settle()
	if entries, last := r.store.State().Applied-before, calls[4].Results[maxRoundOps/2-1]; entries != 3 || last.Value() != 5*maxRoundOps/2 {
		t.Fatalf("%d entries, ending in %+v", entries, last)
	}
}

func TestWhatNoReplicaCouldApplyStaysOutOfTheLog(t *testing.T) {
	r := newRigIn(t, dataformat.V2, cache.DefaultLimits)
	for _, o := range []op.Op{
		ruleOp(t, "k", "TALLY", "yes"), {Kind: op.KindRuleSet, Key: []byte("k")}, {Kind: 99},
		incr(string(make([]byte, op.MaxKeyBytes+1))), op.GiveBack([]byte("k"), 0, 0, 1),
	} {
		results, _ := r.do(incr("joined"), o.With(op.Joined))
		if results[0].Text != errNotInFormat.Error() || results[1].Code != op.Rejected || r.stored("joined") != -1 {
			t.Errorf("kind %d: got %+v", o.Kind, results)
		}
	}
}

func TestServingFromTheCacheAllocatesNothing(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(ruleOp(t, "k", "STEP", "1000000"), incr("k"), expireIn("k", time.Hour), op.Snowflake([]byte("default"), 1))
	call := r.newCall([]op.Op{incr("k"), incr("k"), expireIn("k", time.Hour).With(op.Joined), op.Snowflake([]byte("default"), 1)}, nil)
	if allocs := testing.AllocsPerRun(100, func() {
		if !r.Submit(call, r.now()) {
			t.Fatal("the call was parked")
		}
	}); allocs != 0 {
		t.Fatalf("%v allocations", allocs)
	}
}

func TestARetryOfUnknownAgeDoesNotRun(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	var got error
	call := r.newCall([]op.Op{incr("k")}, func(err error) { got = err })
	call.Retry, call.Generation = true, math.MinInt64
	r.Submit(call, r.now())
	r.settle()
	if !errors.Is(got, pipeline.ErrUnknown) || r.stored("k") != -1 {
		t.Fatalf("got %v, and the store has %d", got, r.stored("k"))
	}
}

// A leader may be paused at any point, and its store may then apply the next leader's entries.
func TestADeposedLeaderDoesNotReadItsSuccessorsRangeLease(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(incr("k"))
	answered := false
	get := r.newCall([]op.Op{{Kind: op.KindGet, Key: []byte("k")}}, func(error) { answered = true })
	r.Submit(get, r.now())
	checkedAt := r.now()

	successor := renewal(op.Batch{Requests: []op.Request{{Ops: []op.Op{incr("k"), op.Lease([]byte("k"), 32, 1)}}}})
	successor.Term = 1
	if _, err := r.store.Apply(r.store.State().Applied+1, 1, successor.Encode()); err != nil {
		t.Fatal(err)
	}
	if r.Plan(checkedAt); answered {
		t.Fatalf("GET gave %d, and the next ID is 3", get.Results[0].Reading().Value)
	}
}
