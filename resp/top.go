package resp

import (
	"fmt"
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/resp/internal/wire"
)

const defaultTop = 10

// errUnread stands in for a list that may lack the most urgent counter, since a list has no way to say so.
// LOADING would fail the rest of the pipeline too, and TRYAGAIN makes some clients send the whole pipeline again.
var errUnread = op.Refuse(op.OverLimit, "the leader is still reading all counters, after an election or a change of rules; "+
	"the status page shows those found so far; ask again in a moment")

// No token may run SEQ.TOP: as with KEYS, the reply is about all keys.
func topCommands() []command {
	return []command{{
		name: "SEQ.TOP", arity: -2, flags: reads | admin | alone, syntax: "BUSIEST|EXHAUSTION [COUNT n]", run: runTop,
		summary: "Lists the counters with the highest rates, or those that run out soonest",
	}}
}

func runTop(c *conn, args [][]byte) {
	counters, err := c.top(args)
	if err != nil {
		c.fail(err)
		return
	}
	c.Array(len(counters))
	for i := range counters {
		counter := &counters[i]
		outlook, limit := counter.Outlook(), "max"
		if outlook.OfWidth {
			limit = "width"
		}
		c.Map(6)
		c.Field("key", counter.Key)
		c.IntField("value", counter.Value)
		c.Field("rate", strconv.FormatFloat(counter.Rate, 'f', -1, 64))
		c.Field("limit", limit)
		c.IntField("remaining", outlook.Remaining)
		c.secondsField("exhausted_in_seconds", outlook.Seconds)
	}
}

func (c *conn) top(args [][]byte) ([]issuer.Ranked, error) {
	busiest, n := wire.Is(args[1], "BUSIEST"), int64(defaultTop)
	switch {
	case !busiest && !wire.Is(args[1], "EXHAUSTION"), len(args) != 2 && (len(args) != 4 || !wire.Is(args[2], "COUNT")):
		return nil, op.Error("ERR syntax error; use SEQ.TOP BUSIEST or SEQ.TOP EXHAUSTION, and optionally COUNT n")
	case len(args) == 4:
		var ok bool
		n, ok = wire.ParseInt(args[3])
		if !ok || n < 1 || n > issuer.MaxRanked {
			return nil, op.Refuse(op.Invalid, fmt.Sprintf("COUNT must be from 1 to %d", issuer.MaxRanked))
		}
	}
	rankings, err := c.server.cfg.Issuer.Rankings()
	counters := rankings.Nearest
	if busiest {
		counters = rankings.Busiest
	} else if rankings.Gap == op.UnreadCounters {
		return nil, errUnread
	}
	return counters[:min(len(counters), int(n))], err
}
