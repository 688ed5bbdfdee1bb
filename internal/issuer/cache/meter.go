package cache

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/snowflake"
)

const (
	// meterInterval is how often rates are sampled.
	meterInterval = time.Second
	// A key that is idle for idleTime gives its range back and leaves the cache.
	idleTime = 5 * time.Second
	// A key that has stayed for steadyTime has a rate that is more than one request's.
	steadyTime = 2 * idleTime
	// generatorIdleTime outlasts any debt in a generator's pace.
	generatorIdleTime = snowflake.MaxWait + 2*snowflake.MaxLead
)

// A Forecast says what runs out when, of all that is in use.
type Forecast struct {
	// Key is the counter that runs out first, and SpendRate the share of its
	// remaining IDs that it spends each second. Both are zero if none is in use.
	Key       []byte
	SpendRate float64
	// OfWidth means that what runs out is the width of its {n:width}.
	OfWidth bool
	// EndsMs has the end of each generator's layout, by name.
	EndsMs map[string]int64
}

// Meter samples the rates and evicts what is idle. It returns nil if the last sample is too recent.
func (c *Cache) Meter() *Forecast {
	period := c.now.Elapsed - c.meteredAt
	if period < meterInterval {
		return nil
	}
	c.meteredAt = c.now.Elapsed
	forecast := &Forecast{EndsMs: map[string]int64{}}
	for place, k := range slices.Backward(c.counters) {
		taken := k.sample(period, c.now.Elapsed)
		if c.now.Elapsed-k.usedAt >= idleTime && c.hasRoom() {
			c.evict(place)
		} else if k.rate > 0 {
			forecast.add(k, taken, c.now.Elapsed-k.cachedAt >= steadyTime)
		}
	}
	for name, g := range c.byName {
		forecast.EndsMs[name] = g.EndMs()
	}
	c.generators = slices.DeleteFunc(c.generators, func(g *generator) bool {
		idle := c.now.Elapsed-g.usedAt >= generatorIdleTime
		if idle {
			// The clock has passed its bound or soon will, so there is nothing to give back.
			g.grantIndex = 0
			delete(c.bySettings, g.Generator)
		}
		return idle
	})
	return forecast
}

// add takes in a counter that has just issued some IDs. One that outgrew its width before those is past warning.
func (f *Forecast) add(k *counter, taken float64, steady bool) {
	_, left := k.rule.Following(k.value)
	if spendRate := k.rate / float64(left); spendRate > f.SpendRate {
		f.Key, f.SpendRate, f.OfWidth = k.key, spendRate, false
	}
	width, ok := k.rule.Width(k.value)
	if !ok || !steady && !width.Nearly || float64(k.value-width.Last) > taken*float64(k.rule.Increment) {
		return
	}
	if seconds, ends := width.SecondsLeft(k.rate); ends && 1/seconds > f.SpendRate {
		f.Key, f.SpendRate, f.OfWidth = k.key, 1/seconds, true
	}
}

// Describe adds to the store's answer to an OpInfo what only the cache knows.
func (c *Cache) Describe(key []byte, res *fsm.Result) {
	k := c.byKey[string(key)]
	if k == nil || res.Code != fsm.OK {
		return
	}
	usage := res.Usage()
	if k.grantIndex != 0 {
		usage.Value = k.value
	}
	if k.rule.Cached() {
		usage.RangeSize = k.sizer.Size()
	}
	usage.Rate = k.rate
	if k.rate < 0 {
		usage.Rate = (k.taken + k.untallied) / meterInterval.Seconds()
	}
	*res = usage.Result(res.Text)
}

func (k *counter) tally(now time.Duration) {
	if k.untallied > 0 {
		k.sizer.Count(int64(min(k.untallied, 1<<62)))
		k.taken, k.untallied, k.usedAt = k.taken+k.untallied, 0, now
	}
}

// sample returns how many IDs the counter has issued since the last.
func (k *counter) sample(period, now time.Duration) (taken float64) {
	k.tally(now)
	rate := k.taken / period.Seconds()
	if k.rate >= 0 {
		rate = (k.rate + rate) / 2
	}
	taken, k.taken, k.rate = k.taken, 0, rate
	return taken
}

// nextSize counts n more IDs, and returns the size of the next range.
func (k *counter) nextSize(n int64, now time.Duration) int64 {
	k.untallied += float64(n)
	k.tally(now)
	return k.sizer.Next(leaseSizing, now)
}
