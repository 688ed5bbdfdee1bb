package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

const (
	leasedKeys  = 100
	roundLeases = 8
)

// newLeasedRig has range leases on the keys t0 to t99 and on hot, whose values are 2.
func newLeasedRig(t *testing.T) *rig {
	r := newRig(t, cache.Limits{Keys: 1000, KeyBytes: 1 << 20, RoundLeases: roundLeases, RoundLookUps: 40})
	r.do(incr("hot"), incr("hot"))
	for i := range leasedKeys {
		r.do(incr(fmt.Sprint("t", i)), incr(fmt.Sprint("t", i)))
	}
	return r
}

// step commits one round, which may have only a few of the leader's own operations.
func (r *rig) step() *Round {
	r.t.Helper()
	round := r.Plan(r.now())
	if len(round.giveBacks) > roundLeases || len(round.leases) > roundLeases {
		r.t.Fatalf("a round has %d give-backs and %d leases", len(round.giveBacks), len(round.leases))
	}
	if batch, ok := round.Batch(); ok {
		r.commit(round, batch, r.elapsed)
	}
	return round
}

func (r *rig) wantAllGivenBack() {
	r.t.Helper()
	for i := range leasedKeys {
		if stored := r.stored(fmt.Sprint("t", i)); stored != 2 {
			r.t.Fatalf("t%d is stored at %d", i, stored)
		}
	}
}

func TestARuleChangeDrainsItsKeysInPiecesWhileOthersAreServed(t *testing.T) {
	r := newLeasedRig(t)
	waiting := 2
	for _, pattern := range []string{"t*", "none:*"} {
		r.Submit(r.newCall([]op.Op{ruleOp(t, pattern, "MAX", "2")}, func(error) { waiting-- }), r.now())
	}
	for waiting > 0 {
		r.step()
		if !r.Submit(r.newCall([]op.Op{{Kind: op.KindGet, Key: []byte("hot")}}, nil), r.now()) {
			t.Fatal("another key had to wait")
		}
	}
	r.wantAllGivenBack()
}

func TestAKeyGetsNoRangeLeaseBehindADrain(t *testing.T) {
	r := newLeasedRig(t)
	done := false
	r.Submit(r.newCall([]op.Op{ruleOp(t, "t*", "INCREMENT", "1000")}, func(error) { done = true }), r.now())
	r.step()
	r.Submit(r.newCall([]op.Op{incr("t99")}, func(error) {}), r.now())
	for !done {
		r.step()
	}
	if results, _ := r.do(incr("t99")); results[0].Value() != 1000 {
		t.Fatalf("after the change: %+v", results[0])
	}
}

func TestADeferredCallsDrainIsKeptForItAndThenGivenUp(t *testing.T) {
	for _, comesAgain := range []bool{true, false} {
		r := newLeasedRig(t)
		r.Resign()
		r.settle()
		r.beginTenure()
		for i := range leasedKeys {
			r.do(incr(fmt.Sprint("t", i)))
		}
		block, finished := []op.Op{incr("hot"), ruleOp(t, "t*", "INCREMENT", "1000").With(op.Joined)}, false
		call := r.newCall(block, func(error) { finished = true })
		for r.Submit(call, r.now()); !finished; r.elapsed += TickInterval {
			r.step()
		}
		deferred, _ := call.Results[0].Deferred()
		if _, cause := call.Results[1].Deferred(); !deferred || !cause {
			t.Fatalf("got %+v", call.Results)
		}
		if r.do(incr("t99")); r.stored("t99") != 4 {
			t.Fatal("a key got a range lease behind the drain")
		}
		if !comesAgain {
			r.pass(drainKeptTime)
			if r.do(incr("t99")); r.stored("t99") == 5 {
				t.Fatal("the drain goes on for nobody")
			}
			continue
		}
		if results, _ := r.do(block...); results[0].Value() != 3 || results[1].Err() != nil {
			t.Fatalf("got %+v", results)
		}
		for i := range leasedKeys {
			if results, _ := r.do(incr(fmt.Sprint("t", i))); results[0].Value() != 1000 {
				t.Fatalf("after the change t%d got %+v", i, results[0])
			}
		}
	}
}

func TestAHandoverGivesBackInPieces(t *testing.T) {
	r := newLeasedRig(t)
	r.Resign()
	for !r.step().Last {
	}
	r.wantAllGivenBack()
}

func TestCallsGoOnWhileAHandoverGivesBackMany(t *testing.T) {
	r := newLeasedRig(t)
	r.Resign()
	issued, rounds := int64(2), 0
	for last := false; !last; rounds++ {
		call := r.newCall([]op.Op{incr("t99")}, nil)
		call.Finish = func(err error) {
			if err == nil {
				issued++
			}
		}
		if r.Submit(call, r.now()) {
			issued++
		}
		last = r.step().Last
	}
	if stored := r.stored("t99"); stored != issued || issued-2 < int64(rounds)-2 || rounds < leasedKeys/roundLeases {
		t.Fatalf("%d rounds issued up to %d, and the store has %d", rounds, issued, stored)
	}
}

func TestRefillsAndEvictionsComeInPieces(t *testing.T) {
	r := newLeasedRig(t)
	for i := range leasedKeys {
		if !r.Submit(r.newCall([]op.Op{op.Incr([]byte(fmt.Sprint("t", i)), 30)}, nil), r.now()) {
			t.Fatal("the range is too small")
		}
	}
	before := r.stored("t99")
	for r.Due() {
		r.step()
	}
	if r.stored("t99") == before {
		t.Fatal("the last key was not refilled")
	}
	for range 100 {
		r.elapsed += 10 * time.Second
		r.Tick()
		r.step()
	}
	if first, last := r.stored("t0"), r.stored("t99"); first != 32 || last != 32 {
		t.Fatalf("idle keys are stored at %d and %d", first, last)
	}
}

func TestARoundIsBoundedInBytes(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	r.do(incr("first"))
	long := slices.Repeat([]op.Op{incr(strings.Repeat("k", op.MaxKeyBytes))}, 256)
	for range 8 {
		r.Submit(r.newCall(long, func(error) {}), r.now())
	}
	if callers := r.Plan(r.now()).Callers(); callers != maxRoundBytes/(len(long)*op.MaxKeyBytes) {
		t.Fatalf("a round took %d calls", callers)
	}
}
