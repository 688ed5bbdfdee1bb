package cache

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/hashindex"
)

func TestTheTableAgreesWithAMap(t *testing.T) {
	const keys, steps = 20_000, 200_000
	random := rand.New(rand.NewPCG(1, 2))
	table, want, wantBytes := table{}, map[string]int64{}, 0
	for step := range int64(steps) {
		n := random.IntN(keys)
		key := strings.Repeat(fmt.Sprint(n, ":"), n%7) // empty, short and long
		k, found := table.find([]byte(key))
		if value, ok := want[key]; found != ok || found && (k.value != value || k.grantIndex != value || string(k.key()) != key) {
			t.Fatalf("step %d: %q is found: %v, and the map has %d, %v", step, key, found, value, ok)
		}
		switch growing := step < steps/3; {
		case !found && growing:
			k = table.add([]byte(key))
			k.value, k.grantIndex, want[key], wantBytes = step, step, step, wantBytes+len(key)
		case found && (!growing || step%4 == 0):
			table.remove(k)
			delete(want, key)
			wantBytes -= len(key)
		}
	}
	if table.length != len(want) || table.keyBytes != wantBytes || len(table.pages) > len(want)/pageSlots+2 {
		t.Fatalf("%d keys of %d bytes in %d pages; want %d of %d", table.length, table.keyBytes, len(table.pages), len(want), wantBytes)
	}
}

// The manual states what a key costs.
func TestAKeysSize(t *testing.T) {
	if hot, cold := unsafe.Sizeof(slot{}), unsafe.Sizeof(details{}); hot > 64 || cold > 80 {
		t.Fatalf("a slot has %d bytes, and its details %d", hot, cold)
	}
}

func TestKeysWithTheSameTagKeepTheirOwnIDs(t *testing.T) {
	b := newBench(t)
	seen, pair := map[hashindex.Search]int{}, []string(nil)
	for i := 0; pair == nil; i++ {
		p := b.counters.index.Search(fmt.Append(nil, i))
		if other, ok := seen[p]; ok {
			pair = []string{fmt.Sprint(other), fmt.Sprint(i)}
		}
		seen[p] = i
	}
	for i, key := range pair {
		b.commit(incr(key), op.Incr([]byte(key), int64(1+100*i)), b.lease(key, 2))
	}
	ops, results := []op.Op{incr(pair[0]), incr(pair[1]), incr(pair[0]), incr(pair[1])}, make([]op.Result, 4)
	for i := b.ServeIncrements(ops, results); i < len(ops); i++ {
		b.Serve(&ops[i], &results[i], new(time.Duration))
	}
	for i, want := range []int64{3, 103, 4, 104} {
		if results[i].Value() != want {
			t.Fatalf("got %+v", results)
		}
	}
}

func TestARefillFollowsACounterThatAnEvictionMoves(t *testing.T) {
	b := newBench(t, "idle", "k")
	b.drain()
	b.evict(b.counters.at(0))
	b.commit(b.Refills()...)
	if !b.serves(incr("k")) || b.serves(incr("idle")) {
		t.Fatal("the refill was lost, or the wrong key was evicted")
	}
}

func TestTheCacheGrowsWithMemory(t *testing.T) {
	for memory, want := range map[int64]int{32 << 20: 1 << 16, 1 << 30: 1_052_688, math.MaxInt64: 1 << 24} {
		if got := LimitsWithin(memory).Keys; got != want {
			t.Errorf("%d bytes give %d keys, not %d", memory, got, want)
		}
	}
}
