package fsm

import (
	"maps"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

const maxGenerators = 1000

// Generator looks up a name.
func (c *Catalog) Generator(name []byte) (op.Generator, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	g, ok := c.generators[string(name)]
	return g, ok
}

// Generators lists the generators by name.
func (c *Catalog) Generators() []op.Generator {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.generators), func(a, b op.Generator) int { return strings.Compare(a.Name, b.Name) })
}

func (t *txn) saveGenerator(g op.Generator) {
	t.replace(generatorTable+g.Name, g.Append(nil))
	if !t.trial {
		t.catalog.update(func() { t.catalog.generators[g.Name] = g })
	}
}

func ranOut(g *op.Generator) op.Result {
	return refusal(op.Exhausted, "generator %s ran out on %s; make a new one with SNOWFLAKE.CREATE and a later EPOCH",
		op.Quote(g.Name), snowflake.FormatTime(g.EndMs()))
}

func (*txn) generator(_ *op.Op, g op.Generator) op.Result {
	return op.Result{Code: op.OK, Text: string(op.EncodeSettings(g.Generator))}
}

func (t *txn) setGenerator(o *op.Op) op.Result {
	next, pool, epochIsMeant := o.NewGenerator()
	if err := next.Validate(); err != nil {
		return refusal(op.Invalid, "%v", err)
	}
	old, existed := t.catalog.Generator(o.Key)
	g := old
	g.Generator, g.Name, g.Pool = next, string(o.Key), pool
	if t.format >= workerPools {
		if res := t.checkPool(&g); res.Code != op.OK {
			return res
		}
	}
	leasedUntilMs := t.leasedUntilMs(next)
	switch {
	case leasedUntilMs > t.nowMs:
		return refusal(op.UnsafeChange, "WORKER %d may be leased until %s; take it out of the POOL and wait until then, or give another",
			next.Worker, snowflake.FormatTime(leasedUntilMs))
	case t.format >= epochCheck && looksLikeSeconds(next.EpochMs) && next.EpochMs != old.EpochMs && !epochIsMeant:
		return refusal(op.Invalid, "EPOCH %[1]d looks like seconds, but counts milliseconds; write %[1]d000 for %[2]s, or %[1]dms if you mean 1970",
			next.EpochMs, snowflake.FormatTime(1000*next.EpochMs))
	case old.Leased && !sameSpace(old.Generator, next):
		return refusal(op.UnsafeChange, "%s has leased workers, so its LAYOUT, UNIT and EPOCH are fixed; use a new name", op.Quote(o.Key))
	case next.EpochMs > t.nowMs:
		return refusal(op.Invalid, "EPOCH %s is in the future; give a past time in Unix milliseconds",
			snowflake.FormatTime(next.EpochMs))
	case next.EndMs() <= t.nowMs:
		return refusal(op.Invalid, "this LAYOUT ran out on %s; give a later EPOCH or more bits of time",
			snowflake.FormatTime(next.EndMs()))
	case !existed && len(t.catalog.generators) >= maxGenerators:
		return refusal(op.OverLimit, "the limit of %d generators is reached; reuse one", maxGenerators)
	case !existed && t.checkRoom().Code != op.OK:
		return noRoom
	case old.Issued && old.Generator != next && !t.continueAbove(old.Generator, next):
		return refusal(op.UnsafeChange, "%s has issued IDs, and this LAYOUT, UNIT and EPOCH would give lower ones; use a new name",
			op.Quote(o.Key))
	}
	t.passWindows(next, leasedUntilMs)
	t.saveGenerator(g)
	return success
}

// looksLikeSeconds is true of an epoch between 1973 and 2286 in seconds, which in milliseconds lies in 1970.
func looksLikeSeconds(epochMs int64) bool { return epochMs >= 1e8 && epochMs < 1e10 }

// continueAbove makes every later ID of next exceed all IDs of old, or reports false if next would run ahead in time.
func (t *txn) continueAbove(old, next snowflake.Generator) bool {
	last := t.position(old).value
	first, ok := next.PositionAbove(old.ID(last))
	if !ok || next.TimeAt(first) > max(t.nowMs, old.TimeAt(last))+next.UnitMs {
		return false
	}
	if first > t.position(next).value {
		t.savePosition(next, record{value: first - 1})
	}
	return true
}
