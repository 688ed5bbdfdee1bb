//go:build !format1

package main

import (
	"math"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/snowflake"
)

// recordCorners has what takes too many steps in a row for the draws to find.
func (r *recorder) recordCorners() {
	c := r.newCluster("corners", nil)
	c.turnTo(themes[0])
	next := func(key string) fsm.Op { return fsm.Op{Kind: fsm.OpNext, Key: []byte(key)} }
	raise := func(key string, value int64) fsm.Op { return fsm.RaiseOp([]byte(key), value) }
	each := func(ops ...fsm.Op) {
		for _, op := range ops {
			c.send(op)
		}
		c.hashRows()
	}

	// Format 1 takes a * before the end for a byte of a key. Set again later, it is a wildcard.
	token := fsm.HashToken([]byte("token"))
	each(fsm.Op{Kind: fsm.OpTokenAdd, Key: []byte(token), Arg: []byte("a:*:n")}, c.ruleSet("a:*:n", "START 10"), next("a:*:n"), next("a:1:n"),
		c.ruleSet("old", "FORMAT {yyyy}{mm}{dd}-{n}"), next("old"))
	c.activateNext()
	each(next("a:2:n"), fsm.TokenAddOp(token, []byte("a:*:n")), c.ruleSet("a:*:n", "MAX 50"), next("a:*:n"), next("a:3:n"))
	each(fsm.TokenAddOp("twins:1", []byte("*")), fsm.TokenAddOp("twins:2", []byte("*")), fsm.TokenRevokeOp([]byte(fsm.TokenHash("twins").ID())))

	// A dated key goes back only after a reset of the clock, and only as far as it remembers.
	c.trueMs -= dayMs
	each(c.timed(fsm.OpClockReset), next("old"))
	each(c.ruleSet("day", "MODE gapless LEDGER yes FORMAT {yyyy}{mm}{dd}-{n}"), next("day"), next("day"))
	c.leadMs = 3 * dayMs
	each(next("day"), raise("day", 20))
	c.leadMs = 0
	each(next("day"), c.timed(fsm.OpClockReset), next("day"))
	c.trueMs += 3 * dayMs
	each(next("day"))

	each(c.ruleSet("book", "MODE gapless LEDGER yes"), raise("book", 5), raise("book", 9), fsm.VoidOp([]byte("book"), []byte("7"), nil),
		c.ruleSet("book", "FORMAT {yyyy}-{n}"), next("book"))

	each(c.ruleSet("code*", "FORMAT {code:6}"), c.ruleSet("code*", "START -1"), fsm.SetOp([]byte("code1"), -5), next("code1"),
		raise("code1", 999_998), next("code1"), next("code1"), fsm.FloorOp(2_000_000), next("code2"), fsm.FloorOp(0))

	each(c.ruleSet("odd:*", "INCREMENT 2 OFFSET 1"), c.ruleSet("*:counter", "INCREMENT 2"), next("odd:counter"),
		c.ruleSet("*:counter", "INCREMENT 2 OFFSET 0"), next("odd:counter"))

	low := []byte("low")
	each(fsm.SetOp(low, math.MinInt64+1), fsm.IncrWithinOp(low, 1, fsm.Bounds{Lower: 5, Upper: 9, Saturate: true}),
		fsm.SetOp(low, 0).With(fsm.Relative).WithDeadline(math.MaxInt64))

	// A worker leaves its pool and becomes a generator's own.
	name, settings := []byte("fleet"), snowflake.Presets()["twitter"]
	own := settings
	own.Worker = 1
	each(fsm.GeneratorSetOp(name, settings).WithPool(fsm.Pool{First: 1, Count: 1}), fsm.WorkerLeaseOp(name, []byte("holder"), minuteMs),
		fsm.GeneratorSetOp(name, own))
	c.trueMs += 2 * minuteMs
	each(fsm.GeneratorSetOp(name, own), fsm.SnowflakeOp(name, 1))
	c.end()
}
