package fsm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

const (
	// DefaultGenerator serves SNOWFLAKE without a name.
	DefaultGenerator = "default"
	// ReserveAhead is how far beyond its position a generator's bound is set.
	// It is about a failover's length, so the next leader starts near the clock.
	ReserveAhead = 500 * time.Millisecond

	maxGenerators = 1000
)

// A Generator is a name for Snowflake settings. The position belongs to the
// settings, so two names with the same ones never collide.
type Generator struct {
	snowflake.Generator
	Name   string
	Issued bool
	Pool   Pool

	// leased means that it may have leased a worker. The next search for one starts at nextWorker.
	leased     bool
	nextWorker int64
}

// EncodeSettings gives the form that settings have in operations and results.
func EncodeSettings(g snowflake.Generator) []byte {
	b := codec.AppendBool(append(make([]byte, 0, 24), g.TimeBits, g.WorkerBits, g.SeqBits), g.WorkerLast)
	return codec.AppendInt(codec.AppendInt(codec.AppendInt(b, g.UnitMs), g.EpochMs), g.Worker)
}

// DecodeSettings reads what EncodeSettings wrote.
func DecodeSettings(text string) snowflake.Generator {
	r := codec.NewReader([]byte(text))
	layout := snowflake.Layout{TimeBits: r.Byte(), WorkerBits: r.Byte(), SeqBits: r.Byte(), WorkerLast: r.Bool()}
	return snowflake.Generator{Layout: layout, UnitMs: r.Int(), EpochMs: r.Int(), Worker: r.Int()}
}

// poolFollows is a bit beside that of Issued. Format 1 never sets it.
const poolFollows = 2

func (g Generator) append(b []byte) []byte {
	b = codec.AppendText(codec.AppendText(b, EncodeSettings(g.Generator)), g.Name)
	if g.Pool.Count == 0 && !g.leased {
		return codec.AppendBool(b, g.Issued)
	}
	b = codec.AppendInt(codec.AppendInt(append(b, byte(flag(g.Issued))|poolFollows), g.Pool.First), g.Pool.Count)
	return codec.AppendInt(codec.AppendBool(b, g.leased), g.nextWorker)
}

func readGenerator(r *codec.Reader) Generator {
	g := Generator{Generator: DecodeSettings(r.Text()), Name: r.Text()}
	bits := r.Byte()
	g.Issued = bits&1 != 0
	if bits&poolFollows != 0 {
		g.Pool, g.leased, g.nextWorker = Pool{r.Int(), r.Int()}, r.Bool(), r.Int()
	}
	return g
}

// DecodeGenerators reads the result of an OpGeneratorList.
func DecodeGenerators(text string) (list []Generator) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		list = append(list, readGenerator(r))
	}
	return list
}

// Generator looks up a name.
func (c *Catalog) Generator(name []byte) (Generator, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	g, ok := c.generators[string(name)]
	return g, ok
}

// Generators lists the generators by name.
func (c *Catalog) Generators() []Generator {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.generators), func(a, b Generator) int { return strings.Compare(a.Name, b.Name) })
}

func (t *txn) saveGenerator(g Generator) {
	t.rows.Put(generatorTable+g.Name, g.append(nil))
	if t.trial {
		return
	}
	t.catalog.mu.Lock()
	defer t.catalog.mu.Unlock()
	t.catalog.generators[g.Name] = g
}

func unknownGenerator(name []byte) Result {
	return refusal(NotCreated, fmt.Sprintf("no generator is named %s; see SNOWFLAKE.LIST, or make it with SNOWFLAKE.CREATE", Quote(name)))
}

func (g *Generator) ranOut() Result {
	return refusal(Exhausted, fmt.Sprintf("generator %s ran out on %s; make a new one with SNOWFLAKE.CREATE and a later EPOCH",
		Quote([]byte(g.Name)), snowflake.FormatTime(g.EndMs())))
}

func (t *txn) generator(op *Op) Result {
	g, ok := t.catalog.Generator(op.Key)
	if !ok {
		return unknownGenerator(op.Key)
	}
	return Result{Code: OK, Text: string(EncodeSettings(g.Generator))}
}

func (t *txn) setGenerator(op *Op) Result {
	next := op.newSettings()
	if err := next.Validate(); err != nil {
		return refusal(Invalid, err.Error())
	}
	old, existed := t.catalog.Generator(op.Key)
	g := old
	g.Generator, g.Name, g.Pool = next, string(op.Key), op.pool()
	if t.format >= Format2 {
		if res := t.checkPool(&g); res.Code != OK {
			return res
		}
	}
	leasedUntilMs := t.leasedUntilMs(next)
	switch {
	case leasedUntilMs > t.nowMs:
		return refusal(UnsafeChange, fmt.Sprintf("WORKER %d may be leased until %s; take it out of the POOL and wait until then, or give another",
			next.Worker, snowflake.FormatTime(leasedUntilMs)))
	case t.format >= Format2 && looksLikeSeconds(next.EpochMs) && next.EpochMs != old.EpochMs && !op.epochIsMeant():
		return refusal(Invalid, fmt.Sprintf("EPOCH %[1]d looks like seconds, but counts milliseconds; write %[1]d000 for %[2]s, or %[1]dms if you mean 1970",
			next.EpochMs, snowflake.FormatTime(1000*next.EpochMs)))
	case old.leased && !sameSpace(old.Generator, next):
		return refusal(UnsafeChange, fmt.Sprintf("%s has leased workers, so its LAYOUT, UNIT and EPOCH are fixed; use a new name", Quote(op.Key)))
	case next.EpochMs > t.nowMs:
		return refusal(Invalid, fmt.Sprintf("EPOCH %s is in the future; give a past time in Unix milliseconds",
			snowflake.FormatTime(next.EpochMs)))
	case next.EndMs() <= t.nowMs:
		return refusal(Invalid, fmt.Sprintf("this LAYOUT ran out on %s; give a later EPOCH or more bits of time",
			snowflake.FormatTime(next.EndMs())))
	case !existed && len(t.catalog.generators) >= maxGenerators:
		return refusal(OverLimit, fmt.Sprintf("the limit of %d generators is reached; reuse one", maxGenerators))
	case old.Issued && old.Generator != next && !t.continueAbove(old.Generator, next):
		return refusal(UnsafeChange, fmt.Sprintf("%s has issued IDs, and this LAYOUT, UNIT and EPOCH would give lower ones; use a new name",
			Quote(op.Key)))
	}
	t.passWindows(next, leasedUntilMs)
	t.saveGenerator(g)
	return Result{Code: OK}
}

// looksLikeSeconds holds from 1973 to 2286 if the number is seconds, and for some months of 1970 if not.
func looksLikeSeconds(epochMs int64) bool { return epochMs >= 1e8 && epochMs < 1e10 }

// continueAbove makes every later ID of next exceed all of old's. It reports
// false if next would have to jump into the future for that.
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
