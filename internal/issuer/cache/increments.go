package cache

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/hashindex"
)

// stride is how many keys are looked up together. The CPU waits for the memory
// of all of them at once, where one look-up after another would wait for each.
const stride = 32

// Fewer counters than minPrefetchedKeys stay in the CPU's cache anyway.
const minPrefetchedKeys = 1024

// ServeIncrements is a faster Serve for the plain increments at the start of ops. It returns
// how many it has answered, and may stop early at an increment that Serve could answer.
func (c *Cache) ServeIncrements(ops []op.Op, results []op.Result) int {
	var latest counter
	var guesses [stride]guess
	guessed := 0 // the operations before this one have guesses
	for i := range ops {
		o := &ops[i]
		if o.Kind != op.KindIncr || o.Flags != 0 || i+1 < len(ops) && ops[i+1].Has(op.Joined) {
			return i
		}
		if i >= guessed && (i == 0 || !latest.is(o.Key)) {
			guessed = i + 1
			if i > 0 { // the pipeline has several keys
				guessed = min(i+stride, len(ops))
			}
			c.counters.guess(ops[i:guessed], &guesses, i)
		}
		if i < guessed {
			cell := guesses[uint(i)%stride].cell
			if cell == nil {
				return i
			}
			if latest = c.counters.at(int(cell.Place())); !latest.is(o.Key) {
				return i
			}
		}
		if latest.expired(c.now.UnixMs) || !c.serves(latest, o) || latest.rule.ShowsSite() || !c.take(latest, o.IDs()) {
			return i
		}
		results[i].SetIssue(latest.value, latest.rule.Increment)
	}
	return len(ops)
}

// Prefetch speeds up the coming look-ups for some of the first operations, and returns for how many.
func (c *Cache) Prefetch(ops []op.Op) int {
	ops = ops[:min(len(ops), stride)]
	if c.counters.length < minPrefetchedKeys {
		return len(ops)
	}
	var guesses [stride]guess
	c.counters.guess(ops, &guesses, 0)
	for i := range ops {
		if g := &guesses[i]; g.cell != nil {
			k := c.counters.at(int(g.cell.Place()))
			c.prefetched += k.grantIndex + int64(k.rate.usedAt)
		}
	}
	return len(ops)
}

// A guess is the first cell that has a key's tag, or nil. Very rarely, the cell is another key's.
type guess struct {
	search hashindex.Search
	cell   *hashindex.Cell
	loaded uint32 // never read; keeps the compiler from dropping a load
}

// guess fills in a ring of guesses from some position on. Each loop's loads are independent.
func (t *table) guess(ops []op.Op, ring *[stride]guess, from int) {
	at := func(i int) *guess { return &ring[uint(from+i)%stride] }
	for i := range ops {
		at(i).search = t.index.Search(ops[i].Key)
	}
	for i := range ops {
		g := at(i)
		g.loaded = g.search.Touch()
	}
	for i := range ops {
		g := at(i)
		g.cell = g.search.Next()
	}
	for i := range ops {
		if g := at(i); g.cell != nil {
			g.loaded = uint32(t.at(int(g.cell.Place())).size)
		}
	}
}
