package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/incrd/incrd/fsm/op"
)

// This file draws what format 2 adds.

var drawsOfFormat2 = []draw{
	{"incrWithin", 3, one(func(c *cluster) op.Op {
		bounds := op.Bounds{Lower: math.MinInt64, Upper: math.MaxInt64, Saturate: c.oneIn(2)}
		if c.oneIn(2) {
			bounds.Lower = c.value()
		}
		if !c.oneIn(3) {
			bounds.Upper = max(c.value(), bounds.Lower)
		}
		o := op.IncrWithin(c.key(), c.amount(), bounds)
		if c.oneIn(2) {
			return c.withDeadline(o.With(c.maybe(2, op.IfMissing)))
		}
		return o.With(c.maybe(2, op.KeepTTL))
	})},
	{"setIf", 1, one(func(c *cluster) op.Op {
		o := c.set()
		o.Flags &^= op.IfMissing | op.IfPresent
		present, _ := c.store.Read(&op.Op{Kind: op.KindGet, Key: o.Key}, c.nowMs())
		return o.Comparing(fmt.Append(nil, present.Reading().Value+c.Int64N(2)), c.oneIn(2))
	})},
	{"guardSettable", 1, func(c *cluster) []op.Op {
		key, value, condition := c.key(), c.value(), c.maybe(2, op.IfMissing)
		return joined(op.GuardSettable(key, value).With(condition).Covering(1), op.Set(key, value))
	}},
	{"current", 1, onKey(op.KindCurrent)},
	{"spec", 1, onKey(op.KindSpec)},
	{"lookUp", 1, one(func(c *cluster) op.Op { return op.LookUp(c.issuedID()) })},
	{"void", 1, one(func(c *cluster) op.Op {
		key, id := c.issuedID()
		return op.Void(key, id, []byte(pick(c, []string{"", "refund"})))
	})},
	{"namedToken", 1, func(c *cluster) []op.Op {
		add := c.tokenAdd()
		named := add.WithTokenSettings([]byte(pick(c, []string{"", "shop", "till"})), op.TokenAccess(c.IntN(3)))
		return []op.Op{named, {Kind: op.KindToken, Key: add.Key}}
	}},
	{"revoke", 1, one(func(c *cluster) op.Op {
		return op.TokenRevoke([]byte(pick(c, []string{"shop", "till", "0123abcd", op.TokenHash(c.token()).ID()})))
	})},
	{"pool", 2, one(func(c *cluster) op.Op {
		o := c.generatorSet().WithPool(pick(c, []op.Pool{{}, {First: 1, Count: 2}, {First: 2, Count: 2}, {First: 8, Count: 3}, {Count: 1 << 17}}))
		if c.oneIn(2) {
			return o.MeaningItsEpoch()
		}
		return o
	})},
	{"leaseWorker", 3, one(func(c *cluster) op.Op {
		return op.WorkerLease(c.generator(), c.holder(), pick(c, []int64{0, secondMs, minuteMs, hourMs}))
	})},
	{"releaseWorker", 1, one(func(c *cluster) op.Op { return op.WorkerRelease(c.generator(), c.holder()) })},
	{"clock", 1, one(func(c *cluster) op.Op { return c.timed(op.KindClock) })},
	{"rare", 1, one(func(c *cluster) op.Op { // the store refuses all but the survey, which has nothing to do
		return pick(c, []op.Op{
			op.Script([]byte("sha"), nil).With(c.maybe(2, op.ReadOnly)), op.Ledger(c.key(), 1, 10), {Kind: op.KindRanking},
			op.Survey(&flush),
		})
	})},
}

func (c *cluster) holder() []byte { return fmt.Append(nil, "holder", c.IntN(4)) }

// issuedID is mostly one that the key has issued.
func (c *cluster) issuedID() (key, id []byte) {
	a := c.recent(c.ids, 30)
	if c.oneIn(4) {
		return a.op.Key, fmt.Append(nil, c.value())
	}
	return a.op.Key, []byte(a.res.Issue().Text)
}

func (c *cluster) timed(kind op.Kind) op.Op {
	o := op.Op{Kind: kind}
	o.SetMajorityTime(c.trueMs)
	return o
}

func patternFlags(c *cluster, pattern string) op.Flags {
	if c.format < 2 {
		return 0
	}
	return op.TokenAdd("", []byte(pattern)).Flags
}

func maybeCascading(c *cluster, o op.Op) op.Op {
	if c.format < 2 {
		return o
	}
	return o.With(c.maybe(3, op.Cascade))
}

// stepOfLaterFormats commits what needs an entry of its own, and reports whether the active format has any such thing.
func stepOfLaterFormats(c *cluster) bool {
	switch {
	case c.format < 2:
		return false
	case c.oneIn(20) || c.theme.favoured("resetClock") && c.oneIn(4):
		c.resetClock()
	default:
		c.runScript()
	}
	return true
}

// resetClock may first have the store follow a wrong clock.
func (c *cluster) resetClock() {
	if c.oneIn(2) {
		c.leadMs = c.Int64N(2 * pick(c, c.theme.leapsMs))
		c.commit(c.renewal(c.request(), c.request()))
	}
	c.leadMs = 0
	c.send(c.timed(op.KindClockReset))
}

// runScript logs the effects of a few commands, of which some may fail. Where none does,
// the leader sometimes foresees another result than the store's.
func (c *cluster) runScript() {
	trial, req := c.store.Try(c.nowMs(), c.room), c.sender()
	trial.SetSender(req.By, req.Quota)
	var effects op.Effects
	var ops []op.Op
	for commands := 1 + c.IntN(4); commands > 0; {
		if command := c.draw(); !slices.ContainsFunc(command, func(o op.Op) bool { return !o.Kind.Scriptable() }) {
			ops, commands = append(ops, command...), commands-1
		}
	}
	results := trial.Run(ops, c.zones())
	trial.Release()
	if c.oneIn(10) && ops[0].Kind != op.KindRange && !slices.ContainsFunc(results, func(res op.Result) bool { return res.Code >= op.Failed }) {
		results[0] = op.Issue{Last: results[0].Value() + 1}.Result()
	}
	effects.Add(ops, results)
	req.Ops = []op.Op{effects.Op(fmt.Sprintf(":%d\r\n", results[0].Value()))}
	c.commit(c.renewal(req, c.request()))
}
