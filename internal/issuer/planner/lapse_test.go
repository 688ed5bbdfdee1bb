package planner

import (
	"slices"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

// A lapsedRig has issued 1 and 2 of k, which has a range lease, and its leader lease has lapsed.
type lapsedRig struct {
	*rig
	finished []*pipeline.Call
}

func newLapsedRig(t *testing.T) *lapsedRig {
	r := &lapsedRig{rig: newRig(t, cache.DefaultLimits)}
	r.do(ruleOp(t, "invoice", "MODE", "gapless"))
	r.do(incr("k"), incr("k"))
	r.elapsed += r.lease.Least
	return r
}

func (r *lapsedRig) park(retry bool, ops ...op.Op) (call *pipeline.Call) {
	r.t.Helper()
	call = r.newCall(ops, func(error) { r.finished = append(r.finished, call) })
	if call.Retry = retry; r.Submit(call, r.now()) {
		r.t.Fatalf("%+v was not parked", ops)
	}
	return call
}

// propose plans a round, and returns what commits it.
func (r *lapsedRig) propose() (commit func()) {
	round, proposedAt := r.Plan(r.now()), r.elapsed
	batch, _ := round.Batch()
	return func() { r.commit(round, batch, proposedAt) }
}

func (r *lapsedRig) expectFinished(when string, want ...*pipeline.Call) {
	r.t.Helper()
	if !slices.Equal(r.finished, want) {
		r.t.Fatalf("%s, the wrong calls are answered: %d, want %d", when, len(r.finished), len(want))
	}
}

func TestLapsedCallsAreServedOnceAndOnlyUnderTheLease(t *testing.T) {
	r := newLapsedRig(t)
	whole, part, retry := r.park(false, incr("k")), r.park(false, incr("k"), incr("invoice")), r.park(true, incr("k"))
	commit := r.propose()
	r.ServeLapsed(r.now())
	r.expectFinished("without the lease")
	r.lease.Renewed(r.elapsed)
	r.ServeLapsed(r.now())
	r.ServeLapsed(r.now())
	r.expectFinished("with the lease", whole)
	commit()
	r.settle()
	var ids []int64
	for _, res := range slices.Concat(whole.Results, part.Results, retry.Results) {
		ids = append(ids, res.Value())
	}
	if want := []int64{3, 4, 1, 5}; !slices.Equal(ids, want) || len(r.finished) != 3 {
		t.Errorf("got %v in %d answers, want %v", ids, len(r.finished), want)
	}
}

func TestAServedCallDoesNotPassItsProofToALaterOne(t *testing.T) {
	r := newLapsedRig(t)
	early := r.park(false, incr("k"))
	commit := r.propose()
	r.lease.Renewed(r.elapsed)
	r.park(true, incr("k")) // read after the entry was proposed
	r.ServeLapsed(r.now())
	r.elapsed += r.lease.Least
	commit()
	r.Plan(r.now())
	r.expectFinished("after the lease has lapsed again", early)
}

func TestAResignedLeaderLeavesLapsedCallsToItsRounds(t *testing.T) {
	r := newLapsedRig(t)
	r.park(false, incr("k"))
	r.Resign()
	r.propose()
	r.lease.Renewed(r.elapsed)
	r.ServeLapsed(r.now())
	r.expectFinished("after resigning")
}

// costlyScripts are served from the cache, and each takes a whole turn.
type costlyScripts struct{}

func (costlyScripts) Run(*op.Op, pipeline.ScriptRun) pipeline.ScriptEnd { return fillsItsRound }

func TestLapsedScriptsTakeTurnsWithTheLock(t *testing.T) {
	r := newLapsedRig(t)
	r.cfg.Scripts = costlyScripts{}
	first, second := r.park(false, script("a")), r.park(false, script("b"))
	r.propose()
	r.lease.Renewed(r.elapsed)
	r.ServeLapsed(r.now())
	r.expectFinished("after one turn", first)
	r.ServeLapsed(r.now())
	r.expectFinished("after two", first, second)
}
