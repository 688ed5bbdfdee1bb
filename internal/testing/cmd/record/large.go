package main

import (
	"fmt"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// manyKeys is more than one entry changes at once from format 2 on, and fewerKeys is not.
const manyKeys, fewerKeys = 4400, 4000

var (
	largeTheme = theme{"big", []string{"REWIND allow", "FORMAT B{n:3}", "PROTECT no"}, "incr next get watch", shortLeaps, site.None}
	flush      = op.Op{Kind: op.KindFlush}
)

// recordLargeWork has flushes, drops and rule changes over thousands of keys.
func (r *recorder) recordLargeWork() {
	c := r.newCluster("large work", nil)
	c.turnTo(largeTheme)
	c.activate(dataformat.Newest()-1, site.None)
	c.send(c.ruleSet("*", "REWIND allow"))
	c.activateAmidWork()
	c.workInPieces()
	c.end()
}

// endsIn keeps a scene from missing its point: its last operation must have a code.
func endsIn(want op.Code, results []op.Result) {
	if last := results[len(results)-1]; last.Code != want {
		panic(fmt.Sprintf("got %+v, want the code %d", last, want))
	}
}

func ruleDel(pattern string) op.Op { return op.Op{Kind: op.KindRuleDel, Key: []byte(pattern)} }

func bigKey(i int) []byte { return fmt.Append(nil, "big:", i) }

// fill has a token make keys that have not issued. Half of them have a deadline.
func (c *cluster) fill(keys int) {
	var ops []op.Op
	for i := range keys {
		ops = append(ops, op.Set(bigKey(i), 3).WithDeadline(int64(i%2)*30*dayMs).With(op.Relative*op.Flags(i%2)))
	}
	c.commit(c.renewal(op.Request{Ops: ops, Quota: op.Quota{Token: 1}}))
}

// togglingProtection is a block of rule changes, every second one of which visits all the keys.
func (c *cluster) togglingProtection(times int) (ops []op.Op) {
	for range times {
		ops = append(ops, c.ruleSet("big*", "PROTECT yes"), c.ruleSet("big*", "PROTECT no"))
	}
	return joined(ops...)
}
