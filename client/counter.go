package client

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/ranges"
)

const (
	// minRange is small, so that a short-lived process skips few IDs.
	minRange = 100
	// rangeHorizon leaves some 5 s of IDs in hand when the next range is asked for, which outlasts a failover.
	rangeHorizon = 10 * time.Second
)

// A Counter hands out the IDs of one key from ranges that it has leased. It is safe for concurrent use.
type Counter struct {
	client *Client
	key    string
	feed   *ranges.Feed
	// leased is the highest ID that it has leased, and largest the size to which the token's MAXCOUNT has cut its
	// ranges. Only lease uses them, which runs once at a time.
	leased, largest int64

	// block is what Next serves without a lock. It is replaced only once it is
	// spent, and by a higher one, so IDs rise across goroutines too.
	block atomic.Pointer[block]
	mu    sync.Mutex // held to replace block, and never across a wait
}

// A block is part of a range, and counts the calls that have tried to take from it.
type block struct {
	ranges.Range
	tried atomic.Int64
}

// NewCounter returns a counter for a key, without contacting the server. Each Counter leases its own ranges, so keep
// one for as long as the key is in use. It needs no closing.
//
// The first range has 100 IDs, and later ones last about 10 s at the recent rate. The server refuses ranges of a gapless
// key, a tally and a key with a dated FORMAT. Once a key has lent a range, the server refuses to delete, expire or lower
// it. If SEQ.DROP ends it all the same, the Counter returns errors until the key has been raised above its last range.
// Even so, the Counter first uses up the IDs that it holds, so stop using a key's Counters before dropping the key.
//
// A rule's INCREMENT, OFFSET, START, MAX and CREATE apply, but not its STEP or FORMAT. A raise or a new rule reaches only
// later ranges.
func (c *Client) NewCounter(key string) *Counter {
	counter := &Counter{client: c, key: key, leased: math.MinInt64, largest: math.MaxInt64}
	sizing := ranges.Sizing{Min: min(minRange, c.maxRange), Max: c.maxRange, Horizon: rangeHorizon}
	counter.feed = ranges.NewFeed(sizing, counter.lease)
	counter.block.Store(new(block))
	return counter
}

// Next returns an ID that is above all that this Counter has returned. The next range is fetched in the background, so
// Next waits only at first, or if the IDs run out before it arrives. A call that returns an error spends no ID.
func (c *Counter) Next(ctx context.Context) (int64, error) {
	for {
		if err := c.client.interrupted(ctx); err != nil {
			return 0, err
		}
		b := c.block.Load()
		if i := b.tried.Add(1) - 1; i < b.Count {
			return b.First + i*b.Step, nil
		}
		if c.replace(b) {
			continue
		}
		// Another call may have installed the key's last IDs meanwhile.
		if err := c.feed.Prime(ctx); err != nil && !c.replace(b) {
			return 0, err
		}
	}
}

// replace reports whether a spent block has a successor, and makes one if it can.
func (c *Counter) replace(spent *block) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.block.Load() != spent {
		return true
	}
	r, ok := c.feed.TakeSome()
	if ok {
		c.block.Store(&block{Range: r})
	}
	return ok
}

// lease asks for a range lease. It serves every caller that waits, so no one caller's context may end it.
func (c *Counter) lease(want, need int64) (ranges.Range, error) {
	want = max(min(want, c.largest), need)
	for {
		reply, err := request(context.Background(), c.client, func(ctx context.Context, node *redis.Client) ([]int64, error) {
			return node.Do(ctx, "SEQ.RANGE", c.key, want).Int64Slice()
		})
		if err == nil {
			return c.accept(reply, want)
		}
		overCount := strings.Contains(err.Error(), "this token's MAXCOUNT")
		if want <= need || !overCount && !isPastEnd(err) {
			return ranges.Range{}, err
		}
		// A range is all or nothing, and a smaller one may still fit below MAX, or within MAXCOUNT.
		want = max(want/4, need)
		if overCount {
			c.largest = want
		}
	}
}

// accept refuses a range from a counter that has gone back, as after SEQ.DROP or a restore that skipped too little.
func (c *Counter) accept(reply []int64, count int64) (ranges.Range, error) {
	r, err := rangeOf(reply, count)
	if err != nil {
		return r, err
	}
	if r.First <= c.leased {
		return ranges.Range{}, fmt.Errorf("incrd: the counter %q has gone back from %d to %d, so its IDs would repeat; "+
			"raise it above all that were issued with SEQ.RAISE", c.key, c.leased, r.First)
	}
	c.leased = reply[1]
	return r, nil
}

func isPastEnd(err error) bool {
	return strings.Contains(err.Error(), "would pass its MAX") || strings.Contains(err.Error(), "would overflow")
}

// rangeOf checks a reply of first, last and increment, since handing out IDs beyond what was granted would repeat them.
func rangeOf(reply []int64, count int64) (ranges.Range, error) {
	if len(reply) != 3 || reply[2] < 1 || reply[1] < reply[0] || uint64(reply[1]-reply[0])/uint64(reply[2]) != uint64(count-1) {
		return ranges.Range{}, fmt.Errorf("incrd: the reply %v is not a range of %d IDs", reply, count)
	}
	return ranges.Range{First: reply[0], Count: count, Step: reply[2]}, nil
}
