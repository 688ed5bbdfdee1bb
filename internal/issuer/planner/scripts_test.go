package planner

import (
	"slices"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

// goScripts are scripts by name. None is quick.
type goScripts map[string]func(pipeline.ScriptRun) pipeline.ScriptEnd

func (s goScripts) Run(o *op.Op, run pipeline.ScriptRun) pipeline.ScriptEnd {
	if run.Quick {
		return pipeline.ScriptEnd{Void: true}
	}
	return s[string(o.Key)](run)
}

func script(name string) op.Op { return op.Script([]byte(name), nil) }

// noLock suits a rig, which has one goroutine.
type noLock struct{}

func (noLock) Lock()   {}
func (noLock) Unlock() {}

var (
	endsAtOnce    = pipeline.ScriptEnd{Reply: "+OK\r\n"}
	fillsItsRound = pipeline.ScriptEnd{Cost: pipeline.ScriptCost{Steps: turnSteps}}
)

func newScriptRig(t *testing.T, scripts goScripts) *rig {
	r := newRig(t, cache.DefaultLimits)
	r.cfg.Scripts, r.cfg.Lock = scripts, noLock{}
	r.do(ruleOp(t, "g", "MODE", "gapless"))
	return r
}

func (r *rig) park(ops ...op.Op) *pipeline.Call {
	call := r.newCall(ops, func(error) {})
	r.Submit(call, r.now())
	return call
}

func (r *rig) parkRetry(first *pipeline.Call) {
	retry := r.newCall(first.Ops, func(error) {})
	retry.ID, retry.Retry = first.ID, true
	r.Submit(retry, r.now())
}

func takeFromG(run pipeline.ScriptRun) pipeline.ScriptEnd {
	run.Commands.Do([]op.Op{incr("g")}, make([]op.Result, 1))
	return endsAtOnce
}

func TestAScriptThatItsRetryHasOvertakenRunsOnce(t *testing.T) {
	scripts := goScripts{"take": takeFromG}
	r := newScriptRig(t, scripts)
	r.park(script("long"))
	first := r.park(script("take"))
	scripts["long"] = func(pipeline.ScriptRun) pipeline.ScriptEnd {
		r.parkRetry(first)
		return fillsItsRound
	}
	r.settle()
	if got := r.stored("g"); got != 1 {
		t.Fatalf("one request took %d gapless IDs", got)
	}
}

func TestARuleChangeThatItsRetryHasOvertakenRunsOnce(t *testing.T) {
	r := newScriptRig(t, nil)
	r.limits.RoundLeases = 1
	r.beginTenure()
	for range 3 {
		r.do(incr("a1"), incr("a2"), incr("a3"))
	}
	bulk := slices.Repeat([]op.Op{{Kind: op.KindGet, Key: []byte("other")}}, maxRoundOps)
	r.park(ruleOp(t, "a*", "MAX", "999")) // its drain takes three rounds
	r.park(bulk...)
	first := r.park(ruleOp(t, "b*", "MAX", "999"), incr("g"))
	r.park(bulk...)
	round := r.Plan(r.now())
	batch, _ := round.Batch()
	r.commit(round, batch, r.elapsed)
	r.parkRetry(first)
	r.settle()
	if got := r.stored("g"); got != 1 {
		t.Fatalf("one request took %d gapless IDs", got)
	}
}

func TestLaterScriptsDoNotStarveOneThatWaits(t *testing.T) {
	const arrivals = 100
	scripts, later, overtaken := goScripts{}, 0, 0
	r := newScriptRig(t, scripts)
	scripts["long"] = func(pipeline.ScriptRun) pipeline.ScriptEnd {
		if later++; later <= arrivals {
			r.park(script("long"))
		}
		return fillsItsRound
	}
	scripts["short"] = func(pipeline.ScriptRun) pipeline.ScriptEnd {
		overtaken = later - 1
		return endsAtOnce
	}
	r.park(script("long"))
	r.park(script("short"))
	r.settle()
	if overtaken > 0 {
		t.Fatalf("%d scripts that came later ran first", overtaken)
	}
}

func TestVoidScriptsInABlockDoNotEachReplayIt(t *testing.T) {
	const n = 300
	r := newScriptRig(t, goScripts{"void": func(pipeline.ScriptRun) pipeline.ScriptEnd { return pipeline.ScriptEnd{Void: true} }})
	block := []op.Op{incr("g")}
	for range n {
		block = append(block, script("void").With(op.Joined))
	}
	d := draft{planner: r.Planner, round: &Round{cfg: &r.cfg}}
	d.add(parkedCall{Call: r.newCall(block, func(error) {})})
	d.endTrial()
	if tried := d.steps / storeSteps; tried > 10*n {
		t.Fatalf("a block of %d operations ran %d in trials", len(block), tried)
	}
}

func TestAScriptThatFailsKeepsNoGaplessNumber(t *testing.T) {
	failAfter := func(keys ...string) func(pipeline.ScriptRun) pipeline.ScriptEnd {
		return func(run pipeline.ScriptRun) pipeline.ScriptEnd {
			for _, key := range keys {
				run.Commands.Do([]op.Op{incr(key)}, make([]op.Result, 1))
			}
			return pipeline.ScriptEnd{Reply: "-ERR it has failed\r\n"}
		}
	}
	failAfterSet := func(run pipeline.ScriptRun) pipeline.ScriptEnd {
		run.Commands.Do([]op.Op{op.Set([]byte("g"), 1)}, make([]op.Result, 1))
		return failAfter()(run)
	}
	r := newScriptRig(t, goScripts{"gapless": failAfter("g", "undone"), "set": failAfterSet, "ordered": failAfter("kept"), "take": takeFromG})
	failed := r.park(script("gapless"))
	r.park(script("set"))
	r.park(script("ordered"))
	r.park(script("take"))
	r.settle()
	if reply := failed.Results[0].ScriptReply().Reply; r.stored("g") != 1 || r.stored("undone") > 0 || r.stored("kept") != 1 || reply != "-ERR it has failed\r\n" {
		t.Fatalf("the keys are at %d, %d and %d, after the reply %q", r.stored("g"), r.stored("undone"), r.stored("kept"), reply)
	}
}
