//go:build !format1

package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/incrd/incrd/fsm"
)

// This file draws what format 2 adds.

func drawsOfLaterFormats(c *cluster) []draw {
	if c.format < 2 {
		return nil
	}
	return drawsOfFormat2
}

var drawsOfFormat2 = []draw{
	{"incrWithin", 3, one(func(c *cluster) fsm.Op {
		bounds := fsm.Bounds{Lower: math.MinInt64, Upper: math.MaxInt64, Saturate: c.oneIn(2)}
		if c.oneIn(2) {
			bounds.Lower = c.value()
		}
		if !c.oneIn(3) {
			bounds.Upper = max(c.value(), bounds.Lower)
		}
		op := fsm.IncrWithinOp(c.key(), c.amount(), bounds)
		if c.oneIn(2) {
			return c.withDeadline(op.With(c.maybe(2, fsm.IfMissing)))
		}
		return op.With(c.maybe(2, fsm.KeepTTL))
	})},
	{"setIf", 1, one(func(c *cluster) fsm.Op {
		op := c.set()
		op.Flags &^= fsm.IfMissing | fsm.IfPresent
		present, _ := c.store.Read(&fsm.Op{Kind: fsm.OpGet, Key: op.Key}, c.nowMs())
		return op.Comparing(fmt.Append(nil, present.Reading().Value+c.Int64N(2)), c.oneIn(2))
	})},
	{"guardSettable", 1, func(c *cluster) []fsm.Op {
		key, value, condition := c.key(), c.value(), c.maybe(2, fsm.IfMissing)
		return joined(fsm.GuardSettableOp(key, value).With(condition).Covering(1), fsm.SetOp(key, value))
	}},
	{"current", 1, onKey(fsm.OpCurrent)},
	{"spec", 1, onKey(fsm.OpSpec)},
	{"lookUp", 1, one(func(c *cluster) fsm.Op { return fsm.LookUpOp(c.issuedID()) })},
	{"void", 1, one(func(c *cluster) fsm.Op {
		key, id := c.issuedID()
		return fsm.VoidOp(key, id, []byte(pick(c, []string{"", "refund"})))
	})},
	{"namedToken", 1, func(c *cluster) []fsm.Op {
		add := c.tokenAdd()
		named := add.WithTokenSettings([]byte(pick(c, []string{"", "shop", "till"})), fsm.TokenAccess(c.IntN(3)))
		return []fsm.Op{named, {Kind: fsm.OpToken, Key: add.Key}}
	}},
	{"revoke", 1, one(func(c *cluster) fsm.Op {
		return fsm.TokenRevokeOp([]byte(pick(c, []string{"shop", "till", "0123abcd", fsm.TokenHash(c.token()).ID()})))
	})},
	{"pool", 2, one(func(c *cluster) fsm.Op {
		op := c.generatorSet().WithPool(pick(c, []fsm.Pool{{}, {First: 1, Count: 2}, {First: 2, Count: 2}, {First: 8, Count: 3}, {Count: 1 << 17}}))
		if c.oneIn(2) {
			return op.MeaningItsEpoch()
		}
		return op
	})},
	{"leaseWorker", 3, one(func(c *cluster) fsm.Op {
		return fsm.WorkerLeaseOp(c.generator(), c.holder(), pick(c, []int64{0, secondMs, minuteMs, hourMs}))
	})},
	{"releaseWorker", 1, one(func(c *cluster) fsm.Op { return fsm.WorkerReleaseOp(c.generator(), c.holder()) })},
	{"clock", 1, one(func(c *cluster) fsm.Op { return c.timed(fsm.OpClock) })},
	{"rare", 1, one(func(c *cluster) fsm.Op { // the store refuses all but the survey, which has nothing to do
		return pick(c, []fsm.Op{
			fsm.ScriptOp([]byte("sha"), nil).With(c.maybe(2, fsm.ReadOnly)), fsm.LedgerOp(c.key(), 1, 10), {Kind: fsm.OpRanking},
			fsm.SurveyOp(&flush),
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

func (c *cluster) timed(kind fsm.Kind) fsm.Op {
	op := fsm.Op{Kind: kind}
	op.SetMajorityTime(c.trueMs)
	return op
}

func patternFlags(c *cluster, pattern string) fsm.Flags {
	if c.format < 2 {
		return 0
	}
	return fsm.TokenAddOp("", []byte(pattern)).Flags
}

func maybeCascading(c *cluster, op fsm.Op) fsm.Op {
	if c.format < 2 {
		return op
	}
	return op.With(c.maybe(3, fsm.Cascade))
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
	c.send(c.timed(fsm.OpClockReset))
}

// runScript logs the effects of a few commands, of which some may fail. Where none does,
// the leader sometimes foresees another result than the store's.
func (c *cluster) runScript() {
	trial := c.store.Try(c.nowMs())
	var effects fsm.Effects
	var ops []fsm.Op
	for commands := 1 + c.IntN(4); commands > 0; {
		if command := c.draw(); !slices.ContainsFunc(command, func(op fsm.Op) bool { return !op.Kind.Scriptable() }) {
			ops, commands = append(ops, command...), commands-1
		}
	}
	results := trial.Run(ops, c.zones())
	trial.Release()
	if c.oneIn(10) && !slices.ContainsFunc(results, func(res fsm.Result) bool { return res.Code >= fsm.Failed }) {
		results[0].N++
	}
	effects.Add(ops, results)
	c.commit(c.renewal(fsm.Request{Ops: []fsm.Op{effects.Op(fmt.Sprintf(":%d\r\n", results[0].N))}}, c.request()))
}
