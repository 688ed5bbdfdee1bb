package cache

import (
	"cmp"
	"math"
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/rule"
)

// Ranked is the most keys in a ranking.
const Ranked = 25

// warmUpTime is how long a new leader takes to measure the rates of busy keys.
const warmUpTime = 3 * meterInterval

// A Forecast says which counters are busiest and which run out first, and how full the cache is.
type Forecast struct {
	// Busiest has the keys with the highest rates, in order.
	Busiest []string
	// Nearest has the counters that run out soonest and those with the least share left, in the order of their Leeway.
	Nearest []Nearing
	// AllRead and RatesKnown are false while the lists may lack counters; see op.RankingGap.
	AllRead, RatesKnown bool

	// Keys is how many the cache holds. Overflows counts the times since the last
	// forecast that a key found the cache full of keys in use.
	Keys      int
	Overflows uint64
}

// A Nearing is a counter whose end is in sight.
type Nearing struct {
	Key string
	rule.Outlook
}

// SecondsLeft is the time until the first counter runs out, or +Inf.
func (f *Forecast) SecondsLeft() float64 {
	seconds := math.Inf(1)
	for _, n := range f.Nearest {
		seconds = min(seconds, n.Seconds)
	}
	return seconds
}

// candidates are what a census finds by the cache's own values, which are exact only for keys with a range lease.
type candidates struct {
	busiest, soonest ranking
	// fullest has only keys with a range lease. The store knows the others.
	fullest ranking
}

// A ranking has the keys with the lowest scores, from the lowest up.
type ranking []ranked

type ranked struct {
	key   string
	score float64
}

func (r *ranking) add(key []byte, score float64) {
	if math.IsInf(score, 1) || len(*r) == Ranked && score >= (*r)[Ranked-1].score {
		return
	}
	at, _ := slices.BinarySearchFunc(*r, score, func(e ranked, score float64) int { return cmp.Compare(e.score, score) })
	*r = slices.Insert(*r, at, ranked{string(key), score})
	*r = (*r)[:min(len(*r), Ranked)]
}

func (r *ranking) keys() (keys []string) {
	for _, e := range *r {
		keys = append(keys, e.key)
	}
	return keys
}

func (c *Cache) moment() fsm.Moment { return fsm.Moment{NowMs: c.now.UnixMs, ZoneOffset: c.zoneOffset} }

// nominate offers a counter to the census's candidates.
func (c *Cache) nominate(k counter, rate float64) {
	found := &c.census.candidates
	if rate > 0 {
		pace := rule.Pace{Rate: rate, RestartsIn: min(c.untilNextPeriod(k.rule), c.moment().UntilDeadline(k.deadlineMs))}
		found.busiest.add(k.key(), -rate)
		found.soonest.add(k.key(), k.rule.Outlook(k.value, pace).Seconds)
	}
	if k.grantIndex != 0 {
		if share, nearly := k.rule.NearlySpent(k.value); nearly {
			found.fullest.add(k.key(), share)
		}
	}
}

// untilNextPeriod asks the calendar once for each rule in each step of a census.
func (c *Cache) untilNextPeriod(r *rule.Rule) float64 {
	if !r.Dated() {
		return math.Inf(1)
	}
	seconds, known := c.census.periodEnds[r]
	if !known {
		seconds = c.moment().UntilNextPeriod(r)
		c.census.periodEnds[r] = seconds
	}
	return seconds
}

// NearlySpent returns the counters without a range lease that have the least share of their IDs left.
func (c *Cache) NearlySpent() (keys []string, allRead bool) {
	return c.store.NearlySpent(Ranked, c.moment())
}

// Held returns some of the counters that wait for a raise.
func (c *Cache) Held() (keys []string, allRead bool) { return c.store.Held(Ranked, c.moment()) }

// forecast ranks the candidates of the census and of the store, by their exact state.
func (c *Cache) forecast(walk *census) *Forecast {
	spent, allRead := c.NearlySpent()
	f := &Forecast{AllRead: allRead, RatesKnown: !walk.unchecked && walk.beganAt >= c.warmAt, Overflows: c.overflows}
	keys := slices.Concat(spent, walk.busiest.keys(), walk.soonest.keys(), walk.fullest.keys())
	slices.Sort(keys)
	var busiest ranking
	for _, key := range slices.Compact(keys) {
		outlook, rate, live := c.assess([]byte(key))
		if rate > 0 {
			busiest.add([]byte(key), -rate)
		}
		if live && !math.IsInf(outlook.Leeway(), 1) {
			f.Nearest = append(f.Nearest, Nearing{key, outlook})
		}
	}
	slices.SortStableFunc(f.Nearest, func(a, b Nearing) int { return cmp.Compare(a.Leeway(), b.Leeway()) })
	f.Busiest, f.Keys, c.overflows = busiest.keys(), c.counters.length, 0
	return f
}

// assess puts together what the store and the cache know of a key, and brings the cache up to date.
func (c *Cache) assess(key []byte) (outlook rule.Outlook, rate float64, live bool) {
	now := c.moment()
	standing, live := c.store.Standing(key, now)
	k, known := c.counters.find(key)
	switch {
	case !known:
		live = live && !standing.Leased // a key that has just been evicted is not yet given back
	case !live || k.grantIndex != 0 && k.expired(now.NowMs):
		c.evict(k)
		live = false
	case k.grantIndex != 0 || standing.Leased: // a give-back may be on its way
		standing.Value, standing.DeadlineMs, rate = k.value, k.deadlineMs, k.rate.perSecond(c.now.Elapsed)
	default:
		k.adopt(standing)
		rate = k.rate.perSecond(c.now.Elapsed)
	}
	if !live {
		return outlook, 0, false
	}
	pace := rule.Pace{Rate: rate, RestartsIn: min(standing.UntilNextPeriod, now.UntilDeadline(standing.DeadlineMs))}
	return standing.Rule.Outlook(standing.Value, pace), rate, true
}
