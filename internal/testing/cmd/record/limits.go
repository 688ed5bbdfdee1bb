package main

import (
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/snowflake"
)

// recordLimits goes just past the bounds on what an entry does and what the catalog holds, where that takes few bytes.
func (r *recorder) recordLimits() {
	c := r.newCluster("limits", nil)
	c.found(site.None)
	c.turnTo(largeTheme)
	many := func(n int, o func(i int) op.Op) {
		ops := make([]op.Op, n)
		for i := range ops {
			ops[i] = o(i)
		}
		c.send(ops...)
	}
	c.send(c.togglingProtection(130)...)
	many(140, func(i int) op.Op { return c.ruleSet("big*", []string{"PROTECT yes", "PROTECT no"}[i%2]) })
	c.fill(fewerKeys)
	c.trueMs += 31 * dayMs
	for more := true; more; c.hashRows() {
		more = c.send(c.sweep())[0].Changed()
	}
	token, settings := c.token(), op.EncodeSettings(snowflake.Presets()["twitter"])
	many(1001, func(i int) op.Op { return op.Op{Kind: op.KindTokenAdd, Key: token, Arg: bigKey(i)} })
	many(1001, func(i int) op.Op { return op.Op{Kind: op.KindGeneratorSet, Key: bigKey(i), Arg: settings} })
	many(1001, func(i int) op.Op {
		o := c.ruleSet(fmt.Sprint(i, ":*:n"), "STEP 2")
		o.Flags |= op.Joined
		return o
	})
	c.send(configure(op.Edits{Rules: []op.Op{c.ruleSet("one:*:more", "STEP 2")}}))

	// Each of these reads returns the token's patterns, of which a block may return only so many bytes.
	endsIn(op.Failed, c.send(joined(slices.Repeat([]op.Op{{Kind: op.KindToken, Key: token}}, 600)...)...))
	c.end()
}
