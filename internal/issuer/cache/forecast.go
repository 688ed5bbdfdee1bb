package cache

import (
	"cmp"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

// Ranked is the most keys in a ranking.
const Ranked = 25

// A Forecast says which of the counters and generators in use run out first, and how full the cache is.
type Forecast struct {
	// Key is the counter that runs out first, and SpendRate the share of its
	// remaining IDs that it spends each second. Both are zero if none is in use.
	Key       []byte
	SpendRate float64
	// OfWidth means that what runs out is the width of its {n:width}.
	OfWidth bool
	// NearWidth is a counter, if any, that has spent nine tenths of its width and is used too seldom to have a rate.
	NearWidth string
	// Busiest has the keys with the highest rates, and Nearest those that run out soonest, in order.
	Busiest, Nearest []string
	// EndsMs has the end of each generator's layout, by name.
	EndsMs map[string]int64

	// Keys is how many the cache holds. Overflows counts the times since the last
	// forecast that a key found the cache full of keys in use.
	Keys      int
	Overflows uint64
}

type rankings struct {
	busiest, nearest ranking
	nearWidth        []string // at most one key
}

// A ranking has the keys with the highest scores, from the highest down.
type ranking []ranked

type ranked struct {
	key     string
	score   float64
	ofWidth bool
}

func (r *ranking) add(k counter, score float64, ofWidth bool) {
	if len(*r) == Ranked && score <= (*r)[Ranked-1].score {
		return
	}
	at, _ := slices.BinarySearchFunc(*r, score, func(e ranked, score float64) int { return cmp.Compare(score, e.score) })
	*r = slices.Insert(*r, at, ranked{string(k.key()), score, ofWidth})
	*r = (*r)[:min(len(*r), Ranked)]
}

func (r *ranking) keys() (keys []string) {
	for _, e := range *r {
		keys = append(keys, e.key)
	}
	return keys
}

func (r *rankings) add(k counter, now time.Duration) {
	if perSecond := k.rate.perSecond(now); perSecond > 0 {
		r.busiest.add(k, perSecond, false)
		spendRate, ofWidth := k.spendRate(perSecond)
		r.nearest.add(k, spendRate, ofWidth)
	} else if r.nearWidth == nil && !k.rate.measured() {
		if width, ok := k.rule.Width(k.value); ok && width.Nearly && k.value <= width.Last {
			r.nearWidth = []string{string(k.key())}
		}
	}
}

// spendRate is the share of its remaining IDs that a counter spends each second, up
// to its MAX or its width. A width that was outgrown before the latest use no longer counts.
func (k counter) spendRate(perSecond float64) (share float64, ofWidth bool) {
	_, left := k.rule.Following(k.value)
	share = perSecond / float64(left)
	width, ok := k.rule.Width(k.value)
	latest := perSecond * float64(k.rate.gap) * float64(k.rule.Increment)
	if !ok || !k.rate.steady() && !width.Nearly || float64(k.value-width.Last) > latest {
		return share, false
	}
	if seconds, ends := width.SecondsLeft(perSecond); ends && 1/seconds > share {
		return 1 / seconds, true
	}
	return share, false
}

// forecast ranks the census's candidates again. A key without a range lease may have been
// deleted or changed since its last use, so such keys are first checked against the store.
func (c *Cache) forecast(found *rankings) *Forecast {
	var final rankings
	keys := slices.Concat(found.busiest.keys(), found.nearest.keys(), found.nearWidth)
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if k, ok := c.counters.find([]byte(key)); ok && c.confirm(k) {
			final.add(k, c.now.Elapsed)
		}
	}
	f := &Forecast{
		Busiest: final.busiest.keys(), Nearest: final.nearest.keys(), EndsMs: map[string]int64{},
		Keys: c.counters.length, Overflows: c.overflows,
	}
	c.overflows = 0
	if len(final.nearest) > 0 {
		first := final.nearest[0]
		f.Key, f.SpendRate, f.OfWidth = []byte(first.key), first.score, first.ofWidth
	}
	if final.nearWidth != nil {
		f.NearWidth = final.nearWidth[0]
	}
	for name, g := range c.byName {
		f.EndsMs[name] = g.EndMs()
	}
	return f
}

// confirm brings a counter up to date, or evicts it and reports false if its key is gone.
func (c *Cache) confirm(k counter) bool {
	if k.grantIndex != 0 {
		return true
	}
	switch info, ok := c.store.Read(&op.Op{Kind: op.KindInfo, Key: k.key()}, c.now.UnixMs); {
	case info.Code != op.OK:
		c.evict(k)
		return false
	case ok:
		c.refresh(k, &info)
	}
	return true
}
