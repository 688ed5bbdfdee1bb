// Package cache holds a leader's range leases on counters and generators, and
// serves IDs from them. It does no I/O, reads no clock and knows nothing of
// Raft. It changes the store only through operations that it returns for the caller to commit.
package cache

import (
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/snowflake"
)

// Limits bound the cache, and its share of each round.
type Limits struct {
	Keys, KeyBytes int
	// RoundLeases bounds an entry's refills, and also its give-backs of counters that no
	// operation names. RoundLookUps bounds how many counters a round looks at to find those.
	RoundLeases, RoundLookUps int
}

const (
	// keyBytes is what a key costs, if its name fits its slot. The cache may take one part in memoryShare of the memory.
	keyBytes, memoryShare = 170, 6
	minKeys, maxKeys      = 1 << 16, 1 << 24
)

// DefaultLimits are for an issuer that is not told its memory, as in tests.
var DefaultLimits = LimitsFor(1 << 20)

// LimitsWithin returns the limits for a server that has so much memory. Every ID of a key beyond them needs a commit,
// and holds up the rest of its pipeline. So they are as high as memory allows, and only keys in use take any.
func LimitsWithin(memoryBytes int64) Limits {
	return LimitsFor(int(min(max(memoryBytes/memoryShare/keyBytes, minKeys), maxKeys)))
}

// LimitsFor returns the limits for a number of keys, whose names have up to 64 bytes on average.
func LimitsFor(keys int) Limits {
	return Limits{Keys: keys, KeyBytes: max(64*keys, op.MaxKeyBytes), RoundLeases: 4096, RoundLookUps: 1 << 15}
}

// A Cache serves one tenure. It is not safe for concurrent use, and the same
// calls with the same random numbers always give the same results.
//
// It keeps two invariants:
//
//   - It serves only IDs that a committed entry has granted it.
//   - It stops serving from a range lease before it returns the give-back. So no ID is
//     served above the value that the give-back stores.
type Cache struct {
	store      *fsm.Store
	limits     Limits
	random     func() uint32
	zoneOffset func(name string, unixMs int64) (int64, bool)
	now        pipeline.Instant
	// sharedKeys means that no key belongs to a database, as before format 3.
	sharedKeys bool

	counters table
	// generators has the values of bySettings, in a deterministic order.
	generators []*generator
	bySettings map[snowflake.Generator]*generator
	// byName has the names that the store has issued under in this tenure.
	byName map[string]*generator

	refills   []int // places in counters; after an eviction, another counter may lie at such a place
	giveBacks []op.Op
	// longGiveBacks is the extraWeight of giveBacks.
	longGiveBacks int
	drain         *drain
	lookUps       int // by drains, for the next entry
	rechecks      int // for the latest entry; see entryChecks
	urgent        bool
	saved         []savedLease
	overflows     uint64 // since the last forecast
	newness       int    // rises with each Lease that finds a key just created; see manyNew
	census        census
	warmAt        time.Duration // the rates of busy keys are known from this elapsed time on
	reshaped      bool          // see DoubtAll
	prefetched    int64         // never read; keeps the compiler from dropping the loads of Prefetch
}

// New returns an empty cache, and tells the store that a tenure begins. zoneOffset is as in an fsm.Moment.
func New(store *fsm.Store, limits Limits, random func() uint32, zoneOffset func(string, int64) (int64, bool), now pipeline.Instant) *Cache {
	store.BeginTenure()
	c := &Cache{
		store: store, limits: limits, random: random, zoneOffset: zoneOffset, now: now, census: census{beganAt: now.Elapsed},
		bySettings: map[snowflake.Generator]*generator{}, byName: map[string]*generator{}, sharedKeys: store.State().Format < dataformat.V3,
	}
	if store.State().Keys > 0 {
		c.warmAt = now.Elapsed + warmUpTime
	}
	return c
}

// SetTime gives the time for the calls that follow. Its Elapsed may not go back.
func (c *Cache) SetTime(now pipeline.Instant) { c.now = now }

// An Answer says how far Serve got.
type Answer uint8

// The answers.
const (
	// Served means that the result is filled in.
	Served Answer = iota
	// NotLeased means that the store has the exact answer.
	NotLeased
	// NeedsLog means that the operation must go through the log, after a give-back.
	NeedsLog
)

// Serve answers an operation from a range lease, or changes nothing. It raises
// delay to how long the reply must be held back.
func (c *Cache) Serve(o *op.Op, res *op.Result, delay *time.Duration) Answer {
	switch o.Kind.Scope() {
	case op.OneCounter:
		if k, ok := c.counters.find(o.Key); ok && k.grantIndex != 0 {
			return c.serveCounter(k, o, res)
		}
	case op.OneGenerator:
		if g := c.byName[string(o.Key)]; g != nil && g.grantIndex != 0 {
			return c.serveGenerator(g, o, res, delay)
		}
	default:
	}
	return NotLeased
}

// A savedLease is a counter's or a generator's range lease as it was before an operation.
type savedLease struct {
	counter   *slot
	lease     rangeLease
	generator *generator
	position  int64
	pace      snowflake.Pace
}

// Save notes what serving an operation could change, for Undo.
func (c *Cache) Save(o *op.Op) {
	switch o.Kind.Scope() {
	case op.OneCounter:
		if k, ok := c.counters.find(o.Key); ok && !o.Kind.Reads() {
			c.saved = append(c.saved, savedLease{counter: k.slot, lease: k.rangeLease})
		}
	case op.OneGenerator:
		if g := c.byName[string(o.Key)]; g != nil {
			c.saved = append(c.saved, savedLease{generator: g, position: g.position, pace: g.pace})
		}
	default:
	}
}

// Undo takes back the operations saved since the last Undo or Keep.
func (c *Cache) Undo() {
	for _, s := range slices.Backward(c.saved) {
		if s.counter != nil {
			s.counter.rangeLease = s.lease
		} else {
			s.generator.position, s.generator.pace = s.position, s.pace
		}
	}
	c.Keep()
}

// Keep lets the operations saved since the last Undo or Keep stand.
func (c *Cache) Keep() {
	const keptSaves = 1024 // one huge block must not pin its memory
	clear(c.saved)
	c.saved = c.saved[:0]
	if cap(c.saved) > keptSaves {
		c.saved = nil
	}
}

// GiveBack ends the range leases within a scope, so that an operation with that scope and key sees exact values.
// GiveBacks then returns the give-backs for the log. Counters that the key only matches are left to a drain.
func (c *Cache) GiveBack(scope op.Scope, key []byte) {
	switch scope {
	case op.OneCounter, op.MatchingCounters:
		c.detachKey(key)
	case op.RulesAndGenerators:
		c.detachKey(key)
		c.detachGenerators()
	case op.OneGenerator:
		if g := c.generatorNamed(key); g != nil {
			c.detachGenerator(g)
		}
	case op.AllCounters, op.KeySpace, op.CatalogOnly:
	default:
		c.detachGenerators()
	}
}

// GiveBacksSoFar shows what GiveBacks would return.
func (c *Cache) GiveBacksSoFar() []op.Op { return c.giveBacks }

// GiveBacks returns the give-backs since the last call. They must come first in the next entry.
func (c *Cache) GiveBacks() []op.Op {
	ops := c.giveBacks
	c.giveBacks, c.longGiveBacks, c.lookUps, c.rechecks = nil, 0, 0, 0
	return ops
}

// Urgent reports whether a range lease will run out unless Refills are committed soon.
func (c *Cache) Urgent() bool { return c.urgent }

// Refills returns the operations that extend the range leases which are running
// low, and start range leases for the generators in use. They must come last in the entry.
func (c *Cache) Refills() []op.Op {
	ops := c.appendExtends(nil)
	c.urgent = len(c.refills) > 0
	return c.appendReserves(ops)
}

// Install takes the result of a committed operation from Refills or Lease.
func (c *Cache) Install(o *op.Op, res *op.Result) {
	switch o.Kind {
	case op.KindLease:
		c.installGrant(o, res)
	case op.KindExtend:
		c.installExtension(o, res)
	case op.KindReserve:
		c.installReservation(o, res)
	default:
	}
}
