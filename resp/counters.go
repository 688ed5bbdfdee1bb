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
		{name: "DECR", arity: 2, flags: writes | forWriters, syntax: "key", summary: "Lowers a counter by one, if its rule allows rewinds", plan: incrBy(-1)},
		{name: "DECRBY", arity: 3, flags: writes | forWriters, syntax: "key count", summary: "Lowers a counter, if its rule allows rewinds", plan: incrBy(-1)},
		{name: "GET", arity: 2, flags: reads | forTokens, syntax: "key", summary: "Reads a counter", plan: onKeys(fsm.OpGet, renderGet)},
		{name: "MGET", arity: -2, flags: reads | forTokens | manyKeys, syntax: "key...", summary: "Reads several counters at one moment", plan: onKeys(fsm.OpGet, renderMget)},
		{
			name: "SET", arity: -3, flags: writes | forWriters, summary: "Creates or raises a counter", plan: planSet,
			syntax: "key value [NX|XX] [GET] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL]",
		},
		{name: "SETNX", arity: 3, flags: writes | forWriters, syntax: "key value", summary: "Creates a counter if it is missing", plan: setWith(fsm.IfMissing, renderWasSet)},
		{name: "GETSET", arity: 3, flags: writes | forWriters, syntax: "key value", summary: "Sets a counter and answers its old value", plan: setWith(0, renderOldValue)},
		{name: "SETEX", arity: 4, flags: writes | forWriters, syntax: "key seconds value", summary: "Sets a counter and its time to live", plan: setExpiring("setex", inSeconds)},
		{name: "PSETEX", arity: 4, flags: writes | forWriters, syntax: "key milliseconds value", summary: "Sets a counter and its time to live", plan: setExpiring("psetex", inMs)},
	}
}

func incrBy(sign int64) planner {
	return func(c *conn, args [][]byte) (render, error) {
		n := int64(1)
		if len(args) == 3 {
			var ok bool
			n, ok = parseInt(args[2])
			if !ok {
				return nil, errNotInteger
			} else if sign < 0 && n == math.MinInt64 {
				return nil, fsm.Error("ERR decrement would overflow")
			}
		}
		c.addBlank().SetIncr(args[1], sign*n)
		return renderValue, nil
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
		c.valueOrNull(results[i].Reading().Value, results[i].Code == fsm.OK)
	}
}

func renderMget(c *conn, ops []fsm.Op, results []fsm.Result) {
	c.array(len(results))
	renderGet(c, ops, results)
}

func renderSet(c *conn, _ []fsm.Op, results []fsm.Result) {
	if results[0].Assignment().Done {
		c.ok()
	} else {
		c.null()
	}
}

func renderWasSet(c *conn, _ []fsm.Op, results []fsm.Result) {
	c.integer(int64(count(results[0].Assignment().Done)))
}

func renderOldValue(c *conn, _ []fsm.Op, results []fsm.Result) {
	assignment := results[0].Assignment()
	c.valueOrNull(assignment.Old, assignment.Existed)
}

func (c *conn) addSet(key, value []byte, flags fsm.Flags, until deadline) error {
	n, ok := parseInt(value)
	if !ok {
		return errNotInteger
	}
	c.add(until.on(fsm.SetOp(key, n).With(flags)))
	return nil
}

func setWith(flags fsm.Flags, r render) planner {
	return func(c *conn, args [][]byte) (render, error) {
		return r, c.addSet(args[1], args[2], flags, deadline{})
	}
}

func setExpiring(name string, unit timeUnit) planner {
	return func(c *conn, args [][]byte) (render, error) {
		until, err := unit.parse(args[2], name, 1)
		if err != nil {
			return nil, err
		}
		return renderOK, c.addSet(args[1], args[3], 0, until)
	}
}

var setUnits = map[string]timeUnit{"EX": inSeconds, "PX": inMs, "EXAT": atSeconds, "PXAT": atMs}

func planSet(c *conn, args [][]byte) (render, error) {
	r := renderSet
	var flags fsm.Flags
	var unit timeUnit
	var expiry []byte
	for i := 3; i < len(args); i++ {
		named, isUnit := setUnits[strings.ToUpper(string(args[i]))]
		switch arg := args[i]; {
		case is(arg, "NX") && flags&fsm.IfPresent == 0:
			flags |= fsm.IfMissing
		case is(arg, "XX") && flags&fsm.IfMissing == 0:
			flags |= fsm.IfPresent
		case is(arg, "GET"):
			r = renderOldValue
		case is(arg, "KEEPTTL") && unit == timeUnit{}:
			flags |= fsm.KeepTTL
		case isUnit && i+1 < len(args) && flags&fsm.KeepTTL == 0 && (unit == timeUnit{} || unit == named):
			i++
			unit, expiry = named, args[i]
		default:
			return nil, errSyntax
		}
	}
	if unit == (timeUnit{}) {
		return r, c.addSet(args[1], args[2], flags, deadline{})
	}
	until, err := unit.parse(expiry, "set", 1)
	if err != nil {
		return nil, err
	}
	return r, c.addSet(args[1], args[2], flags, until)
}
