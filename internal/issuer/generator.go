package issuer

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/snowflake"
)

const (
	// generatorIdleTime outlasts any debt in a generator's pace.
	generatorIdleTime = snowflake.MaxWait + 2*snowflake.MaxLead
	// endWarning is how long before a layout runs out the log says so, daily.
	endWarning = 365 * 24 * time.Hour
)

var errTooFast = fsm.Error(fmt.Sprintf("ERR the generator cannot make these IDs within %v; "+
	"ask for fewer, or use a layout with more sequence bits", snowflake.MaxWait))

// A generator is one set of Snowflake settings in use. With a holder, it may
// serve the positions above position, up to and including bound.
type generator struct {
	snowflake.Generator
	encoded string

	holder, position, bound int64
	// refillAt is the position at which to move the bound, and refilling says that it is wanted.
	refillAt  int64
	refilling bool

	pace   snowflake.Pace
	usedAt time.Duration
}

func (l *leader) generatorOf(settings snowflake.Generator) *generator {
	g := l.generators[settings]
	if g == nil {
		g = &generator{Generator: settings, encoded: string(fsm.EncodeSettings(settings)), usedAt: l.now.Elapsed}
		g.pace = snowflake.NewPace(l.now.Elapsed, l.store.Debt(settings, l.now.UnixMs))
		l.generators[settings] = g
	}
	return g
}

// charge paces count IDs, and reports false if the wait would be too long.
func (l *leader) charge(g *generator, call *raftnode.Call, count int64) bool {
	hold, ok := g.pace.Charge(l.now.Elapsed, g.Duration(count))
	call.Hold, g.usedAt = max(call.Hold, hold), l.now.Elapsed
	return ok
}

func (l *leader) serveSnowflake(call *raftnode.Call, op *fsm.Op, res *fsm.Result) bool {
	g := l.named[string(op.Key)]
	if g == nil || g.holder == 0 {
		return false
	}
	last, ok := g.Take(g.position, l.now.UnixMs, op.N, uint16(rand.Uint32()))
	if !ok || last > g.bound || !l.charge(g, call, op.N) {
		return false
	}
	g.position = last
	if last >= g.refillAt && !g.refilling && g.Ahead(last, fsm.ReserveAhead) > g.bound {
		g.refilling = true
		l.signal()
	}
	*res = fsm.Result{Code: fsm.OK, N: last, Text: g.encoded}
	return true
}

// admitSnowflakes paces the Snowflakes of a block that is bound for the log.
func (r *round) admitSnowflakes(call *raftnode.Call, ops []fsm.Op) bool {
	for i := range ops {
		if ops[i].Kind != fsm.OpSnowflake {
			continue
		}
		if named, ok := r.store.Generator(ops[i].Key); ok && !r.charge(r.generatorOf(named.Generator), call, ops[i].N) {
			return false
		}
	}
	return true
}

func (r *round) touchGenerator(op *fsm.Op) {
	op.M = int64(rand.Uint32() >> 16)
	if named, ok := r.store.Generator(op.Key); ok {
		g := r.generatorOf(named.Generator)
		r.detachGenerator(g)
		g.refilling, op.K = true, g.pace.Debt(r.now.Elapsed).Milliseconds()
	}
}

func (r *round) detachGenerator(g *generator) {
	if g.holder != 0 {
		r.before = append(r.before, fsm.Op{Kind: fsm.OpGiveBack, Flags: fsm.OnGenerator, Key: []byte(g.encoded), N: g.position, K: g.holder})
	}
	g.holder, g.refilling = 0, false
}

// detachGenerators ends every generator's lease, and forgets the names.
func (r *round) detachGenerators() {
	for _, g := range r.generators {
		r.detachGenerator(g)
	}
	clear(r.named)
}

func (r *round) tendGenerators() {
	for name := range r.named {
		r.warnOfEnd(name)
	}
	for settings, g := range r.generators {
		// The clock has passed its bound or soon will, so there is nothing to give back.
		if r.now.Elapsed-g.usedAt >= generatorIdleTime {
			g.holder = 0
			delete(r.generators, settings)
		}
	}
}

func (r *round) requestBounds() {
	for _, g := range r.generators {
		if g.refilling {
			debt := g.pace.Debt(r.now.Elapsed).Milliseconds()
			r.after = append(r.after, fsm.Op{Kind: fsm.OpReserve, Key: []byte(g.encoded), N: g.position, M: debt, K: g.holder})
		}
	}
}

// installBound lets a generator serve up to a bound that is now committed.
func (l *leader) installBound(op *fsm.Op, res *fsm.Result) {
	g := l.generatorOf(fsm.DecodeSettings(string(op.Key)))
	if g.refilling = false; res.Code != fsm.OK {
		g.holder = 0
		return
	}
	if op.K == 0 {
		g.position = res.N
	}
	g.holder, g.bound = res.K, res.M
	g.refillAt = g.PositionAt(g.TimeAt(g.bound) - fsm.ReserveAhead.Milliseconds()/2)
}

// confirmName lets a name be served from the cache, now that the store has issued under it.
func (l *leader) confirmName(name []byte) {
	named, ok := l.store.Generator(name)
	if ok {
		l.named[named.Name] = l.generatorOf(named.Generator)
		l.warnOfEnd(named.Name)
	}
}

func (l *leader) warnOfEnd(name string) {
	if endMs := l.named[name].EndMs(); endMs-l.now.UnixMs < endWarning.Milliseconds() && time.Since(l.warnedAt[name]) > 24*time.Hour {
		l.warnedAt[name] = time.Now()
		l.log.Warn("a Snowflake generator runs out within a year; move to one with a later EPOCH or more time bits",
			"generator", name, "runs_out", snowflake.FormatTime(endMs))
	}
}
