package cache

import (
	"bytes"
	"math"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/ranges"
)

// lastingTime is how long a range must have lasted for its refill not to be
// urgent. The second half then lasts until the next tick, whose commit takes the refill along.
const lastingTime = 500 * time.Millisecond

var leaseSizing = ranges.Sizing{Min: 32, Max: 1 << 32, Horizon: 3 * time.Second}

// Knows reports whether a key is in use, with or without a range lease.
func (c *Cache) Knows(key []byte) bool {
	_, ok := c.counters.find(key)
	return ok
}

// Lease returns the operation that asks for a range lease on a key, at the end of
// an entry that takes some of the key's IDs. It reports false if the cache has no room for the key.
func (c *Cache) Lease(key []byte, taken int64) (op.Op, bool) {
	taken = min(taken, leaseSizing.Max)
	k, known := c.counters.find(key)
	if !known {
		return op.Lease(key, max(leaseSizing.Min, taken), taken), c.admits(key, taken)
	}
	k.count(taken)
	return op.Lease(key, k.nextSize(c.now.Elapsed), taken), !c.emptying()
}

// Follow works out what a logged increment does to a key whose rule allows no range lease. The cache has such a key only
// for its rate and its forecast, and so spares the log a Lease for each use. After any other operation Follow reports
// false, until a Lease has brought the store's value again.
//
// Once the entry is committed, the caller must Count the IDs, and Recheck the key if an increment has failed.
func (c *Cache) Follow(o *op.Op) bool {
	k, known := c.counters.find(o.Key)
	if !known || k.low != followed {
		return false
	}
	n := o.IDs()
	if o.Kind != op.KindIncr || n <= 0 || n > (math.MaxInt64-max(k.value, 0))/k.rule.Increment ||
		k.expired(c.now.UnixMs) || k.rule != c.store.Rule(o.Key) {
		k.low = asked
		return false
	}
	k.value += n * k.rule.Increment
	k.sizer.Count(min(n, leaseSizing.Max))
	return true
}

func (c *Cache) queueRefill(k counter) {
	k.low = queued
	c.refills = append(c.refills, k.place)
	c.urgent = c.urgent || c.now.Elapsed-k.sizer.SizedAt() < lastingTime
}

func (c *Cache) appendExtends(ops []op.Op) []op.Op {
	n := 0
	for extra := 0; n < len(c.refills) && n+extra < c.limits.RoundLeases; n++ {
		place := c.refills[n]
		if place >= c.counters.length {
			continue
		}
		if k := c.counters.at(place); k.low == queued {
			k.low, extra = asked, extra+extraWeight(k.key())
			ops = append(ops, op.Extend(bytes.Clone(k.key()), k.nextSize(c.now.Elapsed), k.grantIndex))
		}
	}
	c.refills = c.refills[n:]
	return ops
}

func (c *Cache) installGrant(o *op.Op, res *op.Result) {
	if res.Code != op.OK {
		c.newness = min(c.newness+1, 2*manyNew)
		return
	}
	k, known := c.counters.find(o.Key)
	if !known {
		c.newness = max(c.newness-newPerOld, 0)
		k = c.add(o.Key)
		k.sizer.Count(o.JustTaken())
		k.nextSize(c.now.Elapsed)
	}
	grant := res.Grant()
	k.grantIndex, k.storedDeadlineMs, k.talliedLeft = grant.Index, grant.StoredDeadlineMs, 0
	k.rangeLease = rangeLease{low: asked, rule: c.store.Rule(o.Key)}
	k.value, k.deadlineMs, k.database = fsm.DecodeInfoHead(res.Text)
	first, _ := k.rule.Following(k.value)
	k.extend(first, grant.Count)
	if grant.Index == 0 && !k.rule.Cached() {
		k.low = followed
	}
}

// installExtension joins a refill to the range lease that asked for it.
func (c *Cache) installExtension(o *op.Op, res *op.Result) {
	if k, ok := c.counters.find(o.Key); ok && k.grantIndex == o.GrantIndex() && res.Code == op.OK {
		k.extend(res.Extension().First, res.Extension().Count)
	}
}

// extend adds granted IDs, if the first is one increment above the last that the counter has. That fails after a
// SET to a value between two IDs. The next ID then goes through the log, which gives the granted IDs back.
func (k counter) extend(first, count int64) {
	if count > 0 && first == k.value+(k.left+1)*k.rule.Increment {
		k.left, k.talliedLeft, k.low = k.left+count, k.talliedLeft+count, count/2
	}
}

// detach ends a counter's range lease for good, before its give-back is proposed.
func (c *Cache) detach(k counter) {
	if k.grantIndex != 0 {
		c.giveBacks = append(c.giveBacks, op.GiveBack(bytes.Clone(k.key()), k.value, k.deadlineMs, k.grantIndex))
		c.longGiveBacks += extraWeight(k.key())
		k.tally()
		k.grantIndex, k.left, k.talliedLeft, k.low = 0, 0, 0, asked
	}
}

func (c *Cache) detachKey(key []byte) {
	if k, ok := c.counters.find(key); ok {
		c.detach(k)
	}
}

func (k counter) count(ids int64) {
	k.sizer.Count(ids)
	k.rate.count(ids)
}

// tally counts the IDs that have been served since the last tally.
func (k counter) tally() {
	k.count(k.talliedLeft - k.left)
	k.talliedLeft = k.left
}

func (k counter) nextSize(now time.Duration) int64 {
	k.tally()
	return k.sizer.Next(leaseSizing, now)
}
