package main

import (
	"math"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

// recordCorners has what takes too many steps in a row for the draws to find.
func (r *recorder) recordCorners() {
	c := r.newCluster("corners", nil)
	c.turnTo(themes[0])

	// Format 1 takes a * before the end for a byte of a key. Set again later, it is a wildcard.
	token := op.HashToken([]byte("token"))
	c.each(op.Op{Kind: op.KindTokenAdd, Key: []byte(token), Arg: []byte("a:*:n")}, c.ruleSet("a:*:n", "START 10"), next("a:*:n"), next("a:1:n"),
		c.ruleSet("old", "FORMAT {yyyy}{mm}{dd}-{n}"), next("old"))
	for c.format < dataformat.Newest() {
		c.activateNext()
	}
	c.each(next("a:2:n"), op.TokenAdd(token, []byte("a:*:n")), c.ruleSet("a:*:n", "MAX 50"), next("a:*:n"), next("a:3:n"))
	c.each(op.TokenAdd("twins:1", []byte("*")), op.TokenAdd("twins:2", []byte("*")), op.TokenRevoke([]byte(op.TokenHash("twins").ID())))

	// A dated key goes back only after a reset of the clock, and only as far as it remembers.
	c.trueMs -= dayMs
	c.each(c.timed(op.KindClockReset), next("old"))
	c.each(c.ruleSet("day", "MODE gapless LEDGER yes FORMAT {yyyy}{mm}{dd}-{n}"), next("day"), next("day"))
	c.leadMs = 3 * dayMs
	c.each(next("day"), raise("day", 20))
	c.leadMs = 0
	c.each(next("day"), c.timed(op.KindClockReset), next("day"))
	c.trueMs += 3 * dayMs
	c.each(next("day"))

	c.each(c.ruleSet("book", "MODE gapless LEDGER yes"), raise("book", 5), raise("book", 9), op.Void([]byte("book"), []byte("7"), nil),
		c.ruleSet("book", "FORMAT {yyyy}-{n}"), next("book"))

	c.each(c.ruleSet("code*", "FORMAT {code:6}"), c.ruleSet("code*", "START -1"), op.Set([]byte("code1"), -5), next("code1"),
		raise("code1", 999_998), next("code1"), next("code1"), op.Floor(2_000_000), next("code2"), op.Floor(0))

	c.each(c.ruleSet("odd:*", "INCREMENT 2 OFFSET 1"), c.ruleSet("*:counter", "INCREMENT 2"), next("odd:counter"),
		c.ruleSet("*:counter", "INCREMENT 2 OFFSET 0"), next("odd:counter"))

	low := []byte("low")
	c.each(op.Set(low, math.MinInt64+1), op.IncrWithin(low, 1, op.Bounds{Lower: 5, Upper: 9, Saturate: true}),
		op.Set(low, 0).With(op.Relative).WithDeadline(math.MaxInt64))

	// A worker leaves its pool and becomes a generator's own.
	name, settings := []byte("fleet"), snowflake.Presets()["twitter"]
	own := settings
	own.Worker = 1
	c.each(op.GeneratorSet(name, settings).WithPool(op.Pool{First: 1, Count: 1}), op.WorkerLease(name, []byte("holder"), minuteMs),
		op.GeneratorSet(name, own))
	c.trueMs += 2 * minuteMs
	c.each(op.GeneratorSet(name, own), op.Snowflake(name, 1))
	c.end()
}

func next(key string) op.Op { return op.Op{Kind: op.KindNext, Key: []byte(key)} }

func raise(key string, value int64) op.Op { return op.Raise([]byte(key), value) }

// each gives every operation an entry of its own.
func (c *cluster) each(ops ...op.Op) {
	for _, o := range ops {
		c.send(o)
	}
	c.hashRows()
}
