package cache

import (
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

// A generator is one set of Snowflake settings in use. With a range lease, it may
// serve the positions above position, up to and including bound.
type generator struct {
	snowflake.Generator
	encoded string

	grantIndex, position, bound int64
	// refillAt is the position at which to move the bound, and refilling means that the next round should do so.
	refillAt  int64
	refilling bool

	pace   snowflake.Pace
	usedAt time.Duration
}

func (c *Cache) generatorOf(settings snowflake.Generator) *generator {
	g := c.bySettings[settings]
	if g == nil {
		g = &generator{Generator: settings, encoded: string(op.EncodeSettings(settings)), usedAt: c.now.Elapsed}
		g.pace = snowflake.NewPace(c.now.Elapsed, c.store.Debt(settings, c.now.UnixMs))
		c.generators = append(c.generators, g)
		c.bySettings[settings] = g
	}
	return g
}

// generatorNamed looks a name up in the store. It returns nil for an unknown name.
func (c *Cache) generatorNamed(name []byte) *generator {
	named, ok := c.store.Generator(name)
	if !ok {
		return nil
	}
	return c.generatorOf(named.Generator)
}

// charge paces count IDs, and reports false if the wait would be too long.
func (c *Cache) charge(g *generator, count int64, delay *time.Duration) bool {
	wait, ok := g.pace.Charge(c.now.Elapsed, g.Duration(count))
	*delay, g.usedAt = max(*delay, wait), c.now.Elapsed
	return ok
}

func (c *Cache) serveGenerator(g *generator, o *op.Op, res *op.Result, delay *time.Duration) Answer {
	if o.Kind != op.KindSnowflake {
		return NeedsLog
	}
	if err := o.CheckShard(g.Layout); err != nil {
		*res = op.Failure(err)
		return Served
	}
	count := o.IDs()
	last, ok := g.Take(g.position, c.now.UnixMs, count, uint16(c.random()))
	if !ok || last > g.bound || !c.charge(g, count, delay) {
		return NeedsLog
	}
	g.position = last
	if last >= g.refillAt && !g.refilling && g.Ahead(last, op.ReserveAhead) > g.bound {
		g.refilling, c.urgent = true, true
	}
	res.SetFlakes(last, g.encoded)
	return Served
}

// Pace charges an op.KindSnowflake that is bound for the log, and raises delay as Serve
// does. It reports false if the wait would be too long. A wrong shard costs nothing, since the store refuses it.
func (c *Cache) Pace(o *op.Op, delay *time.Duration) bool {
	g := c.generatorNamed(o.Key)
	return g == nil || o.CheckShard(g.Layout) != nil || c.charge(g, o.IDs(), delay)
}

// Seed readies an op.KindSnowflake for the log, after its generator's give-back. The
// entry's Refills will ask for a new range lease.
func (c *Cache) Seed(o *op.Op) {
	var debt time.Duration
	if g := c.generatorNamed(o.Key); g != nil {
		g.refilling, debt = true, g.pace.Debt(c.now.Elapsed)
	}
	o.Seed(uint16(c.random()), debt)
}

// Confirm lets the cache serve a generator's name, once the store has issued an ID under that name.
func (c *Cache) Confirm(name []byte) {
	stored, _ := c.store.Generator(name)
	if g := c.generatorNamed(name); g != nil && stored.Issued {
		c.byName[string(name)] = g
	}
}

func (c *Cache) detachGenerator(g *generator) {
	if g.grantIndex != 0 {
		c.giveBacks = append(c.giveBacks, op.GiveBackPositions([]byte(g.encoded), g.position, g.grantIndex))
	}
	g.grantIndex, g.refilling = 0, false
}

// detachGenerators ends every generator's range lease, and forgets the names.
func (c *Cache) detachGenerators() {
	for _, g := range c.generators {
		c.detachGenerator(g)
	}
	clear(c.byName)
}

func (c *Cache) appendReserves(ops []op.Op) []op.Op {
	for _, g := range c.generators {
		if g.refilling {
			ops = append(ops, op.Reserve([]byte(g.encoded), g.position, g.pace.Debt(c.now.Elapsed), g.grantIndex))
		}
	}
	return ops
}

// installReservation lets a generator serve up to a bound that is now committed.
func (c *Cache) installReservation(o *op.Op, res *op.Result) {
	g, granted := c.generatorOf(op.DecodeSettings(string(o.Key))), res.Reservation()
	g.refilling = false
	if res.Code != op.OK {
		g.grantIndex = 0
		return
	}
	if o.GrantIndex() == 0 {
		g.position = granted.Served
	}
	g.grantIndex, g.bound = granted.GrantIndex, granted.Bound
	g.refillAt = g.PositionAt(g.TimeAt(g.bound) - op.ReserveAhead.Milliseconds()/2)
}
