package issuer

import (
	"bytes"
	"math"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/ranges"
)

const (
	// A key that is idle for this long gives its range back and leaves the cache.
	idleTime = 5 * time.Second
	// The cache is bounded by its keys and their bytes, and so is the entry that gives all back.
	maxCounters = 1 << 16
	maxKeyBytes = 4 << 20
	// meterInterval is how often rates are sampled.
	meterInterval = time.Second
	// The log names the counter that runs out first, since the metrics name no key.
	exhaustionWarning  = 30 * 24 * time.Hour
	exhaustionReminder = 10 * time.Minute
)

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

	queued            bool // it is in the leader's refills
	sizer             ranges.Sizer
	grantedAt, usedAt time.Duration
	// taken counts IDs since the last sample; rate is per second, or negative before the first.
	taken, rate float64
}

// A rangeLease is the leader's right to the IDs above value, up to the store's value.
type rangeLease struct {
	holder int64 // the store's name for the lease; 0 for none
	value  int64 // the last ID served
	// deadlineMs is exact. The store's may be a little later.
	deadlineMs, storedDeadlineMs int64
	cache                        ranges.Cache
	// refilling is set while more IDs are on their way, and for good once there are no more.
	refilling bool
}

func (c *counter) tally(now time.Duration) {
	if c.untallied > 0 {
		c.sizer.Count(int64(min(c.untallied, 1<<62)))
		c.taken, c.untallied, c.usedAt = c.taken+c.untallied, 0, now
	}
}

// nextSize counts n more IDs, and returns the size of the next range.
func (c *counter) nextSize(n int64, now time.Duration) int64 {
	c.untallied += float64(n)
	c.tally(now)
	return c.sizer.Next(leaseSizing, now)
}

func (c *counter) recentRate() float64 {
	if c.rate < 0 {
		return (c.taken + c.untallied) / meterInterval.Seconds()
	}
	return c.rate
}

// refill asks for the next range. One that has lasted a while will also last
// until the next tick, and shares that commit with others.
func (l *leader) refill(c *counter) {
	c.refilling, c.queued = true, true
	l.refills = append(l.refills, c)
	if l.now.Elapsed-c.grantedAt < 5*tickInterval {
		l.signal()
	}
}

// detach ends a counter's range lease for good, before its give-back is proposed.
func (r *round) detach(c *counter) {
	if c.holder != 0 {
		r.before = append(r.before, fsm.Op{Kind: fsm.OpGiveBack, Key: c.key, N: c.value, M: c.deadlineMs, K: c.holder})
		c.rangeLease = rangeLease{value: c.value}
	}
}

func (r *round) evict(c *counter) {
	r.detach(c)
	r.keyBytes -= len(c.key)
	delete(r.counters, string(c.key))
}

// meter samples the rates, and evicts the keys that are idle.
func (r *round) meter() {
	period := r.now.Elapsed - r.meteredAt
	if period < meterInterval {
		return
	}
	r.meteredAt = r.now.Elapsed
	var spendRate float64
	var nearest *counter
	for _, c := range r.counters {
		c.tally(r.now.Elapsed)
		sample := c.taken / period.Seconds()
		if c.taken = 0; c.rate >= 0 {
			sample = (c.rate + sample) / 2
		}
		if c.rate = sample; r.now.Elapsed-c.usedAt >= idleTime {
			r.evict(c)
		} else if c.rate > 0 {
			if _, left := c.rule.Following(c.value); c.rate/float64(left) > spendRate {
				spendRate, nearest = c.rate/float64(left), c
			}
		}
	}
	if spendRate > 1/exhaustionWarning.Seconds() && time.Since(r.exhaustionWarnedAt) >= exhaustionReminder {
		r.exhaustionWarnedAt = time.Now()
		r.log.Warn("a counter runs out within 30 days at its present rate; raise its MAX or move to a new key",
			"key", fsm.Quote(nearest.key), "time_left", time.Duration(1/spendRate)*time.Second)
	}
	r.stats.spendRate.Store(math.Float64bits(spendRate))
	r.tendGenerators()
}

// requestRanges ends the entry with the refills that are due, and a range
// lease for each key that the entry takes IDs from.
func (r *round) requestRanges() {
	// Map order is random enough, and a hot key that is evicted comes straight back.
	for _, c := range r.counters {
		if len(r.counters) <= maxCounters && r.keyBytes <= maxKeyBytes {
			break
		}
		r.evict(c)
	}
	for _, c := range r.refills {
		if c.refilling && c.queued {
			r.after = append(r.after, fsm.Op{Kind: fsm.OpExtend, Key: c.key, N: c.nextSize(0, r.now.Elapsed), K: c.holder})
		}
		c.queued = false
	}
	clear(r.refills)
	r.refills = r.refills[:0]
	for _, t := range r.touched {
		if !t.wantsLease {
			continue
		}
		op := fsm.Op{Kind: fsm.OpLease, Key: t.key, N: min(max(leaseSizing.Min, t.taken), leaseSizing.Max), M: t.taken}
		if c := r.counters[string(t.key)]; c != nil {
			op.N, c.usedAt = c.nextSize(t.taken, r.now.Elapsed), r.now.Elapsed
		}
		if t.sliding {
			op.Flags = fsm.Sliding
		}
		r.after = append(r.after, op)
	}
}

// installLease caches a key after its OpLease.
func (l *leader) installLease(op *fsm.Op, res *fsm.Result) {
	if res.Code != fsm.OK {
		return
	}
	c := l.counters[string(op.Key)]
	if c == nil {
		c = &counter{key: bytes.Clone(op.Key), rate: -1, usedAt: l.now.Elapsed}
		c.nextSize(op.M, l.now.Elapsed)
		l.counters[string(c.key)] = c
		l.keyBytes += len(c.key)
	}
	info := fsm.DecodeInfo(res.Text)
	c.rule, c.grantedAt = l.store.Rule(c.key), l.now.Elapsed
	c.rangeLease = rangeLease{holder: res.K, value: info.Value, deadlineMs: info.DeadlineMs, storedDeadlineMs: res.M}
	if res.N > 0 {
		first, _ := c.rule.Following(c.value)
		c.cache.Add(ranges.Range{First: first, Count: res.N, Step: c.rule.Increment})
	}
}

// installExtension joins a refill to the range lease that asked for it.
func (l *leader) installExtension(op *fsm.Op, res *fsm.Result) {
	if c := l.counters[string(op.Key)]; c != nil && c.holder == op.K && res.Code == fsm.OK && res.N > 0 {
		c.cache.Add(ranges.Range{First: res.M, Count: res.N, Step: c.rule.Increment})
		c.refilling, c.grantedAt = false, l.now.Elapsed
	}
}
