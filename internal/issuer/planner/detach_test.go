package planner

import (
	"slices"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

func TestAParkedCallLetsGoOfItsSendersMemory(t *testing.T) {
	r := newRig(t, cache.DefaultLimits)
	ops, results := []op.Op{op.Incr([]byte("k"), 1)}, make([]op.Result, 1)
	call := &pipeline.Call{Ops: ops, Results: results, Finish: func(error) {}}
	call.Detach = func() { call.Ops, call.Results = slices.Clone(ops), slices.Clone(results) }
	if r.Submit(call, r.now()) {
		t.Fatal("a new key was served from the cache")
	}
	ops[0] = op.Incr([]byte("k"), 100)
	r.settle()
	if call.Results[0].Value() != 1 || results[0] != (op.Result{}) {
		t.Fatalf("the call got %+v, and its sender %+v", call.Results[0], results[0])
	}
}
