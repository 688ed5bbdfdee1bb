package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

// A draw makes a random operation, or a few that belong together.
type draw struct {
	name   string
	weight int
	ops    func(*cluster) []op.Op
}

// drawsByFormat has what each data format adds, from format 1 on.
var drawsByFormat = [][]draw{drawsOfFormat1, drawsOfFormat2, drawsOfFormat3}

// favour multiplies the weight of a theme's own draws.
const favour = 6

func (c *cluster) draw() []op.Op {
	var urn []draw
	for _, d := range slices.Concat(drawsByFormat[:c.format]...) {
		if c.theme.favoured(d.name) {
			d.weight *= favour
		}
		urn = append(urn, slices.Repeat([]draw{d}, d.weight)...)
	}
	return pick(c, urn).ops(c)
}

func one(o func(*cluster) op.Op) func(*cluster) []op.Op {
	return func(c *cluster) []op.Op { return []op.Op{o(c)} }
}

func onKey(kind op.Kind) func(*cluster) []op.Op {
	return one(func(c *cluster) op.Op { return op.Op{Kind: kind, Key: c.key()} })
}

var drawsOfFormat1 = []draw{
	{"incr", 8, func(c *cluster) []op.Op {
		return slices.Repeat([]op.Op{op.Incr(c.key(), c.amount()).With(c.maybe(10, op.IfPresent))}, 1+c.IntN(2))
	}},
	{"next", 6, one(func(c *cluster) op.Op {
		return op.Op{Kind: op.KindNext, Flags: c.maybe(10, op.IfPresent), Key: c.key()}
	})},
	{"once", 3, one(func(c *cluster) op.Op {
		once := op.NextOnce(c.key(), c.requestID())
		once.SetCaller(pick(c, []op.TokenHash{"", "a", "b"}))
		return once
	})},
	{"range", 1, one(func(c *cluster) op.Op {
		flags := c.maybe(3, op.RuleSized) | c.maybe(2, op.LocalOnly) | c.maybe(10, op.IfPresent)
		return op.Range(c.key(), 1+c.Int64N(50), c.Int64N(4)).With(flags)
	})},
	{"raise", 3, one(func(c *cluster) op.Op {
		return op.Raise(c.key(), c.value()).WithDeadline(pick(c, []int64{0, 0, c.nowMs() + c.lifetimeMs()}))
	})},
	{"set", 3, one((*cluster).set)},
	{"expire", 3, one(func(c *cluster) op.Op {
		condition := pick(c, []op.Flags{0, 0, 0, op.IfMissing, op.IfPresent, op.IfLater, op.IfSooner, op.IfPresent | op.IfSooner})
		return c.withDeadline(op.Op{Kind: op.KindExpire, Flags: condition, Key: c.key()})
	})},
	{"persist", 1, onKey(op.KindPersist)},
	{"del", 2, onKey(op.KindDel)},
	{"drop", 3, onKey(op.KindDrop)},
	{"flush", 1, one(func(*cluster) op.Op { return flush })},
	{"floor", 1, one(func(c *cluster) op.Op {
		return op.Floor(pick(c, []int64{0, 0, 0, 0, -1, 25, 2000}))
	})},

	{"rule", 2, one(func(c *cluster) op.Op { return maybeCascading(c, c.ruleSet(c.pattern(), c.themedRule())) })},
	{"option", 2, one(func(c *cluster) op.Op { return maybeCascading(c, c.ruleSet(c.pattern(), c.anyRule())) })},
	{"ruleDel", 2, one(func(c *cluster) op.Op { return ruleDel(c.pattern()) })},
	{"token", 1, func(c *cluster) []op.Op {
		add := c.tokenAdd()
		return []op.Op{add, {Kind: op.KindToken, Key: add.Key}}
	}},
	{"tokenDel", 1, one(func(c *cluster) op.Op {
		return op.Op{Kind: pick(c, []op.Kind{op.KindTokenDel, op.KindToken}), Key: c.token()}
	})},

	{"generator", 1, func(c *cluster) []op.Op {
		return []op.Op{c.generatorSet(), {Kind: op.KindGenerator, Key: c.generator()}}
	}},
	{"snowflake", 1, one(func(c *cluster) op.Op {
		take := op.Snowflake(c.generator(), pick(c, []int64{1, 1, 3, 5000}))
		take.Seed(uint16(c.Uint32()), c.debt())
		return take
	})},
	{"reserve", 1, one(func(c *cluster) op.Op {
		if c.oneIn(2) {
			return op.Reserve(op.EncodeSettings(c.settings()), 0, c.debt(), 0)
		}
		a := c.recent(c.reservations, 3)
		r := a.res.Reservation()
		return op.Reserve(a.op.Key, c.between(r.Served, r.Bound), c.debt(), r.GrantIndex)
	})},
	{"giveBackPositions", 1, one(func(c *cluster) op.Op {
		a := c.recent(c.reservations, 3)
		r := a.res.Reservation()
		return op.GiveBackPositions(a.op.Key, c.between(r.Served, r.Bound), r.GrantIndex)
	})},

	{"guard", 2, func(c *cluster) []op.Op {
		if key := c.key(); c.oneIn(2) {
			return joined(op.Op{Kind: op.KindGuardDeletable, Key: key}.Covering(2), op.Op{Kind: op.KindDel, Key: c.key()}, op.Op{Kind: op.KindDel, Key: key})
		}
		a := c.recent(c.watches, 2)
		return joined(op.GuardUnchanged(a.op.Key, a.res.Version()).Covering(1), c.set())
	}},
	{"get", 2, onKey(op.KindGet)},
	{"watch", 2, onKey(op.KindWatch)},
	{"info", 2, onKey(op.KindInfo)},
	{"size", 1, one(func(c *cluster) op.Op { // the store refuses a listing in an entry
		return op.Op{Kind: pick(c, []op.Kind{op.KindSize, op.KindSize, op.KindScan, op.KindKeys, op.KindRuleList, op.KindTokenList, op.KindGeneratorList})}
	})},

	{"lease", 2, func(c *cluster) []op.Op {
		key, taken := c.key(), 1+c.Int64N(6)
		return []op.Op{
			op.Incr(key, taken),
			op.Lease(key, pick(c, []int64{0, 8, 32, 1000}), taken).With(c.maybe(2, op.Sliding)),
		}
	}},
	{"extend", 1, one(func(c *cluster) op.Op {
		a := c.recent(c.grants, 2)
		return op.Extend(a.op.Key, c.Int64N(64), a.res.Grant().Index)
	})},
	{"giveBack", 2, one(func(c *cluster) op.Op {
		a := c.recent(c.grants, 2)
		before := fsm.DecodeInfo(a.res.Text)
		return op.GiveBack(a.op.Key, before.Value+c.between(0, a.res.Grant().Count), before.DeadlineMs, a.res.Grant().Index)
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
func (c *cluster) maybe(n int, flags op.Flags) op.Flags {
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

func (c *cluster) withDeadline(o op.Op) op.Op {
	if c.oneIn(3) {
		return o.WithDeadline(c.nowMs() + c.lifetimeMs())
	}
	return o.WithDeadline(c.lifetimeMs()).With(op.Relative)
}

func (c *cluster) debt() time.Duration { return time.Duration(c.IntN(50)) * time.Millisecond }

func (c *cluster) set() op.Op {
	o := op.Set(c.key(), c.value()).With(pick(c, []op.Flags{0, 0, op.IfMissing, op.IfPresent}))
	if c.oneIn(3) {
		return c.withDeadline(o)
	}
	o.Flags |= c.maybe(3, op.KeepTTL)
	return o
}

func (c *cluster) sweep() op.Op { return op.Sweep(c.oneIn(2)) }

func (c *cluster) token() []byte { return []byte(op.HashToken(fmt.Append(nil, "token", c.IntN(3)))) }

func (c *cluster) tokenAdd() op.Op {
	pattern := c.pattern()
	return op.Op{Kind: op.KindTokenAdd, Flags: patternFlags(c, pattern), Key: c.token(), Arg: []byte(pattern)}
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

func (c *cluster) generatorSet() op.Op {
	return op.Op{Kind: op.KindGeneratorSet, Key: c.generator(), Arg: op.EncodeSettings(c.settings())}
}
