package planner

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

// BenchmarkLock measures what a leader does under its one lock for an INCR, taking the lock
// included. The inverse is the most that any number of cores can serve.
func BenchmarkLock(b *testing.B) {
	for _, keys := range []int{1, 10_000, 1_000_000} {
		r := newRig(b, cache.DefaultLimits)
		r.do(ruleOp(b, "*", "STEP", "1000000000"))
		name := func(text []byte, i int) []byte { return fmt.Appendf(text, "k:%012d", i) }
		for first := 0; first < keys; first += maxRoundOps {
			var ops []op.Op
			for i := first; i < min(first+maxRoundOps, keys); i++ {
				ops = append(ops, op.Incr(name(nil, i), 1))
			}
			r.do(ops...)
		}
		// The names lie in the order of their use, as those in a client's input do.
		names := make([][]byte, min(1<<21, 1024*keys))
		text := make([]byte, 0, 14*len(names))
		for i := range names {
			start := len(text)
			text = name(text, rand.IntN(keys))
			names[i] = text[start:]
		}
		for _, depth := range []int{1, 16, 128} {
			b.Run(fmt.Sprintf("keys=%d/depth=%d", keys, depth), func(b *testing.B) { holdLock(b, r, names, depth) })
		}
	}
}

func holdLock(b *testing.B, r *rig, names [][]byte, depth int) {
	const timed = 128 // IDs between two readings of the clock
	var lock sync.Mutex
	var held time.Duration
	ops, call, now, next := make([]op.Op, timed), r.newCall(make([]op.Op, depth), nil), r.now(), 0
	for b.Loop() {
		for i := range ops {
			ops[i].SetIncr(names[next+i], 1)
		}
		next = (next + timed) % len(names)
		began := time.Now()
		for i := 0; i < timed; i += depth {
			call.Ops = ops[i : i+depth]
			lock.Lock()
			served := r.Submit(call, now) && !r.Due()
			lock.Unlock()
			if !served {
				b.Fatal("the cache did not answer")
			}
		}
		held += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(held)/float64(timed*b.N), "ns/ID")
	b.ReportMetric(float64(timed*b.N)/held.Seconds()/1e6, "million/s")
}
