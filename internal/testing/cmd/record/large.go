package main

import (
	"fmt"

	"github.com/incrd/incrd/fsm"
)

// manyKeys is more than one entry changes at once from format 2 on, and fewerKeys is not.
const manyKeys, fewerKeys = 4400, 4000

var (
	largeTheme = theme{"big", []string{"REWIND allow", "FORMAT B{n:3}", "PROTECT no"}, "incr next get watch", shortLeaps}
	flush      = fsm.Op{Kind: fsm.OpFlush}
)

// recordLargeWork has flushes and rule changes over thousands of keys, in each format.
func (r *recorder) recordLargeWork() {
	c := r.newCluster("large work", nil)
	c.turnTo(largeTheme)
	c.send(c.ruleSet("*", "REWIND allow"))

	// Format 1 does each at once.
	c.fill(manyKeys)
	endsIn(fsm.OK, c.send(c.ruleSet("big:*", "FORMAT {yyyy}-{n}"), ruleDel("big:*")))
	endsIn(fsm.OK, c.send(c.togglingProtection(10)...))
	endsIn(fsm.Failed, c.send(fsm.Op{Kind: fsm.OpIncr, Key: bigKey(999), N: 1}, c.ruleSet("big:*", "FORMAT B-{n:6}")))
	c.hashRows()
	endsIn(fsm.OK, c.send(flush))

	for c.format < newestFormat() {
		c.activateNext()
		c.workInPieces()
	}
	c.end()
}

// endsIn keeps a scene from missing its point: its last operation must have a code.
func endsIn(want fsm.Code, results []fsm.Result) {
	if last := results[len(results)-1]; last.Code != want {
		panic(fmt.Sprintf("got %+v, want the code %d", last, want))
	}
}

func ruleDel(pattern string) fsm.Op { return fsm.Op{Kind: fsm.OpRuleDel, Key: []byte(pattern)} }

func bigKey(i int) []byte { return fmt.Append(nil, "big:", i) }

// fill makes keys that have not issued. Half of them have a deadline.
func (c *cluster) fill(keys int) {
	var ops []fsm.Op
	for i := range keys {
		ops = append(ops, fsm.Op{Kind: fsm.OpSet, Flags: fsm.Relative * fsm.Flags(i%2), Key: bigKey(i), N: 3, M: int64(i%2) * 30 * dayMs})
	}
	c.send(ops...)
}

// togglingProtection is a block of rule changes, every second one of which visits all the keys.
func (c *cluster) togglingProtection(times int) (ops []fsm.Op) {
	for range times {
		ops = append(ops, c.ruleSet("big*", "PROTECT yes"), c.ruleSet("big*", "PROTECT no"))
	}
	return joined(ops...)
}
