package main

import (
	"fmt"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// recordEveryday leaves nothing to chance in the commonest cases. It gives each of the themes' rules one of each command,
// on a key that is missing and on one that has issued.
func (r *recorder) recordEveryday() {
	for _, home := range []site.Site{site.None, ownSite} {
		c := r.newCluster("everyday at site "+home.String(), nil)
		c.found(home)
		for _, t := range themes {
			for _, rule := range t.rules {
				if t.site == home {
					c.tryCommandsUnder(rule)
				}
			}
		}
		c.end()
	}
}

var everydayCommands = []op.Op{
	{Kind: op.KindGet},
	op.Incr(nil, -1),
	{Kind: op.KindSet, Flags: op.IfMissing},
	op.Set(nil, 5000).WithDeadline(minuteMs).With(op.Relative),
	op.Set(nil, 1).With(op.IfMissing),
	op.Incr(nil, 1).With(op.AfterRead),
	{Kind: op.KindNext, Flags: op.Undisguised},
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
	c.send(c.ruleSet("k*", "PROTECT no LEDGER no PAUSED no"))
	c.send(append(drops, op.Op{Kind: op.KindRuleDel, Key: []byte("k*")})...)
}
