package cache

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/pipeline"
)

// A bench is a cache with range leases from a real store.
type bench struct {
	*Cache
	t     *testing.T
	store *fsm.Store
}

var flake = op.Snowflake([]byte(op.DefaultGenerator), 1)

// newBench leases the default generator, and each key after its ID 2.
func newBench(t *testing.T, keys ...string) *bench {
	store := fsm.InMemory(fsm.FormatLimits)
	activation := op.Entry{Header: op.Header{Kind: op.Activate}, Format: dataformat.Newest()}
	if _, err := store.Apply(1, 0, activation.Encode()); err != nil {
		t.Fatal(err)
	}
	now := pipeline.Instant{UnixMs: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).UnixMilli()}
	b := &bench{New(store, DefaultLimits, func() uint32 { return 0 }, func(string, int64) (int64, bool) { return 0, true }, now), t, store}
	for _, key := range keys {
		b.commit(incr(key), incr(key), b.lease(key, 2))
	}
	first := flake
	b.Seed(&first)
	b.commit(append([]op.Op{first}, b.Refills()...)...)
	b.Confirm(flake.Key)
	return b
}

func incr(key string) op.Op { return op.Incr([]byte(key), 1) }

func (b *bench) apply(ops ...op.Op) []op.Result {
	entry := op.Entry{Header: op.Header{Kind: op.Renew}, Batch: op.Batch{NowMs: b.now.UnixMs, Requests: []op.Request{{Ops: ops}}}}
	entry.Format = b.store.State().Format
	outcome, err := b.store.Apply(b.store.State().Applied+1, 0, entry.Encode())
	if err != nil {
		b.t.Fatal(err)
	}
	return outcome.Results[0]
}

func (b *bench) commit(ops ...op.Op) {
	for i, res := range b.apply(ops...) {
		b.Install(&ops[i], &res)
	}
}

func (b *bench) lease(key string, taken int64) op.Op {
	o, admitted := b.Lease([]byte(key), taken)
	if !admitted {
		b.t.Fatalf("%s has no place", key)
	}
	return o
}

func (b *bench) serves(o op.Op) bool {
	return b.Serve(&o, new(op.Result), new(time.Duration)) == Served
}

// drain serves k until its range lease has run out, and returns the last ID.
func (b *bench) drain() (last int64) {
	for {
		o, res := incr("k"), new(op.Result)
		if b.Serve(&o, res, new(time.Duration)) != Served {
			return last
		}
		last = res.Value()
	}
}

func TestAGiveBackReachesExactlyItsScope(t *testing.T) {
	all := []string{"a", "ab", "b", op.DefaultGenerator}
	for _, c := range []struct {
		scope op.Scope
		key   string
		kept  []string
	}{
		{op.OneCounter, "a", all[1:]},
		{op.MatchingCounters, "a", all[1:]},
		{op.OneGenerator, "twitter", all[:3]}, // another name for the same settings
		{op.OneGenerator, "discord", all},
		{op.AllGenerators, "", all[:3]},
		{op.KeySpace, "a", all},
		{op.CatalogOnly, "a", all},
		{op.WholeStore, "", all[:3]}, // its counters are for a drain
	} {
		b := newBench(t, all[:3]...)
		b.GiveBack(c.scope, []byte(c.key))
		var kept []string
		for _, o := range []op.Op{incr("a"), incr("ab"), incr("b"), flake} {
			if b.serves(o) {
				kept = append(kept, string(o.Key))
			}
		}
		if giveBacks := b.GiveBacks(); !slices.Equal(kept, c.kept) || len(giveBacks) != len(all)-len(kept) {
			t.Errorf("scope %d of %q: still serves %q, after %d give-backs", c.scope, c.key, kept, len(giveBacks))
		}
	}
}

func TestOnlyCommittedIDsAreServed(t *testing.T) {
	b := newBench(t, "k")
	if last := b.drain(); last != 34 || !b.Urgent() {
		t.Fatalf("served up to %d; urgent: %v", last, b.Urgent())
	}
	refills := b.Refills()
	if last := b.drain(); last != 0 || b.Urgent() || len(b.Refills()) > 0 {
		t.Fatalf("with the refill on its way: served up to %d, or asked again", last)
	}
	b.commit(refills...)
	if last, stored := b.drain(), b.apply(op.Op{Kind: op.KindGet, Key: []byte("k")})[0]; last <= 34 || last != stored.Value() {
		t.Fatalf("served up to %d, and the store has %+v", last, stored)
	}
}

func TestARefillDoesNotReviveARangeLeaseThatHasEnded(t *testing.T) {
	b := newBench(t, "k")
	b.drain()
	refills := b.Refills()
	b.GiveBack(op.OneCounter, []byte("k"))
	b.commit(refills...)
	if b.serves(incr("k")) {
		t.Fatal("an ID was served after the give-back")
	}
}

func TestUndoTakesBackIDsAndPositions(t *testing.T) {
	b := newBench(t, "k")
	block := func() (results []op.Result) {
		for _, o := range []op.Op{incr("k"), flake, incr("k")} {
			b.Save(&o)
			results = append(results, op.Result{})
			b.Serve(&o, &results[len(results)-1], new(time.Duration))
		}
		return results
	}
	undone := block()
	b.Undo()
	kept := block()
	b.Keep()
	b.Undo()
	if next := block(); !slices.Equal(undone, kept) || kept[2].Value() != 4 || next[0].Value() != 5 || next[1] == kept[1] {
		t.Fatalf("undone %+v, kept %+v, next %+v", undone, kept, next)
	}
}

func TestTheCacheFollowsAGaplessKeyWithoutTheStore(t *testing.T) {
	b, key := newBench(t), []byte("k")
	var patch rule.Patch
	if err := patch.Set("MODE", "gapless"); err != nil {
		t.Fatal(err)
	}
	b.commit(patch.Op(key), incr("k"), incr("k"), b.lease("k", 2))
	followed := b.Follow(new(op.Incr(key, 40)))
	if k, _ := b.counters.find(key); !followed || k.value != 42 || b.serves(incr("k")) {
		t.Fatalf("followed: %v, to %d", followed, k.value)
	}
	if b.Follow(new(op.Incr(key, math.MaxInt64))) || b.Follow(new(incr("k"))) {
		t.Fatal("it has followed an overflow, or gone on after one")
	}
}
