package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
)

func longPipeline() []op.Op { return slices.Repeat([]op.Op{incr("g")}, 1000) }

// fullLogRig has a log that is full from the second commit on.
func fullLogRig(t *testing.T) (*rig, *pipeline.Room) {
	r := newScriptRig(t, goScripts{"take": takeFromG})
	room := &pipeline.Room{MaxLoggedBytes: r.store.State().LoggedBytes + 1}
	r.cfg.Room = func() pipeline.Room { return *room }
	r.do(longPipeline()...)
	return r, room
}

func TestLargeCallsWaitWhileTheLogIsFullAndSmallOnesGoOn(t *testing.T) {
	r, room := fullLogRig(t)
	long, scripted := r.park(longPipeline()...), r.park(script("take"))
	r.pass(TickInterval)
	if results, _ := r.do(incr("g")); results[0].Value() != 1001 || r.Parked() != 2 || r.Due() {
		t.Fatalf("a small call got %+v, with %d calls parked", results[0], r.Parked())
	}
	room.MaxLoggedBytes += 1 << 20
	r.pass(TickInterval)
	if last := long.Results[999]; last.Value() != 2001 || scripted.Results[0].Code != op.OK || r.stored("g") != 2002 {
		t.Fatalf("once there was room: %+v and %+v", last, scripted.Results[0])
	}
}

func TestALargeCallIsDeferredAndAtLastRefusedIfTheLogStaysFull(t *testing.T) {
	r, _ := fullLogRig(t)
	call := r.park(longPipeline()...)
	if r.pass(time.Second); pipeline.FirstDeferred(call.Results) != 0 || r.Parked() != 0 {
		t.Fatalf("after a second: %+v", call.Results[0])
	}
	r.pass(maxFullLogTime)
	if results, _ := r.do(longPipeline()...); results[999].Cause() != op.Full || r.stored("g") != 1000 {
		t.Fatalf("in the end: %+v, and the key is at %d", results[999], r.stored("g"))
	}
}

func TestRoundsAreSmallWhileTheLogIsFull(t *testing.T) {
	r, _ := fullLogRig(t)
	for range 100 {
		r.park(incr(strings.Repeat("k", 1000)))
	}
	if callers := r.Plan(r.now()).Callers(); callers == 0 || callers > 5 {
		t.Fatalf("a round took %d calls", callers)
	}
}

func TestAnEntryHasNoResultsOfALargeBlockOfReads(t *testing.T) {
	r := newScriptRig(t, nil)
	r.do(incr("g"), incr("k"))
	ops := slices.Repeat([]op.Op{{Kind: op.KindInfo, Key: []byte("k"), Flags: op.Joined}}, 10_000)
	ops[0], ops[1].Flags = incr("g"), 0
	r.park(ops...)
	if batch, _ := r.Plan(r.now()).Batch(); len(batch.Requests[1].Served) > 2*len(ops) {
		t.Fatalf("the entry has %d bytes of results", len(batch.Requests[1].Served))
	}
}

func TestASmallDiskSplitsAPipelineAndRefusesALargeBlock(t *testing.T) {
	r := newScriptRig(t, nil)
	r.cfg.Room = func() pipeline.Room { return pipeline.Room{MaxCallBytes: 100*entryBytes([]op.Op{incr("g")}) + 1} }
	if results, _ := r.do(longPipeline()...); pipeline.FirstDeferred(results) != 100 || r.stored("g") != 100 {
		t.Fatalf("a pipeline was deferred from %d on, and the key is at %d", pipeline.FirstDeferred(results), r.stored("g"))
	}
	block := slices.Repeat([]op.Op{incr("g").With(op.Joined)}, 101)
	if results, _ := r.do(append(block, incr("g"))...); results[0].Cause() != op.Full || results[101].Value() != 101 {
		t.Fatalf("a block got %+v, and the command after it %+v", results[0], results[101])
	}
}

func TestASmallDiskBoundsAScriptsEffects(t *testing.T) {
	last := make([]op.Result, 1)
	r := newScriptRig(t, goScripts{"loop": func(run pipeline.ScriptRun) pipeline.ScriptEnd {
		for range 200 {
			run.Commands.Do([]op.Op{incr("g")}, last)
		}
		return endsAtOnce
	}})
	r.cfg.Room = func() pipeline.Room { return pipeline.Room{MaxCallBytes: 100*entryBytes([]op.Op{incr("g")}) + 1} }
	if r.do(script("loop")); last[0].Cause() != op.Full || r.stored("g") != 100 {
		t.Fatalf("the last command got %+v, and the key is at %d", last[0], r.stored("g"))
	}
}

func TestLongKeysAreGivenBackInSmallEntries(t *testing.T) {
	r := newScriptRig(t, nil)
	for i := range 2000 {
		key := fmt.Sprintf("%01000d", i)
		r.do(incr(key), incr(key))
	}
	r.Resign()
	if batch, _ := r.Plan(r.now()).Batch(); len(batch.Requests[0].Ops) == 0 || entryBytes(batch.Requests[0].Ops) > 600<<10 {
		t.Fatalf("an entry gives back %d keys", len(batch.Requests[0].Ops))
	}
}
