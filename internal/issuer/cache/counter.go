package cache

import (
	"bytes"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/ranges"
)

// lastingTime is how long a range must have lasted for its refill not to be
// urgent. Its second half will last until the next tick, whose commit it shares.
const lastingTime = 500 * time.Millisecond

var leaseSizing = ranges.Sizing{Min: 32, Max: 1 << 32, Horizon: 3 * time.Second}

// A counter is a key in use. It has a range lease unless its rule forbids one,
// or an operation on it is in the log.
type counter struct {
	// untallied counts the latest IDs. It lies beside the range, so that serving
	// an ID writes to one cache line; with many keys, that sets the speed.
	untallied float64
	rangeLease
	key  []byte
	rule *fsm.Rule

	queued                      bool // it is in the cache's refills
	sizer                       ranges.Sizer
	cachedAt, grantedAt, usedAt time.Duration
	// taken counts IDs since the last sample; rate is per second, or negative before the first.
	taken, rate float64
}

// A rangeLease is the leader's right to the IDs above value, up to the store's value.
type rangeLease struct {
	grantIndex int64 // of the entry that granted it; 0 for none
	value      int64 // the last ID served
	// deadlineMs is exact. The store's may be a little later.
	deadlineMs, storedDeadlineMs int64
	ids                          ranges.Cache
	// refilling is set while more IDs are on their way, and for good once there are no more.
	refilling bool
}

// serveCounter answers the kinds that it names. Any other goes through the log.
func (c *Cache) serveCounter(k *counter, op *fsm.Op, res *fsm.Result) Answer {
	if k.deadlineMs != 0 && k.deadlineMs <= c.now.UnixMs {
		return NeedsLog
	}
	switch op.Kind {
	case fsm.OpIncr, fsm.OpNext:
		return c.take(k, op, res)
	case fsm.OpIncrWithin:
		return c.takeWithin(k, op, res)
	case fsm.OpGet:
		*res = fsm.Reading{Value: k.value, DeadlineMs: k.deadlineMs, NowMs: c.now.UnixMs}.Result()
		return Served
	case fsm.OpSet:
		if !op.Has(fsm.IfMissing) {
			return NeedsLog
		}
		*res = fsm.Assignment{Old: k.value, Existed: true}.Result()
		return Served
	case fsm.OpExpire:
		return c.moveDeadline(k, op, res)
	case fsm.OpInfo:
		return NotLeased // it shows the store's value, and Describe adds the exact one
	case fsm.OpSpec, fsm.OpLookUp:
		return NotLeased // they do not depend on the value
	default:
		return NeedsLog
	}
}

func (c *Cache) take(k *counter, op *fsm.Op, res *fsm.Result) Answer {
	n := op.IDs()
	if n == 0 || op.Has(fsm.Once) {
		return NeedsLog
	}
	last, ok := k.ids.Take(n)
	if !ok {
		return NeedsLog
	}
	k.value = last
	k.untallied += float64(n)
	if !k.refilling && k.ids.Low() {
		k.refilling, k.queued = true, true
		c.refills = append(c.refills, k)
		c.urgent = c.urgent || c.now.Elapsed-k.grantedAt < lastingTime
	}
	if op.Kind == fsm.OpNext {
		*res = k.rule.Issue(k.key, last).Result()
	} else {
		res.SetIssue(last, k.ids.Step())
	}
	return Served
}

// takeWithin serves IDs that lie within the bounds, and the refusal of those above them.
func (c *Cache) takeWithin(k *counter, op *fsm.Op, res *fsm.Result) Answer {
	n, bounds := op.IDs(), op.Bounds()
	first, available := k.rule.Following(k.value)
	if n == 0 || n > available {
		return NeedsLog
	}
	last := first + (n-1)*k.rule.Increment
	if last > bounds.Upper && !bounds.Saturate {
		*res = fsm.Issue{Last: k.value}.Result()
		return Served
	}
	deadlineMs, _ := op.DeadlineAfterIncr(c.now.UnixMs, k.deadlineMs)
	if last < bounds.Lower || last > bounds.Upper || !k.holdsDeadline(deadlineMs) || c.take(k, op, res) != Served {
		return NeedsLog
	}
	k.deadlineMs, *res = deadlineMs, res.WithApplied(n)
	return Served
}

// holdsDeadline reports whether a deadline lies within the time that the store has leased.
func (l *rangeLease) holdsDeadline(ms int64) bool {
	return ms == l.deadlineMs || l.deadlineMs != 0 && ms > l.deadlineMs && ms <= l.storedDeadlineMs
}

// moveDeadline needs no commit within the time that the store has leased.
func (c *Cache) moveDeadline(k *counter, op *fsm.Op, res *fsm.Result) Answer {
	deadlineMs, applies := op.NewDeadline(c.now.UnixMs, k.deadlineMs)
	if k.deadlineMs == 0 || applies && !k.holdsDeadline(deadlineMs) {
		return NeedsLog
	}
	if applies {
		k.deadlineMs = deadlineMs
	}
	*res = fsm.ChangedResult(applies)
	return Served
}

// Knows reports whether a key is in use, with or without a range lease.
func (c *Cache) Knows(key []byte) bool { return c.byKey[string(key)] != nil }

// Lease returns the operation that asks for a range lease on a key, at the end of
// an entry that takes some of its IDs.
func (c *Cache) Lease(key []byte, taken int64) fsm.Op {
	taken = min(taken, leaseSizing.Max)
	size := max(leaseSizing.Min, taken)
	if k := c.byKey[string(key)]; k != nil {
		size, k.usedAt = k.nextSize(taken, c.now.Elapsed), c.now.Elapsed
	}
	return fsm.LeaseOp(key, size, taken)
}

func (c *Cache) appendExtends(ops []fsm.Op) []fsm.Op {
	n := min(len(c.refills), c.limits.RoundLeases)
	for _, k := range c.refills[:n] {
		if k.refilling && k.queued {
			ops = append(ops, fsm.ExtendOp(k.key, k.nextSize(0, c.now.Elapsed), k.grantIndex))
		}
		k.queued = false
	}
	c.refills = slices.Delete(c.refills, 0, n)
	return ops
}

func (c *Cache) installGrant(op *fsm.Op, res *fsm.Result) {
	if res.Code != fsm.OK {
		return
	}
	k := c.byKey[string(op.Key)]
	if k == nil {
		k = &counter{key: bytes.Clone(op.Key), rate: -1, cachedAt: c.now.Elapsed, usedAt: c.now.Elapsed}
		k.nextSize(op.JustTaken(), c.now.Elapsed)
		c.counters = append(c.counters, k)
		c.byKey[string(k.key)] = k
		c.keyBytes += len(k.key)
	}
	grant, before := res.Grant(), fsm.DecodeInfo(res.Text)
	k.rule, k.grantedAt = c.catalog.Rule(k.key), c.now.Elapsed
	k.rangeLease = rangeLease{
		grantIndex: grant.Index, value: before.Value, deadlineMs: before.DeadlineMs, storedDeadlineMs: grant.StoredDeadlineMs,
	}
	if grant.Count > 0 {
		first, _ := k.rule.Following(k.value)
		k.ids.Add(ranges.Range{First: first, Count: grant.Count, Step: k.rule.Increment})
	}
}

// installExtension joins a refill to the range lease that asked for it.
func (c *Cache) installExtension(op *fsm.Op, res *fsm.Result) {
	k, more := c.byKey[string(op.Key)], res.Extension()
	if k != nil && k.grantIndex == op.GrantIndex() && res.Code == fsm.OK && more.Count > 0 {
		k.ids.Add(ranges.Range{First: more.First, Count: more.Count, Step: k.rule.Increment})
		k.refilling, k.grantedAt = false, c.now.Elapsed
	}
}

// detach ends a counter's range lease for good, before its give-back is proposed.
func (c *Cache) detach(k *counter) {
	if k.grantIndex != 0 {
		c.giveBacks = append(c.giveBacks, fsm.GiveBackOp(k.key, k.value, k.deadlineMs, k.grantIndex))
		k.rangeLease = rangeLease{value: k.value}
	}
}

func (c *Cache) detachKey(key []byte) {
	if k := c.byKey[string(key)]; k != nil {
		c.detach(k)
	}
}

// evict removes the counter at a place, and moves the last one there.
func (c *Cache) evict(place int) {
	k, last := c.counters[place], len(c.counters)-1
	c.detach(k)
	c.keyBytes -= len(k.key)
	delete(c.byKey, string(k.key))
	c.counters[place], c.counters[last] = c.counters[last], nil
	c.counters = c.counters[:last]
}

// Trim evicts counters until the cache is within its limits. It picks at random:
// a hot key that is evicted comes straight back.
func (c *Cache) Trim() {
	for len(c.counters) > c.limits.Keys || c.keyBytes > c.limits.KeyBytes {
		c.evict(int(c.random() % uint32(len(c.counters))))
	}
}
