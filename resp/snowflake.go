package resp

import (
	"fmt"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/resp/internal/wire"
	"github.com/incrd/incrd/snowflake"
)

var defaultGenerator = []byte(op.DefaultGenerator)

func snowflakeCommands() []command {
	return []command{
		{name: "SNOWFLAKE", arity: -1, flags: writes | forTokens, syntax: "[name] [COUNT n] [SHARD n]", summary: "Issues time-ordered 63-bit IDs, as strings", plan: planSnowflake},
		{name: "SNOWFLAKE.DECODE", arity: -2, flags: reads | forTokens, syntax: "id [name]", summary: "Splits an ID into its time, worker, sequence and shard", plan: planDecode},
		{
			name: "SNOWFLAKE.BOUNDS", arity: -3, flags: reads | forTokens, syntax: "from-ms until-ms [name]",
			summary: "Gives the lowest and the highest ID of a span of time", plan: planSnowflakeBounds,
		},
		{name: "UUID", arity: -1, flags: forTokens | issuesHere, syntax: "[V7|V4] [NODASH] [COUNT n]", summary: "Issues UUIDs; needs no leader", run: runUUID},
		{name: "ULID", arity: -1, flags: forTokens | issuesHere, syntax: "[COUNT n]", summary: "Issues ULIDs; needs no leader", run: runUUID},
		{name: "TYPEID", arity: -2, flags: forTokens | issuesHere, syntax: "prefix [COUNT n]", summary: "Issues TypeIDs; needs no leader", run: runUUID},
	}
}

func parseCount(arg []byte) (int64, error) {
	n, ok := wire.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	} else if n < 1 || n > issuer.MaxCount {
		return 0, op.Refuse(op.Invalid, fmt.Sprintf("COUNT must be from 1 to %d", issuer.MaxCount))
	}
	return n, nil
}

func planSnowflake(c *conn, args [][]byte) (r render, err error) {
	name, n, options := defaultGenerator, int64(1), args[1:]
	// Options come in pairs, so an odd word is the name. A generator may be named SHARD.
	if len(options)%2 == 1 && !wire.Is(options[0], "COUNT") {
		name, options = options[0], options[1:]
	}
	o, counted := c.addBlank(), false
	for r = renderSnowflakes; len(options) > 0 && err == nil; options = options[2:] {
		switch {
		case len(options) == 1:
			return nil, errSyntax
		case wire.Is(options[0], "COUNT") && !counted:
			r, counted = renderSnowflakeArray, true
			n, err = parseCount(options[1])
		case wire.Is(options[0], "SHARD") && !o.HasShard():
			err = o.SetShard(options[1])
		default:
			err = errSyntax
		}
	}
	o.SetSnowflake(name, n)
	return r, err
}

func renderSnowflakeArray(c *conn, ops []op.Op, results []op.Result) {
	c.Array(int(ops[0].IDs()))
	renderSnowflakes(c, ops, results)
}

func renderSnowflakes(c *conn, ops []op.Op, results []op.Result) {
	flakes, shard := results[0].Flakes(), ops[0].Shard()
	if flakes.Settings != c.settingsText {
		c.settingsText, c.settings = flakes.Settings, op.DecodeSettings(flakes.Settings)
	}
	for back := ops[0].IDs() - 1; back >= 0 && c.Spill(); back-- {
		c.BulkInt(c.settings.IDInShard(flakes.Last-back, shard))
	}
}

func planDecode(c *conn, args [][]byte) (render, error) {
	o := op.Op{Kind: op.KindGenerator, Key: defaultGenerator}
	id, ok := wire.ParseInt(args[1])
	switch {
	case len(args) > 3:
		return nil, wrongArity("snowflake.decode")
	case !ok:
		return nil, errNotInteger
	case len(args) == 3:
		o.Key = args[2]
	}
	c.add(o)
	return func(c *conn, _ []op.Op, results []op.Result) {
		g := op.DecodeSettings(results[0].Text)
		parts, ok := g.Decode(id)
		if !ok {
			c.fail(op.Refuse(op.Invalid, fmt.Sprintf("%d does not fit the layout %s; name the generator that made it", id, g.Layout)))
			return
		}
		c.Map(4 + count(g.Sharded()))
		c.IntField("timestamp_ms", parts.TimestampMs)
		c.IntField("worker", parts.Worker)
		c.IntField("sequence", parts.Sequence)
		c.Field("time", snowflake.FormatTime(parts.TimestampMs))
		if g.Sharded() {
			c.IntField("shard", parts.Shard)
		}
	}, nil
}
