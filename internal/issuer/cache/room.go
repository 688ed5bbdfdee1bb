package cache

import "time"

const (
	// A full cache admits a new key in place of a key that has been idle for staleTime. Otherwise the
	// new key gets in once in admitOdds tries: an exchange costs the log two more operations, and saves
	// none while all keys are equally busy. A busy key tries often enough to get in.
	staleTime = time.Minute
	admitOdds = 16
	// victimSamples is how many counters are drawn, to evict the one that has been idle longest.
	victimSamples = 4
	// Without a STEP, a key that has just been created gets no range lease, so asking for one only adds to the log. While
	// fewer than one in newPerOld of the keys asked for get one, the cache asks for only one key in admitOdds. It takes
	// manyNew refusals to begin that.
	manyNew, newPerOld = 256, 16
)

// Keys is how many counters the cache holds.
func (c *Cache) Keys() int { return c.counters.length }

// Empty has Trim evict every counter. None gets a range lease from now on.
func (c *Cache) Empty() { c.limits.Keys = 0 }

func (c *Cache) emptying() bool { return c.limits.Keys == 0 }

// exceeds reports whether the cache would be beyond its limits with some more keys and their bytes.
func (c *Cache) exceeds(keys, bytes int) bool {
	return c.counters.length+keys > c.limits.Keys || c.counters.keyBytes+bytes > c.limits.KeyBytes
}

// admits decides on a new key. The keys of one entry may take the cache beyond its limits, until Trim.
func (c *Cache) admits(key []byte, taken int64) bool {
	switch {
	case !c.exceeds(1, len(key)):
		return c.newness < manyNew || taken > 1 || c.random()%admitOdds == 0
	case c.counters.length == 0 || c.emptying():
		return false
	case !c.exceeds(0, 0) && c.victim().rate.idleFor(c.now.Elapsed) >= staleTime:
		return true
	}
	if c.store.Rule(key).Cached() { // any other key needs its commit anyway
		c.overflows++
	}
	return !c.exceeds(0, 0) && (taken > 1 || c.random()%admitOdds == 0)
}

func (c *Cache) add(key []byte) counter {
	k := c.counters.add(key)
	k.low, k.rate = asked, rate{usedAt: c.now.Elapsed}
	return k
}

func (c *Cache) victim() counter {
	draw := func() counter { return c.counters.at(int(c.random() % uint32(c.counters.length))) }
	victim := draw()
	for range victimSamples - 1 {
		if k := draw(); k.rate.idleFor(c.now.Elapsed) > victim.rate.idleFor(c.now.Elapsed) {
			victim = k
		}
	}
	return victim
}

// Trim evicts counters until the cache is within its limits, as far as one entry allows.
func (c *Cache) Trim() {
	for n := 0; c.exceeds(0, 0) && c.hasRoom() && n < c.limits.RoundLeases; n++ {
		if c.emptying() {
			c.evict(c.counters.at(c.counters.length - 1))
		} else {
			c.evict(c.victim())
		}
	}
}

// evict removes a counter, and moves the last one to its place.
func (c *Cache) evict(k counter) {
	c.detach(k)
	c.counters.remove(k)
	if k.low == queued {
		c.refills = append(c.refills, k.place)
	}
}
