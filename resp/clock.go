package resp

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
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

// storeTimeMs is the time by which keys expire. TIME answers with this time, since clients compute deadlines from the reply.
func (s *Server) storeTimeMs() int64 {
	return max(s.cfg.Node.Now().UnixMs, s.cfg.Node.Store().State().NowMs)
}

func runTime(c *conn, _ [][]byte) { c.Time(c.server.storeTimeMs()) }

func planClock(c *conn, args [][]byte) (render, error) {
	switch {
	case len(args) == 1:
		c.add(op.Op{Kind: op.KindClock})
		return renderClock, nil
	case len(args) == 2 && wire.Is(args[1], "RESET"):
		c.add(op.Op{Kind: op.KindClockReset})
		return renderOK, nil
	default:
		return nil, errSyntax
	}
}

func renderClock(c *conn, _ []op.Op, results []op.Result) {
	now := results[0].StoreTime()
	c.Map(3)
	c.Field("time", snowflake.FormatTime(now.UnixMs))
	c.IntField("time_ms", now.UnixMs)
	c.IntField("lead_ms", now.LeadMs)
}
