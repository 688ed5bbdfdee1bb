package cache

import (
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// A drain ends the range leases of the counters that match some patterns, over as
// many entries as it takes. Meanwhile those counters get no new range leases.
type drain struct {
	patterns patterns.Table[struct{}]
	// The drain has yet to look at the places below left. It works backwards, because an
	// eviction moves the last counter to a lower place, where a forward walk would miss it.
	left int
}

// BeginDrain starts giving back the range leases of all counters that match, in place of any earlier drain.
func (c *Cache) BeginDrain(within []patterns.Pattern) {
	c.drain = &drain{left: c.counters.length}
	for _, pattern := range within {
		c.drain.patterns.Set(pattern, struct{}{})
	}
}

// Drain goes on as far as one entry allows, and reports whether the drain is over.
func (c *Cache) Drain() bool {
	d := c.drain
	d.left = min(d.left, c.counters.length)
	for ; d.left > 0 && c.hasRoom() && c.lookUps < c.limits.RoundLookUps; d.left-- {
		c.lookUps += d.patterns.LookUps()
		if k := c.counters.at(d.left - 1); (k.grantIndex != 0 || k.low == followed) && c.Drains(k.key()) {
			c.detach(k)
			k.low = asked // a followed key too, which the change may delete
		}
	}
	if d.left == 0 {
		c.EndDrain()
	}
	return c.drain == nil
}

// Drains reports whether a counter must not get a range lease for now.
func (c *Cache) Drains(key []byte) bool {
	if c.drain == nil {
		return false
	}
	_, matches := c.drain.patterns.Match(key)
	return matches
}

// EndDrain gives a drain up.
func (c *Cache) EndDrain() { c.drain = nil }

// hasRoom reports whether the next entry may take another give-back that no client's operation asks for.
func (c *Cache) hasRoom() bool { return len(c.giveBacks)+c.longGiveBacks < c.limits.RoundLeases }

// extraWeight is how many more times a long key counts towards RoundLeases, so that an entry stays small.
func extraWeight(key []byte) int { return len(key) / 128 }
