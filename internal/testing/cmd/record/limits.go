package main

import (
	"fmt"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/snowflake"
)

// recordLimits goes just past the bounds on what an entry does and what the catalog holds, where that takes few bytes.
func (r *recorder) recordLimits() {
	c := r.newCluster("limits", nil)
	c.turnTo(largeTheme)
	many := func(n int, op func(i int) fsm.Op) {
		ops := make([]fsm.Op, n)
		for i := range ops {
			ops[i] = op(i)
		}
		c.send(ops...)
	}
	for {
		c.send(c.togglingProtection(130)...)
		many(140, func(i int) fsm.Op { return c.ruleSet("big*", []string{"PROTECT yes", "PROTECT no"}[i%2]) })
		c.fill(fewerKeys)
		c.trueMs += 31 * dayMs
		for more := true; more; c.hashRows() {
			more = c.send(c.sweep())[0].N != 0
		}
		if c.format == newestFormat() {
			break
		}
		c.activateNext()
	}
	token, settings := c.token(), fsm.EncodeSettings(snowflake.Presets()["twitter"])
	many(1001, func(i int) fsm.Op { return fsm.Op{Kind: fsm.OpTokenAdd, Key: token, Arg: bigKey(i)} })
	many(1001, func(i int) fsm.Op { return fsm.Op{Kind: fsm.OpGeneratorSet, Key: bigKey(i), Arg: settings} })
	many(1001, func(i int) fsm.Op {
		op := c.ruleSet(fmt.Sprint(i, ":*:n"), "STEP 2")
		op.Flags |= fsm.Joined
		return op
	})
	c.end()
}
