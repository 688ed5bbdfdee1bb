package resp

import (
	"fmt"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
	"github.com/incrd/incrd/snowflake"
)

func planSnowflakeBounds(c *conn, args [][]byte) (render, error) {
	o := op.Op{Kind: op.KindGenerator, Key: defaultGenerator}
	if len(args) > 4 {
		return nil, wrongArity("snowflake.bounds")
	} else if len(args) == 4 {
		o.Key = args[3]
	}
	fromMs, err := parseUnixMs(args[1])
	if err != nil {
		return nil, err
	}
	untilMs, err := parseUnixMs(args[2])
	if err != nil {
		return nil, err
	}
	if untilMs <= fromMs {
		return nil, op.Refuse(op.Invalid, "until-ms is not included, so it must be later than from-ms; for one millisecond, give from-ms + 1")
	}
	c.add(o)
	return func(c *conn, _ []op.Op, results []op.Result) {
		g := op.DecodeSettings(results[0].Text)
		lowest, highest, ok := g.Bounds(fromMs, untilMs)
		if !ok {
			c.fail(op.Refuse(op.Invalid, fmt.Sprintf("the generator has IDs only from %d (%s) until %d (%s); "+
				"give Unix milliseconds that reach into that time, or name another generator",
				g.EpochMs, snowflake.FormatTime(g.EpochMs), g.EndMs(), snowflake.FormatTime(g.EndMs()))))
			return
		}
		c.Array(2)
		c.BulkInt(lowest)
		c.BulkInt(highest)
	}, nil
}

// parseUnixMs refuses a time in seconds. It would lie before the epoch, and a range from there would silently hold every
// older ID.
func parseUnixMs(arg []byte) (int64, error) {
	ms, ok := wire.ParseInt(arg)
	if !ok {
		return 0, op.Refuse(op.Invalid, "a time must be a whole number of Unix milliseconds, such as 1767225600000")
	} else if fsm.LooksLikeSeconds(ms) {
		return 0, op.Refuse(op.Invalid, fmt.Sprintf("%[1]d looks like seconds, but times count milliseconds; write %[1]d000 for %[2]s",
			ms, snowflake.FormatTime(1000*ms)))
	}
	return ms, nil
}
