package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	schedules = flag.Uint64("schedules", 100, "how many schedules to play")
	firstSeed = flag.Uint64("first", 1, "the seed of the first schedule")
	seed      = flag.Uint64("seed", 0, "play this schedule alone, and print its trace")
)

// mustHappen keeps the schedules from going tame unnoticed.
var mustHappen = []string{
	"bare renewal", "deferred", "ledger entry", "long change", "undone script", "worker lease",
	"activation", "cache hit", "clock step", "crash", "election", "exact operation", "installation", "leap", "long pause",
	"lost reply", "no leader", "partition", "pause", "release", "reset", "retry", "truncation", "unknown",
}

func TestSchedules(t *testing.T) {
	if *seed != 0 {
		if _, err := Run(*seed, os.Stdout); err != nil {
			t.Fatal(err)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // the heap is tiny, and the collector would take half the time
	var (
		played  atomic.Uint64
		players sync.WaitGroup
		mu      sync.Mutex // guards total
		total   = Counts{}
	)
	for range runtime.GOMAXPROCS(0) {
		players.Go(func() {
			for n := played.Add(1); n <= *schedules && !t.Failed(); n = played.Add(1) {
				counts, err := Run(*firstSeed+n-1, nil)
				if err != nil {
					t.Errorf("%v\nto replay it: make simulate ARGS='-seed %d'", err, *firstSeed+n-1)
				}
				mu.Lock()
				for what, count := range counts {
					total[what] += count
				}
				mu.Unlock()
			}
		})
	}
	players.Wait()
	if t.Failed() {
		return
	}
	var summary strings.Builder
	for _, what := range slices.Sorted(maps.Keys(total)) {
		fmt.Fprintf(&summary, "\n%12d %s", total[what], what)
	}
	t.Log(summary.String())
	for _, what := range mustHappen {
		if total[what] == 0 {
			t.Errorf("no schedule had a %q", what)
		}
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	trace := func(seed uint64) string {
		var out strings.Builder
		if _, err := Run(seed, &out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	previous := ""
	for seed := range uint64(5) {
		first := trace(seed)
		if first != trace(seed) {
			t.Fatalf("seed %d gave two different traces", seed)
		}
		if first == previous {
			t.Fatalf("seed %d gave the trace of the seed before it", seed)
		}
		previous = first
	}
}
