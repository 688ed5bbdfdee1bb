package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/snowflake"
)

// A draw makes a random operation, or a few that belong together.
type draw struct {
	name   string
	weight int
	ops    func(*cluster) []fsm.Op
}

// favour multiplies the weight of a theme's own draws.
const favour = 6

func (c *cluster) draw() []fsm.Op {
	var urn []draw
	for _, d := range slices.Concat(drawsOfFormat1, drawsOfLaterFormats(c)) {
		if c.theme.favoured(d.name) {
			d.weight *= favour
		}
		urn = append(urn, slices.Repeat([]draw{d}, d.weight)...)
	}
	return pick(c, urn).ops(c)
}

func one(op func(*cluster) fsm.Op) func(*cluster) []fsm.Op {
	return func(c *cluster) []fsm.Op { return []fsm.Op{op(c)} }
}

func onKey(kind fsm.Kind) func(*cluster) []fsm.Op {
	return one(func(c *cluster) fsm.Op { return fsm.Op{Kind: kind, Key: c.key()} })
}

// drawsOfFormat1 fill in N, M and K themselves, since the release of format 1 has no constructors.
// fsm/arguments.go says what they mean.
var drawsOfFormat1 = []draw{
	{"incr", 8, func(c *cluster) []fsm.Op {
		return slices.Repeat([]fsm.Op{{Kind: fsm.OpIncr, Flags: c.maybe(10, fsm.IfPresent), Key: c.key(), N: c.amount()}}, 1+c.IntN(2))
	}},
	{"next", 6, one(func(c *cluster) fsm.Op {
		return fsm.Op{Kind: fsm.OpNext, Flags: c.maybe(10, fsm.IfPresent), Key: c.key()}
	})},
	{"once", 3, one(func(c *cluster) fsm.Op {
		return fsm.Op{Kind: fsm.OpNext, Flags: fsm.Once, Key: c.key(), Arg: fmt.Append(nil, "order", c.IntN(12)), K: c.Int64N(3)}
	})},
	{"range", 1, one(func(c *cluster) fsm.Op {
		flags := c.maybe(3, fsm.RuleSized) | c.maybe(2, fsm.LocalOnly) | c.maybe(10, fsm.IfPresent)
		return fsm.Op{Kind: fsm.OpRange, Flags: flags, Key: c.key(), N: 1 + c.Int64N(50), M: c.Int64N(4)}
	})},
	{"raise", 3, one(func(c *cluster) fsm.Op {
		return fsm.Op{Kind: fsm.OpRaise, Key: c.key(), N: c.value(), M: pick(c, []int64{0, 0, c.nowMs() + c.lifetimeMs()})}
	})},
	{"set", 3, one((*cluster).set)},
	{"expire", 3, one(func(c *cluster) fsm.Op {
		condition := pick(c, []fsm.Flags{0, 0, 0, fsm.IfMissing, fsm.IfPresent, fsm.IfLater, fsm.IfSooner, fsm.IfPresent | fsm.IfSooner})
		return c.withDeadline(fsm.Op{Kind: fsm.OpExpire, Flags: condition, Key: c.key()})
	})},
	{"persist", 1, onKey(fsm.OpPersist)},
	{"del", 2, onKey(fsm.OpDel)},
	{"drop", 3, onKey(fsm.OpDrop)},
	{"flush", 1, one(func(*cluster) fsm.Op { return flush })},
	{"floor", 1, one(func(c *cluster) fsm.Op {
		return fsm.Op{Kind: fsm.OpFloor, N: pick(c, []int64{0, 0, 0, 0, -1, 25, 2000})}
	})},

	{"rule", 2, one(func(c *cluster) fsm.Op { return maybeCascading(c, c.ruleSet(c.pattern(), c.themedRule())) })},
	{"option", 2, one(func(c *cluster) fsm.Op {
		if c.oneIn(10) {
			return c.oddRuleSet()
		}
		return maybeCascading(c, c.ruleSet(c.pattern(), c.anyRule()))
	})},
	{"ruleDel", 2, one(func(c *cluster) fsm.Op { return ruleDel(c.pattern()) })},
	{"token", 1, func(c *cluster) []fsm.Op {
		add := c.tokenAdd()
		return []fsm.Op{add, {Kind: fsm.OpToken, Key: add.Key}}
	}},
	{"tokenDel", 1, one(func(c *cluster) fsm.Op {
		return fsm.Op{Kind: pick(c, []fsm.Kind{fsm.OpTokenDel, fsm.OpToken}), Key: c.token()}
	})},

	{"generator", 1, func(c *cluster) []fsm.Op {
		return []fsm.Op{c.generatorSet(), {Kind: fsm.OpGenerator, Key: c.generator()}}
	}},
	{"snowflake", 1, one(func(c *cluster) fsm.Op {
		return fsm.Op{Kind: fsm.OpSnowflake, Key: c.generator(), N: pick(c, []int64{1, 1, 3, 5000}), M: c.Int64N(1 << 16), K: c.Int64N(50)}
	})},
	{"reserve", 1, one(func(c *cluster) fsm.Op {
		if c.oneIn(2) {
			return fsm.Op{Kind: fsm.OpReserve, Key: fsm.EncodeSettings(c.settings()), M: c.Int64N(50)}
		}
		a := c.recent(c.reservations, 3)
		return fsm.Op{Kind: fsm.OpReserve, Key: a.op.Key, N: c.between(a.res.N, a.res.M), M: c.Int64N(50), K: a.res.K}
	})},
	{"giveBackPositions", 1, one(func(c *cluster) fsm.Op {
		a := c.recent(c.reservations, 3)
		return fsm.Op{Kind: fsm.OpGiveBack, Flags: fsm.OnGenerator, Key: a.op.Key, N: c.between(a.res.N, a.res.M), K: a.res.K}
	})},

	{"guard", 2, func(c *cluster) []fsm.Op {
		if key := c.key(); c.oneIn(2) {
			return joined(fsm.Op{Kind: fsm.OpGuardDeletable, Key: key, M: 2}, fsm.Op{Kind: fsm.OpDel, Key: c.key()}, fsm.Op{Kind: fsm.OpDel, Key: key})
		}
		a := c.recent(c.watches, 2)
		return joined(fsm.Op{Kind: fsm.OpGuardUnchanged, Key: a.op.Key, N: a.res.N, M: 1}, c.set())
	}},
	{"get", 2, onKey(fsm.OpGet)},
	{"watch", 2, onKey(fsm.OpWatch)},
	{"info", 2, onKey(fsm.OpInfo)},
	{"size", 1, one(func(c *cluster) fsm.Op { // the store refuses a listing in an entry
		return fsm.Op{Kind: pick(c, []fsm.Kind{fsm.OpSize, fsm.OpSize, fsm.OpScan, fsm.OpKeys, fsm.OpRuleList, fsm.OpTokenList, fsm.OpGeneratorList})}
	})},

	{"lease", 2, func(c *cluster) []fsm.Op {
		key, taken := c.key(), 1+c.Int64N(6)
		return []fsm.Op{
			{Kind: fsm.OpIncr, Key: key, N: taken},
			{Kind: fsm.OpLease, Flags: c.maybe(2, fsm.Sliding), Key: key, N: pick(c, []int64{0, 8, 32, 1000}), M: taken},
		}
	}},
	{"extend", 1, one(func(c *cluster) fsm.Op {
		a := c.recent(c.grants, 2)
		return fsm.Op{Kind: fsm.OpExtend, Key: a.op.Key, N: c.Int64N(64), K: a.res.K}
	})},
	{"giveBack", 2, one(func(c *cluster) fsm.Op {
		a := c.recent(c.grants, 2)
		before := fsm.DecodeInfo(a.res.Text)
		return fsm.Op{Kind: fsm.OpGiveBack, Key: a.op.Key, N: before.Value + c.between(0, a.res.N), M: before.DeadlineMs, K: a.res.K}
	})},
	{"sweep", 2, one((*cluster).sweep)},
}

func (c *cluster) key() []byte {
	if c.oneIn(60) {
		return []byte(pick(c, []string{"", "other", "other:n", "\x00 \xff"}))
	}
	return []byte(pick(c, c.keys))
}

func (c *cluster) pattern() string { return pick(c, c.patterns) }

// maybe gives some flags once in n times.
func (c *cluster) maybe(n int, flags fsm.Flags) fsm.Flags {
	if c.oneIn(n) {
		return flags
	}
	return 0
}

func (c *cluster) between(low, high int64) int64 { return low + c.Int64N(max(high-low, 0)+1) }

func (c *cluster) amount() int64 {
	if c.oneIn(40) {
		return pick(c, []int64{1000, 1001, math.MaxInt64, math.MinInt64})
	}
	return pick(c, []int64{1, 1, 1, 1, 1, 2, 5, 30, 0, -1, -7})
}

func (c *cluster) value() int64 {
	if c.oneIn(60) {
		return pick(c, []int64{999_998, math.MaxInt64 - 2, math.MinInt64 + 2})
	}
	return pick(c, []int64{0, c.between(-10, 10), c.Int64N(100), c.Int64N(100), c.Int64N(3000)})
}

func (c *cluster) lifetimeMs() int64 {
	return pick(c, []int64{-1, 1, 500, 5 * secondMs, minuteMs, hourMs, 2 * dayMs})
}

func (c *cluster) withDeadline(op fsm.Op) fsm.Op {
	if op.M = c.lifetimeMs(); c.oneIn(3) {
		op.M += c.nowMs()
	} else {
		op.Flags |= fsm.Relative
	}
	return op
}

func (c *cluster) set() fsm.Op {
	op := fsm.Op{Kind: fsm.OpSet, Flags: pick(c, []fsm.Flags{0, 0, fsm.IfMissing, fsm.IfPresent}), Key: c.key(), N: c.value()}
	if c.oneIn(3) {
		return c.withDeadline(op)
	}
	op.Flags |= c.maybe(3, fsm.KeepTTL)
	return op
}

func (c *cluster) sweep() fsm.Op { return fsm.Op{Kind: fsm.OpSweep, N: c.Int64N(2)} }

func (c *cluster) token() []byte { return []byte(fsm.HashToken(fmt.Append(nil, "token", c.IntN(3)))) }

func (c *cluster) tokenAdd() fsm.Op {
	pattern := c.pattern()
	return fsm.Op{Kind: fsm.OpTokenAdd, Flags: patternFlags(c, pattern), Key: c.token(), Arg: []byte(pattern)}
}

func (c *cluster) generator() []byte {
	return []byte(pick(c, []string{"default", "sonyflake", "a", "a", "b", "b", "c", "d"}))
}

// settings often differ in their worker alone. Some are wrong, and some run out soon.
func (c *cluster) settings() snowflake.Generator {
	g := snowflake.Presets()[pick(c, []string{"twitter", "twitter", "twitter", "twitter", "discord", "sonyflake", "js53", "baidu"})]
	g.Worker = pick(c, []int64{g.Worker, 0, 1, 2, 3, 5})
	switch c.IntN(16) {
	case 0, 1:
		g.EpochMs = 1_700_000_000 // it looks like seconds
		g.UnitMs = 10
	case 2:
		g.EpochMs = c.nowMs() + dayMs
	case 3:
		g.EpochMs = max(c.nowMs()-g.UnitMs<<g.TimeBits+minuteMs, 0)
	}
	return g
}

func (c *cluster) generatorSet() fsm.Op {
	return fsm.Op{Kind: fsm.OpGeneratorSet, Key: c.generator(), Arg: fsm.EncodeSettings(c.settings())}
}
