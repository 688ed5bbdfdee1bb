package planner

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/tenure"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// A rig drives a planner by hand over a real store. Its log is the store itself.
type rig struct {
	*Planner
	t       testing.TB
	store   *fsm.Store
	limits  cache.Limits
	lease   *tenure.Lease
	elapsed time.Duration
	calls   uint64
}

func newStore(t testing.TB, format dataformat.Version) *fsm.Store {
	store := fsm.InMemory(fsm.FormatLimits)
	if format > dataformat.V1 {
		apply(t, store, op.Entry{Header: op.Header{Kind: op.Activate}, Format: format})
	}
	return store
}

func newRig(t testing.TB, limits cache.Limits) *rig { return newRigIn(t, dataformat.Newest(), limits) }

func newRigIn(t testing.TB, format dataformat.Version, limits cache.Limits) *rig {
	r := &rig{t: t, store: newStore(t, format), limits: limits}
	r.beginTenure()
	return r
}

func (r *rig) beginTenure() {
	r.lease = &tenure.Lease{Least: 400 * time.Millisecond}
	r.Planner = New(Config{
		Store: r.store, Lease: r.lease.Held, Limits: r.limits, Random: rand.New(rand.NewPCG(1, 2)).Uint32,
		ZoneOffset: func(string, int64) (int64, bool) { return 0, true },
	}, r.elapsed)
}

func (r *rig) now() pipeline.Instant {
	return pipeline.Instant{Elapsed: r.elapsed, UnixMs: epoch.Add(r.elapsed).UnixMilli()}
}

func apply(t testing.TB, store *fsm.Store, entry op.Entry) [][]op.Result {
	t.Helper()
	entry.Format = max(entry.Format, store.State().Format)
	outcome, err := store.Apply(store.State().Applied+1, 0, entry.Encode())
	if err != nil {
		t.Fatal(err)
	}
	return outcome.Results
}

func renewal(batch op.Batch) op.Entry {
	return op.Entry{Header: op.Header{Kind: op.Renew}, Batch: batch}
}

func (r *rig) commit(round *Round, batch op.Batch, proposedAt time.Duration) {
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

func (r *rig) newCall(ops []op.Op, finish func(error)) *pipeline.Call {
	r.calls++
	return &pipeline.Call{
		ID: op.RequestID{Session: r.calls, Seq: 1}, Generation: r.store.Generation(),
		Ops: ops, Results: make([]op.Result, len(ops)), Finish: finish,
	}
}

// do runs a pipeline to its end, and reports whether the cache answered all of it.
func (r *rig) do(ops ...op.Op) (results []op.Result, cached bool) {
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
	res, _ := r.store.Read(&op.Op{Kind: op.KindGet, Key: []byte(key)}, 0)
	if res.Code != op.OK {
		return -1
	}
	return res.Reading().Value
}

func incr(key string) op.Op { return op.Incr([]byte(key), 1) }

func expireIn(key string, d time.Duration) op.Op {
	return op.Op{Kind: op.KindExpire, Flags: op.Relative, Key: []byte(key)}.WithDeadline(d.Milliseconds())
}

func ruleOp(t testing.TB, pattern, option, value string) op.Op {
	var patch rule.Patch
	if err := patch.Set(option, value); err != nil {
		t.Fatal(err)
	}
	return patch.Op([]byte(pattern))
}
