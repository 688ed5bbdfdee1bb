package issuer

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	month = 30 * 24 * time.Hour
	year  = 365 * 24 * time.Hour
)

// A client uses one node's issuer, steps that node's wall clock and reads its log.
type client struct {
	*Issuer
	t      *testing.T
	offset atomic.Int64
	output testcluster.Log
}

func (c *client) stepClock(offset time.Duration) { c.offset.Store(int64(offset)) }

func (c *client) wall() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// must runs a pipeline that may not fail, and returns its last result.
func (c *client) must(ops ...op.Op) *op.Result {
	c.t.Helper()
	results := make([]op.Result, len(ops))
	c.Do("", ops, results)
	for i := range results {
		if err := results[i].Err(); err != nil {
			c.t.Fatal(err)
		}
	}
	return &results[len(ops)-1]
}

func onKey(kind op.Kind, key string) op.Op { return op.Op{Kind: kind, Key: []byte(key)} }

func incr(key string) op.Op { return op.Incr([]byte(key), 1) }

func expireIn(key string, d time.Duration) op.Op {
	return onKey(op.KindExpire, key).With(op.Relative).WithDeadline(d.Milliseconds())
}

func ruleOp(t *testing.T, pattern, option, value string) op.Op {
	var patch rule.Patch
	if err := patch.Set(option, value); err != nil {
		t.Fatal(err)
	}
	return patch.Op([]byte(pattern))
}

// A stream takes Snowflakes and requires them to rise.
type stream struct {
	name string
	last int64
}

// take returns how far the last of count IDs is ahead of the true time.
func (s *stream) take(c *client, count int64) time.Duration {
	c.t.Helper()
	flakes := c.must(op.Snowflake([]byte(s.name), count)).Flakes()
	g := op.DecodeSettings(flakes.Settings)
	if first := g.ID(flakes.Last - count + 1); first <= s.last {
		c.t.Fatalf("%d follows %d", first, s.last)
	}
	s.last = g.ID(flakes.Last)
	return time.Until(time.UnixMilli(g.TimeAt(flakes.Last)))
}

func near(t *testing.T, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > 2*time.Minute {
		t.Fatalf("an ID is %v ahead of the true time, want %v", got, want)
	}
}
