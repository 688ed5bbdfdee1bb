package main

import (
	"fmt"

	"github.com/incrd/incrd/fsm/op"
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

var everydayCommands = []op.Op{
	{Kind: op.KindGet},
	op.Incr(nil, -1),
	{Kind: op.KindSet, Flags: op.IfMissing},
	op.Set(nil, 5000).WithDeadline(minuteMs).With(op.Relative),
	op.Raise(nil, 7),
	op.Range(nil, 10, 0),
	op.Range(nil, 10, 0).With(op.RuleSized),
	{Kind: op.KindExpire, Flags: op.Relative},
	op.Op{Kind: op.KindExpire, Flags: op.Relative}.WithDeadline(minuteMs),
	{Kind: op.KindDel},
}

func (c *cluster) tryCommandsUnder(rule string) {
	ops := []op.Op{c.ruleSet("k*", rule)}
	var drops []op.Op
	for i, command := range everydayCommands {
		missing, used := fmt.Append(nil, "k:missing:", i), fmt.Append(nil, "k:used:", i)
		ops = append(ops, op.Op{Kind: op.KindNext, Key: used})
		for _, command.Key = range [][]byte{missing, used} {
			ops = append(ops, command, op.Op{Kind: op.KindNext, Key: command.Key})
			drops = append(drops, op.Op{Kind: op.KindDrop, Key: command.Key})
		}
	}
	c.send(ops...)
	for _, unlock := range []string{"PROTECT no", "LEDGER no PAUSED no"} {
		if _, ok := c.patchOf(unlock); ok {
			c.send(c.ruleSet("k*", unlock))
		}
	}
	c.send(append(drops, op.Op{Kind: op.KindRuleDel, Key: []byte("k*")})...)
}
