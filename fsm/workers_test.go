package fsm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

func pooled(name, preset string, own, first, last int64) op.Op {
	return create(name, preset, func(g *snowflake.Generator) { g.Worker = own }).WithPool(op.Pool{First: first, Count: last - first + 1})
}

func leaseOf(name, holder string, length time.Duration) op.Op {
	return op.WorkerLease([]byte(name), []byte(holder), length.Milliseconds())
}

// window requires a lease of a worker, from and until some time after the clock's.
func (h *harness) window(o op.Op, worker int64, from, until time.Duration) {
	h.t.Helper()
	res := h.run(o)
	if w, now := res.Window(), h.now.UnixMilli(); res.Code != op.OK || w.Settings.Worker != worker ||
		w.FromMs-now != from.Milliseconds() || w.UntilMs-now != until.Milliseconds() {
		h.t.Fatalf("got worker %d from %+d to %+d ms (%v), want %d from %v to %v", w.Settings.Worker, w.FromMs-now, w.UntilMs-now, res.Err(), worker, from, until)
	}
}

func TestAHolderKeepsItsWorkerAndOthersReuseIt(t *testing.T) {
	h := newHarness(t)
	h.refused(leaseOf("twitter", "a", time.Minute), "POOL")
	h.want(pooled("app", "twitter", 1023, 4, 5), 0)
	h.window(leaseOf("app", "a", time.Minute), 4, 0, time.Minute)
	h.window(leaseOf("app", "b", time.Second), 5, 0, time.Second)
	h.window(leaseOf("app", "a", time.Minute), 4, time.Minute, 2*time.Minute)
	h.refused(leaseOf("app", "c", time.Second), "free in 1000 ms")

	h.now = h.now.Add(time.Second)
	h.reopen()
	h.window(leaseOf("app", "c", time.Second), 5, 0, time.Second)
	h.refused(leaseOf("app", "b", time.Second), "NOWORKER")
	h.want(op.WorkerRelease([]byte("app"), []byte("b")), 0)
	h.want(op.WorkerRelease([]byte("app"), []byte("a")), 1)
	h.want(op.WorkerRelease([]byte("app"), []byte("a")), 0)
	h.window(leaseOf("app", "b", time.Second), 4, 119*time.Second, 120*time.Second)
}

func TestAFleetThatRestartsLeavesNoRowsBehind(t *testing.T) {
	h := newHarness(t)
	h.want(pooled("app", "twitter", 1023, 0, 2), 0)
	for i := range int64(300) {
		h.window(leaseOf("app", fmt.Sprint("pod-", i), 3*time.Second), i%3, 0, 3*time.Second)
		h.now = h.now.Add(time.Second)
	}
	if workers, holders := len(h.tableOf(workerTable)), len(h.tableOf(holderTable)); workers != 3 || holders != 3 {
		t.Errorf("%d workers and %d holders have rows", workers, holders)
	}
}

func TestAPoolNeverHasAGeneratorsOwnWorker(t *testing.T) {
	h := newHarness(t)
	h.refused(pooled("app", "twitter", 7, 0, 9), "own WORKER 7")
	h.refused(pooled("app", "twitter", 7, 8, 1023), "generator default")
	h.refused(pooled("app", "twitter", 7, 8, 1024), "from 0 to 1023")
	h.want(pooled("app", "twitter", 10, 0, 9), 0)
	h.refused(create("other", "twitter", func(g *snowflake.Generator) { g.Worker = 9 }), "POOL of the generator app")
	h.want(create("other", "discord", func(g *snowflake.Generator) { g.Worker = 9 }), 0)
	h.run(leaseOf("app", "a", time.Second))
	h.refused(pooled("app", "discord", 1000, 0, 8), "has leased workers")
}

func TestAWorkerThatChangesSidesGoesOnAboveWhatItMade(t *testing.T) {
	h := newHarness(t)
	g := snowflake.Presets()["twitter"]
	h.want(pooled("app", "twitter", 1, 0, 0), 0)
	h.window(leaseOf("app", "a", time.Minute), 0, 0, time.Minute)
	h.refused(pooled("app", "twitter", 0, 1, 1), "may be leased until 2026-03-01T12:01:00Z")
	h.now = h.now.Add(time.Minute)
	ownUntil := g.TimeAt(new(h.run(keyOp(op.KindSnowflake, "app", 100_000))).Flakes().Last)

	h.want(pooled("app", "twitter", 0, 1, 1), 0)
	h.resetTo(h.now.Add(-time.Minute))
	if parts, _ := g.Decode(h.flake("app")); parts.Worker != 0 || parts.TimestampMs < h.now.Add(time.Minute).UnixMilli() {
		t.Errorf("the generator made %+v within a window", parts)
	}
	if w := new(h.run(leaseOf("app", "a", time.Minute))).Window(); w.Settings.Worker != 1 || w.FromMs <= ownUntil {
		t.Errorf("%+v has the generator's own IDs, which reach %d", w, ownUntil)
	}
}

// The generator has made no ID, so only the window tells it where to start.
func TestAGeneratorStaysAboveItsWorkersWindowsWhenTheClockIsReset(t *testing.T) {
	h := newHarness(t)
	h.want(pooled("app", "twitter", 1, 0, 0), 0)
	h.window(leaseOf("app", "a", time.Minute), 0, 0, time.Minute)
	h.now = h.now.Add(time.Minute)
	untilMs := h.now.UnixMilli()
	h.want(pooled("app", "twitter", 0, 1, 1), 0)
	h.resetTo(h.now.Add(-time.Minute))
	if parts, _ := snowflake.Presets()["twitter"].Decode(h.flake("app")); parts.Worker != 0 || parts.TimestampMs < untilMs {
		t.Errorf("the generator made %+v within a window", parts)
	}
}

func TestARestoredPoolLeasesBeyondTheOldWindowsAndReusesItsWorkers(t *testing.T) {
	h := newHarness(t)
	h.want(pooled("app", "twitter", 1023, 0, 0), 0)
	h.recover(1)
	h.refused(leaseOf("app", "a", time.Minute), "free in 4001 ms")
	h.refused(pooled("app", "twitter", 0, 1, 1), "may be leased until")
	h.now = h.now.Add(9 * time.Second)
	h.window(leaseOf("app", "a", time.Minute), 0, op.MaxWindow-5*time.Second, op.MaxWindow)
	h.now = h.now.Add(5 * time.Second)
	h.window(leaseOf("app", "b", time.Minute), 0, op.MaxWindow-5*time.Second, op.MaxWindow)
}

func TestAnEpochInSecondsIsRefusedUnlessItIsMeantOrStored(t *testing.T) {
	inSeconds := func(name string) op.Op {
		return create(name, "twitter", func(g *snowflake.Generator) { g.EpochMs = 1288834974 })
	}
	h := format1Harness(t)
	h.want(inSeconds("old"), 0)
	h.commit(1, activation(dataformat.Newest()))
	h.want(inSeconds("old"), 0)
	h.refused(inSeconds("new"), "1288834974000 for 2010-11-04")
	h.want(inSeconds("new").MeaningItsEpoch(), 0)
}

// Two generators share workers and trade them, while the clock leaps and old copies are restored.
func TestNoTwoWindowsOfAWorkerOverlap(t *testing.T) {
	for seed := range uint64(10) {
		random, h := rand.New(rand.NewPCG(seed, 0)), newHarness(t)
		preset, names := []string{"twitter", "sonyflake"}[seed%2], []string{"x", "y"}
		var windows []op.Window
		claim := func(w op.Window) {
			for _, old := range windows {
				if old.Settings == w.Settings && old.FromMs < w.UntilMs && w.FromMs < old.UntilMs {
					t.Fatalf("seed %d: %+v overlaps %+v", seed, w, old)
				}
			}
			if unit := w.Settings.UnitMs; (w.FromMs-w.Settings.EpochMs)%unit != 0 || (w.UntilMs-w.FromMs)%unit != 0 || !w.Open() {
				t.Fatalf("seed %d: %+v is not whole ticks", seed, w)
			}
			windows = append(windows, w)
		}
		h.run(pooled("x", preset, 9, 0, 2), pooled("y", preset, 9, 1, 3))
		backup, latest := h.copy(), h.now
		for range 1500 {
			name, holder := names[random.IntN(2)], fmt.Sprint(random.IntN(6))
			h.now = h.now.Add(time.Duration(1+random.IntN(20_000)) * time.Millisecond)
			if h.now.After(latest) {
				latest = h.now
			}
			switch n := random.IntN(100); {
			case n < 70:
				if res := h.run(leaseOf(name, holder, time.Duration(1+random.IntN(300_000))*time.Millisecond)); res.Code == op.OK {
					claim(res.Window())
				}
			case n < 85:
				h.run(op.WorkerRelease([]byte(name), []byte(holder)))
			case n < 90:
				first := random.Int64N(4)
				h.run(pooled(name, preset, 9, first, first+random.Int64N(3)))
			case n < 94:
				h.resetTo(h.now.Add(-time.Duration(random.IntN(100)) * time.Second))
			case n < 96:
				backup = h.copy()
			default:
				h = backup.copy()
				h.now = latest
				h.recover(1)
			}
		}
		if len(windows) < 300 {
			t.Fatalf("seed %d: only %d windows", seed, len(windows))
		}
	}
}

func TestNoWorkerIsLeasedBeforeTheTimeOfARestore(t *testing.T) {
	h := newHarness(t)
	h.want(pooled("app", "twitter", 1023, 0, 9), 0)
	today := h.now
	h.now = today.Add(day)
	h.recover(1)
	h.resetTo(today)
	h.refused(leaseOf("app", "a", time.Second), "before 2026-03-02T12:00:04Z")
}

func TestWorkerLeasesLeaveOutEndedWindowsAndHaveABound(t *testing.T) {
	h := newHarness(t)
	h.run(pooled("g", "twitter", 1023, 0, 9))
	h.run(leaseOf("g", "a", time.Minute), leaseOf("g", "b", time.Minute), leaseOf("g", "c", time.Second))
	nowMs := h.now.Add(2 * time.Second).UnixMilli()
	untilMs := h.now.Add(time.Minute).UnixMilli()
	want := []WorkerLease{{"g", "a", 0, untilMs}, {"g", "b", 1, untilMs}}
	for _, limit := range []int{1, 2} {
		if got, more := h.WorkerLeases(nowMs, limit); !slices.Equal(got, want[:limit]) || more != (limit == 1) {
			t.Errorf("with a limit of %d: got %v, and more: %t", limit, got, more)
		}
	}
}
