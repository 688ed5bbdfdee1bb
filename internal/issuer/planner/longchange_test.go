package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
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
		if pipeline.FirstDeferred(call.Results) != 0 || pipeline.FirstDeferred(call.Results[1:]) != 0 {
			t.Fatalf("got %+v", call.Results)
		}
		if r.do(incr("t99")); r.stored("t99") != 4 {
			t.Fatal("a key got a range lease behind the drain")
		}
		if !comesAgain {
			r.pass(changeKeptTime)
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

// newSurveyingRig has a store that defers a rule change of the keys t0 to t99.
func newSurveyingRig(t *testing.T) *rig {
	r := &rig{t: t, store: fsm.InMemory(fsm.Limits{PieceRows: 10, EntryRows: 20, SweepRows: 10}), limits: cache.DefaultLimits}
	apply(t, r.store, op.Entry{Header: op.Header{Kind: op.Activate}, Format: dataformat.Newest()})
	r.beginTenure()
	for i := range leasedKeys {
		r.do(incr(fmt.Sprint("t", i)))
	}
	return r
}

// sendOnce sends one call, and plans rounds until it is answered. Time passes only while no round is due.
func (r *rig) sendOnce(ops ...op.Op) []op.Result {
	r.t.Helper()
	finished := false
	call := r.newCall(ops, func(error) { finished = true })
	finished = r.Submit(call, r.now())
	for rounds := 0; !finished; rounds++ {
		if !r.Due() {
			r.elapsed += TickInterval
			r.Tick()
		}
		if r.step(); rounds > 1000 {
			r.t.Fatal("the planner spins")
		}
	}
	return call.Results
}

func TestTheJobSurveysAChangeWhileItsCallerOnlyWaits(t *testing.T) {
	r := newSurveyingRig(t)
	protect := ruleOp(t, "t*", "PROTECT", "yes")
	if results := r.sendOnce(incr("other"), protect); pipeline.FirstDeferred(results) != 1 {
		t.Fatalf("got %+v", results)
	}
	if results := r.sendOnce(ruleOp(t, "small*", "PROTECT", "yes")); results[0].Code != op.OK {
		t.Fatalf("a change of other keys had to wait: %+v", results)
	}
	if results := r.sendOnce(protect); results[0].Code != op.OK || !r.store.Rule([]byte("t1")).Protect {
		t.Fatalf("the second call got %+v", results)
	}
}

func TestAChangeOutwaitsAnAbandonedOneWithoutSpinning(t *testing.T) {
	r := newSurveyingRig(t)
	abandoned, overlapping := ruleOp(t, "t*", "PROTECT", "yes"), ruleOp(t, "t1", "MAX", "9")
	r.sendOnce(abandoned)
	r.settle()
	before := r.store.State().Applied
	for pipeline.FirstDeferred(r.sendOnce(overlapping)) == 0 {
		if r.elapsed > 3*changeKeptTime {
			t.Fatal("the abandoned change holds the other up for ever")
		}
	}
	if r.store.Rule([]byte("t2")).Protect || r.store.Rule([]byte("t1")).Max != 9 {
		t.Error("the wrong change has run")
	}
	if entries, ticks := r.store.State().Applied-before, uint64(r.elapsed/TickInterval); entries > 3*ticks {
		t.Errorf("%d entries in %d ticks", entries, ticks)
	}
}

// Commits are so slow here that the waiting changes are always due, and one turn of them all outlasts an idle survey.
func TestChangesThatWaitForASurveyDoNotStarveIt(t *testing.T) {
	const waiters, surveySteps = 50, leasedKeys / 10
	r := newSurveyingRig(t)
	unsent := []op.Op{ruleOp(t, "t*", "PROTECT", "yes")}
	r.sendOnce(unsent[0])
	r.step()
	for i := range waiters {
		unsent = append(unsent, ruleOp(t, fmt.Sprint("t", i), "MAX", "9"))
	}
	for rounds := 0; !r.store.Rule([]byte("t99")).Protect; rounds++ {
		if rounds > 3*surveySteps {
			t.Fatalf("a survey of %d steps is unfinished after %d rounds", surveySteps, rounds)
		}
		for _, o := range slices.Clone(unsent) {
			unsent = unsent[1:]
			r.Submit(r.newCall([]op.Op{o}, func(error) { unsent = append(unsent, o) }), r.now())
		}
		r.elapsed += TickInterval
		r.Tick()
		r.step()
	}
}

func TestARetryBehindAWaitingChangeCausesNoRounds(t *testing.T) {
	r := newSurveyingRig(t)
	overlapping := ruleOp(t, "t1", "MAX", "9")
	r.sendOnce(ruleOp(t, "t*", "PROTECT", "yes"))
	r.settle()
	r.sendOnce(overlapping)
	first, again := r.newCall([]op.Op{overlapping}, func(error) {}), r.newCall([]op.Op{overlapping}, func(error) {})
	again.ID, again.Retry = first.ID, true
	r.Submit(first, r.now())
	r.Submit(again, r.now())
	for range 5 {
		r.step()
	}
	if r.Parked() != 2 || r.Due() {
		t.Fatalf("%d calls are parked; a round is due: %v", r.Parked(), r.Due())
	}
}

func TestAHandoverDoesNotWaitForASurvey(t *testing.T) {
	r := newSurveyingRig(t)
	protect := ruleOp(t, "t*", "PROTECT", "yes")
	r.sendOnce(protect)
	call := r.newCall([]op.Op{protect}, func(error) {})
	r.Submit(call, r.now())
	r.handOver()
	if r.elapsed != 0 || pipeline.FirstDeferred(call.Results) != 0 {
		t.Fatalf("after %v the call has %+v", r.elapsed, call.Results)
	}
	if r.sendOnce(protect); r.sendOnce(protect)[0].Code != op.OK {
		t.Fatal("the next tenure did not finish the change")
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
