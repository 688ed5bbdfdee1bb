package issuer

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func randomPipeline(t *testing.T, random *rand.Rand) (ops []fsm.Op) {
	options := [][2]string{
		{"MODE", "gapless"}, {"MODE", "ordered"}, {"MODE", "ordered"}, {"STEP", "3"}, {"STEP", "adaptive"}, {"INCREMENT", "5"},
		{"INCREMENT", "1"}, {"OFFSET", "2"}, {"MAX", "300"}, {"MAX", "none"}, {"REWIND", "allow"}, {"PROTECT", "yes"}, {"PROTECT", "no"},
	}
	for i := range 1 + random.IntN(12) {
		key := string(rune('a' + random.IntN(3)))
		next := incr(key)
		switch option := options[random.IntN(len(options))]; random.IntN(100) {
		case 0:
			next = rule(t, key, option[0], option[1])
		case 1:
			next = rule(t, "*", option[0], option[1])
		case 2:
			next = op(fsm.OpRuleDel, key, 0)
		case 3:
			next = op(fsm.OpSet, key, random.Int64N(400))
		case 4:
			next = op(fsm.OpDel, key, 0)
		case 5:
			next = op(fsm.OpSize, "", 0)
		case 6, 7:
			next = fsm.Op{Kind: fsm.OpExpire, Key: next.Key, M: 1<<42 + random.Int64N(1000)}
		case 8, 9, 10:
			next.N = random.Int64N(80) - 5
		case 11, 12, 13:
			next.Kind = fsm.OpNext
		case 14, 15, 16, 17, 18, 19:
			next.Kind = fsm.OpGet
		}
		if i > 0 && random.IntN(4) == 0 {
			next.Flags |= fsm.Joined
		}
		ops = append(ops, next)
	}
	return ops
}

// Without a fault, nobody can tell the leader's cache from a store that commits everything.
func TestTheCacheIsInvisible(t *testing.T) {
	n, random := startNodes(t, 1)[0], rand.New(rand.NewPCG(1, 1))
	plain, err := fsm.Open(filepath.Join(t.TempDir(), "plain"), "plain", func(err error) { panic(err) })
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = plain.Close() }()
	const pipelines = 1500
	cached := 0
	for i := range uint64(pipelines) {
		ops := randomPipeline(t, random)
		entry := fsm.Entry{Header: fsm.Header{Kind: fsm.Renew}, Batch: fsm.Batch{Requests: []fsm.Request{{Ops: ops}}}}
		outcome, err := plain.Apply(i+1, 0, entry.Encode())
		if err != nil {
			t.Fatal(err)
		}
		got, waits := make([]fsm.Result, len(ops)), n.stats.RangeWaits.Load()
		if n.Do("", ops, got); n.stats.RangeWaits.Load() == waits {
			cached++
		}
		for j, want := range outcome.Results[0] {
			if want.K = got[j].K; got[j] != want { // K is a time or an index
				t.Fatalf("pipeline %d, operation %d of %+v: got %+v, want %+v", i, j, ops, got[j], want)
			}
		}
		if i%300 == 299 {
			n.stop()
			n.start()
		}
	}
	if cached < pipelines/20 {
		t.Fatalf("only %d pipelines came from the cache", cached)
	}
}

func TestADaysKeyNeedsFewCommits(t *testing.T) {
	n := startNodes(t, 1)[0]
	const orders = 20_000
	for i := range int64(orders) {
		ops, results := []fsm.Op{incr("day"), expireIn("day", 24*time.Hour)}, make([]fsm.Result, 2)
		if i%2 == 0 {
			ops[1].Flags |= fsm.Joined
		}
		if n.Do("", ops, results); results[0].N != i+1 || results[1].N != 1 {
			t.Fatalf("order %d: %+v", i+1, results)
		}
	}
	if n.entries() > orders/20 {
		t.Fatalf("%d orders took %d commits", orders, n.entries())
	}
}

func TestGaplessRequestsShareCommits(t *testing.T) {
	n := startNodes(t, 1)[0]
	n.must(rule(t, "k", "MODE", "gapless"))
	const clients, each = 50, 40
	var group sync.WaitGroup
	for range clients {
		group.Go(func() {
			for range each {
				if _, err := n.One("", incr("k")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	stored, _ := n.node.Store().Read(new(op(fsm.OpGet, "k", 0)), 0)
	if stored.N != clients*each || n.entries() > clients*each/4 {
		t.Fatalf("the store has %d after %d commits", stored.N, n.entries())
	}
}

func TestAnIdleKeyGivesItsRangeBackAndAnExpiredOneGoes(t *testing.T) {
	n := startNodes(t, 1)[0]
	n.must(incr("k"), incr("k"), incr("brief"), expireIn("brief", time.Millisecond))
	if d := Describe(new(n.must(incr("k"), op(fsm.OpInfo, "k", 0)))); d.Value != 3 || d.Reserved != 34 || d.Step != 32 {
		t.Fatalf("got %+v", d)
	}
	testcluster.Eventually(t, "the give-back and the sweep", func() error {
		store := n.node.Store()
		if stored, _ := store.Read(new(op(fsm.OpGet, "k", 0)), 0); stored.N != 3 || store.State().Keys != 1 {
			return fmt.Errorf("the store has %d, and %d keys", stored.N, store.State().Keys)
		}
		return nil
	})
}

func TestEvictionFromAFullCacheSkipsNothing(t *testing.T) {
	n := startNodes(t, 1)[0]
	var ops []fsm.Op
	for i := range 3 * maxKeyBytes / 2 / fsm.MaxKeyBytes {
		ops = append(ops, incr(fmt.Sprintf("%0*d", fsm.MaxKeyBytes, i)))
	}
	results := make([]fsm.Result, len(ops))
	for want := int64(1); want <= 4; want++ {
		n.Do("", ops, results)
		for i := range results {
			if results[i].N != want {
				t.Fatalf("key %d: got %+v, want %d", i, results[i], want)
			}
		}
	}
}

func TestNewLocalKeysShareCommitsAndDroppedOnesLeave(t *testing.T) {
	n := startNodes(t, 1)[0]
	const keys = 500
	ops := []fsm.Op{rule(t, "*", "MODE", "local")}
	for i := range keys {
		ops = append(ops, incr(fmt.Sprint(i)))
	}
	if n.must(ops...); n.entries() > keys/4 {
		t.Fatalf("%d keys took %d commits", keys, n.entries())
	}
	n.must(op(fsm.OpDrop, "0", 0))
	if id := n.must(incr("0")).N; id != 1 {
		t.Fatalf("a dropped key went on with %d", id)
	}
	n.local.mu.RLock()
	defer n.local.mu.RUnlock()
	if len(n.local.keys) > keys/2 {
		t.Fatalf("the node still holds %d keys", len(n.local.keys))
	}
}

func TestTheLogNamesTheCounterThatRunsOutFirst(t *testing.T) {
	n := startNodes(t, 1)[0]
	n.must(rule(t, "small", "MAX", "1000"), rule(t, "medium", "MAX", "100000"))
	n.must(op(fsm.OpIncr, "medium", 100), op(fsm.OpIncr, "small", 100), incr("medium"), incr("small"), incr("large"), incr("large"))
	n.awaitLog("key=small time_left=")
}
