package issuer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

// manyKeys is more than one entry may check.
const manyKeys = 5000

func (c *client) createMany() {
	ops := []op.Op{ruleOp(c.t, "*", "REWIND", "allow")}
	for i := range manyKeys {
		ops = append(ops, incr(fmt.Sprint("k", i)))
	}
	c.must(ops...)
}

func TestALargeFlushKeepsItsPlaceInAPipelineThroughAFollower(t *testing.T) {
	onCluster(t, func(t *testing.T, nodes []*testNode) {
		nodes[0].lead()
		n := nodes[1]
		n.createMany()
		n.must(incr("hot"), incr("hot"))
		ops := []op.Op{incr("hot"), incr("k1"), {Kind: op.KindFlush, Flags: op.Joined}, incr("hot"), {Kind: op.KindSize}}
		results := make([]op.Result, len(ops))
		n.Do("", ops, results)
		for i, want := range []int64{3, 2, 0, 1, 1} {
			if results[i].Code != op.OK || results[i].Value() != want {
				t.Errorf("operation %d: got %+v, want %d", i, results[i], want)
			}
		}
		if keys := op.DecodeStrings(nodes[2].must(op.Keys([]byte("*"))).Text); len(keys) != 1 {
			t.Errorf("the other follower lists %d keys", len(keys))
		}
	})
}

func TestLargeChangesAreRefusedAndCancelledWithoutEffect(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.createMany()
		n.must(ruleOp(t, "k999", "PROTECT", "yes"))
		if _, err := n.One("", op.Op{Kind: op.KindFlush}); err == nil || !strings.Contains(err.Error(), "k999 is protected") {
			t.Fatalf("got %v", err)
		}
		ended, end := context.WithCancel(context.Background())
		end()
		for _, o := range []op.Op{ruleOp(t, "*", "PROTECT", "yes"), op.Keys([]byte("*"))} {
			results := make([]op.Result, 1)
			if n.DoContext(ended, "", []op.Op{o}, results); !errors.Is(results[0].Err(), errCancelled) {
				t.Fatalf("operation %d: got code %d", o.Kind, results[0].Code)
			}
		}
		n.must(ruleOp(t, "k1", "MAX", "9")) // it waits for the abandoned survey to end
		if res := n.must(onKey(op.KindDel, "k1"), op.Op{Kind: op.KindSize}); res.Size().Keys != manyKeys-1 {
			t.Fatalf("got %+v", res)
		}
	})
}

func TestNoCallWaitsForAllOfALongDrain(t *testing.T) {
	stride, limit := ruleOp(t, "k*", "INCREMENT", "1000"), ruleOp(t, "k1*", "MAX", "1000000000")
	for name, pipelines := range map[string][][]op.Op{
		"alone":          {{stride}},
		"in a pipeline":  {{incr("other"), stride}},
		"in a block":     {{incr("other"), stride.With(op.Joined)}},
		"beside another": {{stride}, {limit}},
	} {
		t.Run(name, func(t *testing.T) {
			runVirtual(t, func(n *virtualNode) {
				n.limits = cache.DefaultLimits
				n.limits.RoundLeases = 1 // so a drain takes 5 s
				n.handOver()
				var useAll []op.Op
				for i := range manyKeys {
					useAll = append(useAll, incr(fmt.Sprint("k", i)))
				}
				n.must(slices.Concat(useAll, useAll)...)
				ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
				var traffic, changes sync.WaitGroup
				defer traffic.Wait()
				defer cancel()
				traffic.Go(func() {
					for ; ctx.Err() == nil; time.Sleep(time.Second) {
						n.Do("", useAll, make([]op.Result, manyKeys))
					}
				})
				for _, ops := range pipelines {
					changes.Go(func() {
						results := make([]op.Result, len(ops))
						n.DoContext(ctx, "", slices.Clone(ops), results)
						if err := results[len(ops)-1].Err(); err != nil || len(ops) > 1 && results[0].Value() != 1 {
							t.Errorf("got %+v", results)
						}
					})
				}
				changes.Wait()
				if id := n.must(incr("k2")).Value(); id < 1000 || n.overdue.Load() {
					t.Errorf("the next ID is %d; a call was overdue: %t", id, n.overdue.Load())
				}
			})
		})
	}
}

func TestAShortScanDoesNotQueueBehindKeys(t *testing.T) {
	runVirtual(t, func(n *virtualNode) {
		n.must(incr("a"))
		n.listingTurns <- struct{}{} // as if KEYS were running
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		results := make([]op.Result, 1)
		if n.DoContext(ctx, "", []op.Op{op.Keys([]byte("*"))}, results); !errors.Is(results[0].Err(), errCancelled) {
			t.Fatalf("got %+v", results[0])
		}
		if keys := op.DecodeStrings(n.must(op.Scan([]byte("*"), 0, 1000)).Text); len(keys) != 1 {
			t.Fatalf("got %q", keys)
		}
	})
}
