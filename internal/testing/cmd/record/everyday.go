package main

import (
	"fmt"

	"github.com/incrd/incrd/fsm"
)

// recordEveryday leaves nothing to chance in the commonest cases. In each format, it gives each
// of the themes' rules one of each command, on a key that is missing and on one that has issued.
func (r *recorder) recordEveryday() {
	c := r.newCluster("everyday", nil)
	for {
		for _, t := range themes {
			for _, rule := range t.rules {
				if _, ok := c.patchOf(rule); ok {
					c.tryCommandsUnder(rule)
				}
			}
		}
		if c.format == newestFormat() {
			break
		}
		c.activateNext()
	}
	c.end()
}

var everydayCommands = []fsm.Op{
	{Kind: fsm.OpGet},
	{Kind: fsm.OpIncr, N: -1},
	{Kind: fsm.OpSet, Flags: fsm.IfMissing},
	{Kind: fsm.OpSet, Flags: fsm.Relative, N: 5000, M: minuteMs},
	{Kind: fsm.OpRaise, N: 7},
	{Kind: fsm.OpRange, N: 10},
	{Kind: fsm.OpRange, Flags: fsm.RuleSized, N: 10},
	{Kind: fsm.OpExpire, Flags: fsm.Relative},
	{Kind: fsm.OpExpire, Flags: fsm.Relative, M: minuteMs},
	{Kind: fsm.OpDel},
}

func (c *cluster) tryCommandsUnder(rule string) {
	ops := []fsm.Op{c.ruleSet("k*", rule)}
	var drops []fsm.Op
	for i, command := range everydayCommands {
		missing, used := fmt.Append(nil, "k:missing:", i), fmt.Append(nil, "k:used:", i)
		ops = append(ops, fsm.Op{Kind: fsm.OpNext, Key: used})
		for _, command.Key = range [][]byte{missing, used} {
			ops = append(ops, command, fsm.Op{Kind: fsm.OpNext, Key: command.Key})
			drops = append(drops, fsm.Op{Kind: fsm.OpDrop, Key: command.Key})
		}
	}
	c.send(ops...)
	for _, unlock := range []string{"PROTECT no", "LEDGER no PAUSED no"} {
		if _, ok := c.patchOf(unlock); ok {
			c.send(c.ruleSet("k*", unlock))
		}
	}
	c.send(append(drops, fsm.Op{Kind: fsm.OpRuleDel, Key: []byte("k*")})...)
}
