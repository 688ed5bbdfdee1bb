package cache

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

// formatted returns a cache that knows the key k, after an ID.
func formatted(t *testing.T, format string, value int64) *bench {
	b := newBench(t)
	var patch rule.Patch
	if err := patch.Set("FORMAT", format); err != nil {
		t.Fatal(err)
	}
	b.commit(patch.Op(next.Key), op.Raise(next.Key, value-1), next, b.lease("k", 1))
	return b
}

var next = op.Op{Kind: op.KindNext, Key: []byte("k")}

func TestTheCacheServesACodeAndLeavesItsCipherToTheCaller(t *testing.T) {
	b := formatted(t, "{code:8}", 1)
	var res op.Result
	if answer := b.Serve(&next, &res, new(time.Duration)); answer != Served || res.Issue().Last != 2 || res.Issue().Text != "" || res.Issue().Spec == "" {
		t.Errorf("got %d, %+v", answer, res.Issue())
	}
}
