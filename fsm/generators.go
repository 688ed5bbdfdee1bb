package fsm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/snowflake"
)

const maxGenerators = 1000

var tooManyGenerators = refusal(op.OverLimit, "the limit of %d generators is reached; reuse one", maxGenerators)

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
	return sortedGenerators(c.generators)
}

func sortedGenerators(byName map[string]op.Generator) []op.Generator {
	return slices.SortedFunc(maps.Values(byName), func(a, b op.Generator) int { return strings.Compare(a.Name, b.Name) })
}

// checkGeneratorMayGo refuses to delete a generator that has been used. Its name could come back with any layout, and
// nothing would then keep its IDs rising.
func checkGeneratorMayGo(g op.Generator) op.Result {
	if _, builtIn := op.BuiltInGenerators()[g.Name]; builtIn {
		return refusal(op.Invalid, "a preset cannot be deleted; give it the LAYOUT that it began with")
	} else if g.Issued || g.Leased {
		return refusal(op.UnsafeChange, "it has issued IDs, which a later generator of that name could repeat, so it cannot be deleted; keep it in the file")
	}
	return success
}

func (t *txn) deleteGenerator(name string) {
	t.rows.Delete(generatorTable + name)
	t.catalog.update(func() { delete(t.catalog.generators, name) })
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
	next := t.generatorAfter(o)
	_, existed := t.catalog.Generator(o.Key)
	all := t.catalog.Generators()
	if !existed {
		all = append(all, next)
	}
	commit, res := t.planGenerator(o, next, all)
	if res.Code == op.OK {
		commit()
	}
	return res
}

// generatorAfter returns the generator as an op.KindGeneratorSet would leave it.
func (t *txn) generatorAfter(o *op.Op) op.Generator {
	g, _ := t.catalog.Generator(o.Key)
	g.Name = string(o.Key)
	g.Generator, g.Pool, _ = o.NewGenerator()
	if o.Has(op.SiteWorker) && t.state.Site != site.None {
		g.Worker = t.state.Site.Worker(g.MaxWorker())
	}
	return g
}

// planGenerator checks an op.KindGeneratorSet, and writes nothing until commit is called. g is the generator that the
// operation leaves, among all the others.
func (t *txn) planGenerator(o *op.Op, g op.Generator, all []op.Generator) (commit func(), res op.Result) {
	next := g.Generator
	if res := checkSiteWorker(&g, t.state.Site); res.Code != op.OK {
		return nil, res
	}
	if err := next.Validate(); err != nil {
		return nil, refusal(op.Invalid, "%v", err)
	}
	if t.format >= workerPools {
		if res := t.checkPool(&g, all); res.Code != op.OK {
			return nil, res
		}
	}
	old, existed := t.catalog.Generator(o.Key)
	_, _, epochIsMeant := o.NewGenerator()
	leasedUntilMs := t.leasedUntilMs(next)
	var first int64
	rises := true
	if old.Issued && old.Generator != next {
		first, rises = t.positionAbove(old.Generator, next)
	}
	switch {
	case leasedUntilMs > t.nowMs:
		return nil, refusal(op.UnsafeChange, "WORKER %d may be leased until %s; take it out of the POOL and wait until then, or give another",
			next.Worker, snowflake.FormatTime(leasedUntilMs))
	case t.format >= epochCheck && LooksLikeSeconds(next.EpochMs) && next.EpochMs != old.EpochMs && !epochIsMeant:
		return nil, op.Failure(RefuseSeconds(next.EpochMs))
	case old.Leased && !sameSpace(old.Generator, next):
		return nil, refusal(op.UnsafeChange, "%s has leased workers, so its LAYOUT, UNIT and EPOCH are fixed; use a new name", op.Quote(o.Key))
	case next.EpochMs > t.nowMs:
		return nil, refusal(op.Invalid, "EPOCH %s is in the future; give a past time in Unix milliseconds",
			snowflake.FormatTime(next.EpochMs))
	case next.EndMs() <= t.nowMs:
		return nil, refusal(op.Invalid, "this LAYOUT ran out on %s; give a later EPOCH or more bits of time",
			snowflake.FormatTime(next.EndMs()))
	case !existed && len(all) > maxGenerators:
		return nil, tooManyGenerators
	case !existed && t.checkRoom().Code != op.OK:
		return nil, noRoom
	case !rises:
		return nil, refusal(op.UnsafeChange, "%s has issued IDs, and this LAYOUT, UNIT and EPOCH would give lower ones; use a new name",
			op.Quote(o.Key))
	}
	return func() {
		t.goOnFrom(next, first)
		t.passWindows(next, leasedUntilMs)
		t.saveGenerator(g)
	}, success
}

// LooksLikeSeconds is true of an epoch between 1973 and 2286 in seconds, which in milliseconds lies in 1970.
func LooksLikeSeconds(epochMs int64) bool { return epochMs >= 1e8 && epochMs < 1e10 }

// RefuseSeconds is the error for an epoch that LooksLikeSeconds.
func RefuseSeconds(epochMs int64) error {
	return op.Refuse(op.Invalid, fmt.Sprintf("EPOCH %[1]d looks like seconds, but counts milliseconds; write %[1]d000 for %[2]s, or %[1]dms if you mean 1970",
		epochMs, snowflake.FormatTime(1000*epochMs)))
}

// positionAbove returns the position from which every ID of next exceeds all IDs of old, in any shard. The bool is
// false if next would then run ahead in time.
func (t *txn) positionAbove(old, next snowflake.Generator) (int64, bool) {
	last := t.position(old).value
	first, ok := next.PositionAbove(old.IDInShard(last, old.MaxShard()))
	return first, ok && next.TimeAt(first) <= max(t.nowMs, old.TimeAt(last))+next.UnitMs
}
