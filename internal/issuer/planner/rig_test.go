package planner

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/leaderlease"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/rows"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// A rig drives a planner by hand over a real store. Its log is the store itself.
type rig struct {
	*Planner
	t       testing.TB
	store   *fsm.Store
	limits  cache.Limits
	lease   *leaderlease.Lease
	elapsed time.Duration
	calls   uint64
}

func newStore(t testing.TB, format fsm.Version) *fsm.Store {
	store, err := fsm.NewStore(rows.InMemory())
	if err != nil {
		t.Fatal(err)
	}
	if format > fsm.Format1 {
		apply(t, store, fsm.Entry{Header: fsm.Header{Kind: fsm.Activate}, Format: format})
	}
	return store
}

func newRig(t testing.TB, limits cache.Limits) *rig { return newRigIn(t, fsm.Newest(), limits) }

func newRigIn(t testing.TB, format fsm.Version, limits cache.Limits) *rig {
	r := &rig{t: t, store: newStore(t, format), limits: limits}
	r.beginTenure()
	return r
}

func (r *rig) beginTenure() {
	r.lease = &leaderlease.Lease{Length: 400 * time.Millisecond}
	r.Planner = New(Config{
		Store: r.store, Lease: r.lease.Held, Limits: r.limits, Random: rand.New(rand.NewPCG(1, 2)).Uint32,
		ZoneOffset: func(string, int64) (int64, bool) { return 0, true },
	}, r.elapsed)
}

func (r *rig) now() pipeline.Instant {
	return pipeline.Instant{Elapsed: r.elapsed, UnixMs: epoch.Add(r.elapsed).UnixMilli()}
}

func apply(t testing.TB, store *fsm.Store, entry fsm.Entry) [][]fsm.Result {
	t.Helper()
	entry.Format = max(entry.Format, store.State().Format)
	outcome, err := store.Apply(store.State().Applied+1, 0, entry.Encode())
	if err != nil {
		t.Fatal(err)
	}
	return outcome.Results
}

func renewal(batch fsm.Batch) fsm.Entry {
	return fsm.Entry{Header: fsm.Header{Kind: fsm.Renew}, Batch: batch}
}

func (r *rig) commit(round *Round, batch fsm.Batch, proposedAt time.Duration) {
	results := apply(r.t, r.store, renewal(batch))
	r.lease.Renewed(proposedAt)
	r.Complete(results, r.now())
	round.Answer()
}

// settle commits rounds for as long as one is due.
func (r *rig) settle() {
	for due := true; due; {
		round := r.Plan(r.now())
		if batch, ok := round.Batch(); ok {
			r.commit(round, batch, r.elapsed)
		}
		due = r.Due() && !round.Last
	}
}

func (r *rig) newCall(ops []fsm.Op, finish func(error)) *pipeline.Call {
	r.calls++
	return &pipeline.Call{
		ID: fsm.RequestID{Session: r.calls, Seq: 1}, Generation: r.store.Generation(),
		Ops: ops, Results: make([]fsm.Result, len(ops)), Finish: finish,
	}
}

// do runs a pipeline to its end, and reports whether the cache answered all of it.
func (r *rig) do(ops ...fsm.Op) (results []fsm.Result, cached bool) {
	r.t.Helper()
	finished := false
	call := r.newCall(ops, func(err error) { finished = err == nil })
	cached = r.Submit(call, r.now())
	if r.Due() {
		r.settle()
	}
	if finished == cached {
		r.t.Fatalf("%+v was answered twice, or not at all", ops)
	}
	return call.Results, cached
}

// pass lets time go by, tick by tick.
func (r *rig) pass(d time.Duration) {
	for ; d > 0; d -= TickInterval {
		r.elapsed += min(d, TickInterval)
		r.Tick()
		r.settle()
	}
}

// handOver ends the tenure in good order, and begins another.
func (r *rig) handOver() {
	r.Resign()
	r.settle()
	r.beginTenure()
}

// stored is a counter's value in the store, with any range lease, or -1.
func (r *rig) stored(key string) int64 {
	res, _ := r.store.Read(&fsm.Op{Kind: fsm.OpGet, Key: []byte(key)}, 0)
	if res.Code != fsm.OK {
		return -1
	}
	return res.Reading().Value
}

func incr(key string) fsm.Op { return fsm.IncrOp([]byte(key), 1) }

func expireIn(key string, d time.Duration) fsm.Op {
	return fsm.Op{Kind: fsm.OpExpire, Flags: fsm.Relative, Key: []byte(key)}.WithDeadline(d.Milliseconds())
}

func rule(t testing.TB, pattern, option, value string) fsm.Op {
	var patch fsm.RulePatch
	if err := patch.Set(option, value); err != nil {
		t.Fatal(err)
	}
	return fsm.RuleSetOp([]byte(pattern), &patch)
}
