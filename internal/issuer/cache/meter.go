package cache

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/snowflake"
)

const (
	// meterInterval is the least time between two samples of a key's rate.
	meterInterval = time.Second
	// An idle key gives back a large range after grownIdleTime, so that a crash skips few IDs,
	// and a small range after idleTime. The key leaves the cache after forgetTime.
	grownIdleTime = 5 * time.Second
	idleTime      = 10 * time.Minute
	forgetTime    = time.Hour
	// generatorIdleTime outlasts any debt in a generator's pace.
	generatorIdleTime = snowflake.MaxWait + 2*snowflake.MaxLead
	// stepChecks bounds the doubted counters that one step of a census looks up in the store.
	stepChecks = 1024
	// entryChecks bounds the look-ups of Recheck for one entry. Only a huge block needs more.
	entryChecks = 1 << 14
)

// A census is one walk over all counters, which may take several rounds.
type census struct {
	beganAt time.Duration
	// The census has yet to visit the places below left. Like a drain, it works backwards.
	left int
	candidates
	// doubtsAll means that every counter without a range lease may have changed.
	doubtsAll bool
	// checks is how many more doubted counters this step may look up in the store. unchecked means that a step had too few.
	checks    int
	unchecked bool
	// periodEnds has this step's answers of untilNextPeriod.
	periodEnds map[*rule.Rule]float64
}

// Meter samples some rates, and lets go of idle keys and generators. After the last counter
// it returns a forecast, and otherwise nil. No entry may be in flight.
func (c *Cache) Meter() *Forecast {
	walk := &c.census
	if walk.left == 0 {
		if c.now.Elapsed-walk.beganAt < meterInterval {
			return nil
		}
		*walk = census{beganAt: c.now.Elapsed, left: c.counters.length, doubtsAll: c.reshaped}
		c.reshaped = false
	}
	walk.checks, walk.periodEnds = stepChecks, map[*rule.Rule]float64{}
	walk.left = min(walk.left, c.counters.length)
	for end := max(walk.left-c.limits.RoundLookUps, 0); walk.left > end; walk.left-- {
		c.visit(c.counters.at(walk.left - 1))
	}
	if walk.left > 0 {
		return nil
	}
	forecast := c.forecast(walk)
	c.generators = slices.DeleteFunc(c.generators, func(g *generator) bool {
		idle := c.now.Elapsed-g.usedAt >= generatorIdleTime
		if idle {
			// The clock has passed the generator's bound or soon will, so there is nothing to give back.
			g.grantIndex = 0
			delete(c.bySettings, g.Generator)
		}
		return idle
	})
	return forecast
}

func (c *Cache) visit(k counter) {
	k.tally()
	k.rate.sample(c.now.Elapsed)
	idle := k.rate.idleFor(c.now.Elapsed)
	grown := k.left > 2*leaseSizing.Min && k.rule.Step == 0
	switch {
	case !c.hasRoom():
	case idle >= forgetTime, k.expired(c.now.UnixMs):
		c.evict(k)
		return
	case idle >= idleTime, idle >= grownIdleTime && grown:
		c.detach(k)
	}
	rate := k.rate.perSecond(c.now.Elapsed)
	if rate > 0 {
		c.check(k)
	}
	if k.low == gone {
		c.evict(k)
	} else {
		c.nominate(k, rate)
	}
}

// check looks a doubted counter up, if this step of the census still may.
func (c *Cache) check(k counter) {
	walk := &c.census
	if walk.doubtsAll && k.grantIndex == 0 && k.low != gone {
		k.low = doubted
	}
	switch {
	case k.low != doubted:
	case k.rule.Tally() && k.rule == c.store.Rule(k.key()): // a tally never runs out, so its value does not matter
	case walk.checks == 0:
		walk.unchecked = true
	default:
		walk.checks--
		c.lookUp(k)
	}
}

// Recheck looks up a counter that a committed entry may have changed, without asking for a range lease that would show
// how. Censuses have too few look-ups to keep up with steady traffic, so they get only what exceeds entryChecks.
func (c *Cache) Recheck(key []byte) {
	if k, known := c.counters.find(key); known && k.grantIndex == 0 {
		k.low = doubted
		if c.rechecks < entryChecks {
			c.rechecks++
			c.lookUp(k)
		}
	}
}

// lookUp settles the doubt about a counter, unless its give-back is still on its way.
func (c *Cache) lookUp(k counter) {
	if standing, live := c.store.Standing(k.key(), c.moment()); !live {
		k.low = gone
	} else if !standing.Leased {
		k.adopt(standing)
	}
}

// adopt takes the store's word for a counter without a range lease.
func (k counter) adopt(standing fsm.Standing) {
	if k.low != followed || k.rule != standing.Rule {
		k.low = asked
	}
	k.value, k.deadlineMs, k.rule = standing.Value, standing.DeadlineMs, standing.Rule
}

// DoubtAll has censuses look every counter up, after a change of rules or a deletion by pattern. It takes constant time.
func (c *Cache) DoubtAll() { c.reshaped = true }

// Count adds IDs to a key's rate. A negative number takes back those of an operation that was refused.
func (c *Cache) Count(key []byte, ids int64) {
	if k, known := c.counters.find(key); known {
		k.rate.count(min(ids, leaseSizing.Max))
	}
}

// Describe adds to the store's answer to an op.KindInfo what only the cache knows, and
// counts the IDs that the operation reports.
func (c *Cache) Describe(o *op.Op, res *op.Result) {
	if res.Code != op.OK {
		return
	}
	k, known := c.counters.find(o.Key)
	switch {
	case known && o.Reported() > 0:
		k.rate.count(o.Reported())
		k.rate.sample(c.now.Elapsed)
	case known:
	case o.Reported() > 0 && !c.exceeds(1, len(o.Key)):
		k = c.add(o.Key)
	default:
		return
	}
	c.refresh(k, res)
	k.tally()
	usage := op.Usage{Value: k.value, Rate: k.rate.perSecond(c.now.Elapsed)}
	if k.rule.Cached() {
		usage.RangeSize = k.sizer.Size()
	}
	*res = usage.Result(res.Text)
}

// refresh takes the store's answer to an op.KindInfo, which is exact for a counter without a range lease.
func (c *Cache) refresh(k counter, info *op.Result) {
	if k.grantIndex == 0 {
		k.value, k.deadlineMs, k.database = fsm.DecodeInfoHead(info.Text)
		if rule := c.store.Rule(k.key()); rule != k.rule {
			k.rule, k.low = rule, asked
		}
	}
}
