package resp

import (
	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/snowflake"
)

func clockCommands() []command {
	return []command{
		{name: "TIME", arity: 1, flags: forTokens, summary: "Answers the cluster's time", run: runTime},
		{
			name: "SEQ.CLOCK", arity: -1, flags: writes | admin | alone, syntax: "[RESET]", plan: planClock,
			summary: "Shows the store's time and its lead over the majority's, or takes that lead back",
		},
	}
}

// runTime answers the time by which keys expire, since clients work out deadlines from it.
func runTime(c *conn, _ [][]byte) {
	c.time(max(c.server.cfg.Cluster.Now().UnixMs, c.server.cfg.Store.State().NowMs))
}

func planClock(c *conn, args [][]byte) (render, error) {
	switch {
	case len(args) == 1:
		c.add(fsm.Op{Kind: fsm.OpClock})
		return renderClock, nil
	case len(args) == 2 && is(args[1], "RESET"):
		c.add(fsm.Op{Kind: fsm.OpClockReset})
		return renderOK, nil
	default:
		return nil, errSyntax
	}
}

func renderClock(c *conn, _ []fsm.Op, results []fsm.Result) {
	now := results[0].StoreTime()
	c.mapOf(3)
	c.field("time", snowflake.FormatTime(now.UnixMs))
	c.intField("time_ms", now.UnixMs)
	c.intField("lead_ms", now.LeadMs)
}
