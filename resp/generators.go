package resp

import (
	"fmt"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
	"github.com/incrd/incrd/snowflake"
)

const defaultWindow = 30 * time.Second

func generatorCommands() []command {
	return []command{
		{
			name: "SNOWFLAKE.CREATE", arity: -4, flags: writes | admin | alone, summary: "Defines a generator", plan: planCreate,
			syntax: "name LAYOUT preset-or-fields [UNIT milliseconds] [EPOCH unix-milliseconds] [WORKER n] [POOL first last]",
		},
		{name: "SNOWFLAKE.LIST", arity: 1, flags: reads | alone, summary: "Lists the generators and when each runs out", plan: keyless(op.KindGeneratorList, renderGenerators)},
		{name: "SNOWFLAKE.LEASE", arity: -3, flags: writes | forTokens, syntax: "name holder [milliseconds]", summary: "Leases a window of time on a worker number", plan: planWorkerLease},
		{name: "SNOWFLAKE.RELEASE", arity: 3, flags: writes | forTokens, syntax: "name holder", summary: "Lets others lease a holder's worker", plan: planWorkerRelease},
	}
}

func planCreate(c *conn, args [][]byte) (render, error) {
	words := make([]string, len(args)-2)
	for i := range words {
		words[i] = string(args[2+i])
	}
	o, err := op.ParseGeneratorSet(string(args[1]), words)
	if err != nil {
		return nil, err
	}
	c.add(o)
	return renderOK, nil
}

func renderGenerators(c *conn, _ []op.Op, results []op.Result) {
	generators := op.DecodeGenerators(results[0].Text)
	c.Array(len(generators))
	for i := 0; i < len(generators) && c.Spill(); i++ {
		g := &generators[i]
		c.Map(7 + 2*count(g.Pool.Count > 0))
		c.Field("name", g.Name)
		c.Field("layout", g.String())
		c.IntField("unit_ms", g.UnitMs)
		c.IntField("epoch_ms", g.EpochMs)
		c.OptionalField("worker", g.Worker, g.Worker >= 0)
		c.Field("runs_out", snowflake.FormatTime(g.EndMs()))
		c.Field("issued", yesNo(g.Issued))
		if g.Pool.Count > 0 {
			c.IntField("pool_first", g.Pool.First)
			c.IntField("pool_last", g.Pool.Last())
		}
	}
}

func planWorkerLease(c *conn, args [][]byte) (render, error) {
	lengthMs, ok := defaultWindow.Milliseconds(), true
	if len(args) == 4 {
		lengthMs, ok = wire.ParseInt(args[3])
	}
	switch {
	case len(args) > 4:
		return nil, wrongArity("snowflake.lease")
	case len(args[2]) == 0:
		// An empty name usually comes from an unset variable, and a whole fleet would then queue up on one worker.
		return nil, op.Refuse(op.Invalid, "the holder cannot be empty; give each process a name of its own")
	case !ok:
		return nil, errNotInteger
	case lengthMs < 1 || lengthMs > op.MaxWindow.Milliseconds():
		return nil, op.Refuse(op.Invalid, fmt.Sprintf("a window has from 1 to %d ms; lease again before it ends", op.MaxWindow.Milliseconds()))
	}
	c.add(op.WorkerLease(args[1], args[2], lengthMs))
	return func(c *conn, _ []op.Op, results []op.Result) {
		window := results[0].Window()
		c.Map(6)
		c.IntField("worker", window.Settings.Worker)
		c.IntField("from_ms", window.FromMs)
		c.IntField("until_ms", window.UntilMs)
		c.Field("layout", window.Settings.String())
		c.IntField("unit_ms", window.Settings.UnitMs)
		c.IntField("epoch_ms", window.Settings.EpochMs)
	}, nil
}

func planWorkerRelease(c *conn, args [][]byte) (render, error) {
	c.add(op.WorkerRelease(args[1], args[2]))
	return renderChanged, nil
}
