package resp

import (
	"bytes"
	"fmt"
	"strings"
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

// generatorOptions parses the options of SNOWFLAKE.CREATE. POOL has two values, and is returned apart from the rest.
func generatorOptions(args [][]byte) (options map[string][]byte, pool op.Pool, err error) {
	options = map[string][]byte{}
	for len(args) > 0 {
		switch name := strings.ToUpper(string(clip(args[0], echoBytes))); {
		case name == "POOL":
			pool, err = parsePool(args[1:])
			if err != nil {
				return nil, pool, err
			}
			args = args[3:]
		case len(args) < 2:
			return nil, pool, op.Refuse(op.Invalid, fmt.Sprintf("the option %s needs a value", name))
		default:
			options[name], args = args[1], args[2:]
		}
	}
	return options, pool, nil
}

func parsePool(args [][]byte) (op.Pool, error) {
	if len(args) >= 2 {
		first, firstOK := wire.ParseInt(args[0])
		last, lastOK := wire.ParseInt(args[1])
		if pool := (op.Pool{First: first, Count: last - first + 1}); firstOK && lastOK && first >= 0 && last >= first && pool.Count > 0 {
			return pool, nil
		}
	}
	return op.Pool{}, op.Refuse(op.Invalid, "POOL needs its first and its last worker, such as POOL 0 999")
}

func planCreate(c *conn, args [][]byte) (render, error) {
	if len(args[1]) == 0 || wire.Is(args[1], "COUNT") {
		return nil, op.Refuse(op.Invalid, "a generator's name cannot be empty or COUNT")
	}
	options, pool, err := generatorOptions(args[2:])
	if err != nil {
		return nil, err
	}
	g, err := snowflake.Parse(string(options["LAYOUT"]))
	if err != nil {
		return nil, refuseInvalid(err)
	}
	delete(options, "LAYOUT")
	epoch, meant := bytes.CutSuffix(options["EPOCH"], []byte("ms"))
	if meant {
		options["EPOCH"] = epoch
	}
	fields := map[string]*int64{"UNIT": &g.UnitMs, "EPOCH": &g.EpochMs, "WORKER": &g.Worker}
	for name, value := range options {
		field, ok := fields[name]
		if name == "DATACENTER" {
			return nil, op.Refuse(op.Invalid, "there is no DATACENTER; it is the high bits of WORKER: with five bits each, "+
				"datacenter 3 and worker 7 are WORKER 103, which is 3 * 32 + 7")
		} else if !ok {
			return nil, op.Refuse(op.Invalid, fmt.Sprintf("unknown option %s; use LAYOUT, UNIT, EPOCH, WORKER and POOL", name))
		}
		*field, ok = wire.ParseInt(value)
		if !ok {
			return nil, op.Refuse(op.Invalid, fmt.Sprintf("%s must be an integer", name))
		}
	}
	if err := g.Validate(); err != nil {
		return nil, refuseInvalid(err)
	}
	o := op.GeneratorSet(args[1], g).WithPool(pool)
	if meant {
		o = o.MeaningItsEpoch()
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
		c.IntField("worker", g.Worker)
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
