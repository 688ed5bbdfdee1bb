package resp

import (
	"math"
	"strings"

	"github.com/incrd/incrd/fsm"
)

func counterCommands() []command {
	return []command{
		{name: "INCR", arity: 2, flags: writes | forTokens, syntax: "key", summary: "Issues a counter's next ID", plan: incrBy(1)},
		{name: "INCRBY", arity: 3, flags: writes | forTokens, syntax: "key count", summary: "Issues a block of IDs and answers the last", plan: incrBy(1)},
		{name: "DECR", arity: 2, flags: writes, syntax: "key", summary: "Lowers a counter by one, if its rule allows rewinds", plan: incrBy(-1)},
		{name: "DECRBY", arity: 3, flags: writes, syntax: "key count", summary: "Lowers a counter, if its rule allows rewinds", plan: incrBy(-1)},
		{name: "GET", arity: 2, flags: reads | forTokens, syntax: "key", summary: "Reads a counter", plan: onKeys(fsm.OpGet, renderGet)},
		{name: "MGET", arity: -2, flags: reads | forTokens | manyKeys, syntax: "key...", summary: "Reads several counters at one moment", plan: onKeys(fsm.OpGet, renderMget)},
		{
			name: "SET", arity: -3, flags: writes, summary: "Creates or raises a counter", plan: planSet,
			syntax: "key value [NX|XX] [GET] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL]",
		},
		{name: "SETNX", arity: 3, flags: writes, syntax: "key value", summary: "Creates a counter if it is missing", plan: setWith(fsm.IfMissing, renderWasSet)},
		{name: "GETSET", arity: 3, flags: writes, syntax: "key value", summary: "Sets a counter and answers its old value", plan: setWith(0, renderOldValue)},
		{name: "SETEX", arity: 4, flags: writes, syntax: "key seconds value", summary: "Sets a counter and its time to live", plan: setExpiring("setex", inSeconds)},
		{name: "PSETEX", arity: 4, flags: writes, syntax: "key milliseconds value", summary: "Sets a counter and its time to live", plan: setExpiring("psetex", inMs)},
	}
}

func incrBy(sign int64) planner {
	return func(c *conn, args [][]byte) (render, error) {
		n := int64(1)
		if len(args) == 3 {
			var ok bool
			if n, ok = parseInt(args[2]); !ok {
				return nil, errNotInteger
			} else if sign < 0 && n == math.MinInt64 {
				return nil, fsm.Error("ERR decrement would overflow")
			}
		}
		c.add(fsm.Op{Kind: fsm.OpIncr, Key: args[1], N: sign * n})
		return renderNumber, nil
	}
}

// onKeys plans one operation for each argument.
func onKeys(kind fsm.Kind, r render) planner {
	return func(c *conn, args [][]byte) (render, error) {
		for _, key := range args[1:] {
			c.add(fsm.Op{Kind: kind, Key: key})
		}
		return r, nil
	}
}

func (c *conn) valueOrNull(value int64, exists bool) {
	if exists {
		c.bulkInt(value)
	} else {
		c.null()
	}
}

func renderGet(c *conn, _ []fsm.Op, results []fsm.Result) {
	for i := 0; i < len(results) && c.spill(); i++ {
		c.valueOrNull(results[i].N, results[i].Code == fsm.OK)
	}
}

func renderMget(c *conn, ops []fsm.Op, results []fsm.Result) {
	c.array(len(results))
	renderGet(c, ops, results)
}

func renderSet(c *conn, _ []fsm.Op, results []fsm.Result) {
	if results[0].K == 1 {
		c.ok()
	} else {
		c.null()
	}
}

func renderWasSet(c *conn, _ []fsm.Op, results []fsm.Result) { c.integer(results[0].K) }

func renderOldValue(c *conn, _ []fsm.Op, results []fsm.Result) {
	c.valueOrNull(results[0].N, results[0].M == 1)
}

func (c *conn) addSet(op fsm.Op, value []byte, r render) (render, error) {
	var ok bool
	if op.N, ok = parseInt(value); !ok {
		return nil, errNotInteger
	}
	op.Kind = fsm.OpSet
	c.add(op)
	return r, nil
}

func setWith(flags fsm.Flags, r render) planner {
	return func(c *conn, args [][]byte) (render, error) {
		return c.addSet(fsm.Op{Flags: flags, Key: args[1]}, args[2], r)
	}
}

func setExpiring(name string, unit timeUnit) planner {
	return func(c *conn, args [][]byte) (render, error) {
		op := fsm.Op{Key: args[1]}
		if err := unit.parse(&op, args[2], name, 1); err != nil {
			return nil, err
		}
		return c.addSet(op, args[3], renderOK)
	}
}

var setUnits = map[string]timeUnit{"EX": inSeconds, "PX": inMs, "EXAT": atSeconds, "PXAT": atMs}

func planSet(c *conn, args [][]byte) (render, error) {
	op, r := fsm.Op{Key: args[1]}, renderSet
	var unit timeUnit
	var expiry []byte
	for i := 3; i < len(args); i++ {
		named, isUnit := setUnits[strings.ToUpper(string(args[i]))]
		switch arg := args[i]; {
		case is(arg, "NX") && !op.Has(fsm.IfPresent):
			op.Flags |= fsm.IfMissing
		case is(arg, "XX") && !op.Has(fsm.IfMissing):
			op.Flags |= fsm.IfPresent
		case is(arg, "GET"):
			r = renderOldValue
		case is(arg, "KEEPTTL") && unit == timeUnit{}:
			op.Flags |= fsm.KeepTTL
		case isUnit && i+1 < len(args) && !op.Has(fsm.KeepTTL) && (unit == timeUnit{} || unit == named):
			i++
			unit, expiry = named, args[i]
		default:
			return nil, errSyntax
		}
	}
	if unit != (timeUnit{}) {
		if err := unit.parse(&op, expiry, "set", 1); err != nil {
			return nil, err
		}
	}
	return c.addSet(op, args[2], r)
}
