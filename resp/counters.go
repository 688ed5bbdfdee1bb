package resp

import (
	"math"
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

func counterCommands() []command {
	return []command{
		{name: "INCR", arity: 2, flags: writes | forTokens, syntax: "key", summary: "Issues a counter's next ID", plan: incrBy(1)},
		{name: "INCRBY", arity: 3, flags: writes | forTokens, syntax: "key count", summary: "Issues a block of IDs and answers the last", plan: incrBy(1)},
		{name: "DECR", arity: 2, flags: writes | forWriters, syntax: "key", summary: "Lowers a counter by one, if its rule allows rewinds", plan: incrBy(-1)},
		{name: "DECRBY", arity: 3, flags: writes | forWriters, syntax: "key count", summary: "Lowers a counter, if its rule allows rewinds", plan: incrBy(-1)},
		{
			name: "INCREX", arity: -2, flags: writes | forWriters, summary: "Issues IDs within bounds, and sets when the counter ends", plan: planIncrEx,
			syntax: "key [BYINT count] [LBOUND lowest] [UBOUND highest] [SATURATE] [" + expirySyntax + "|PERSIST] [ENX]",
		},
		{name: "GETDEL", arity: 2, flags: writes | forWriters, syntax: "key", summary: "Reads a counter and ends it", plan: planGetDel},
		{name: "GETEX", arity: -2, flags: writes | forWriters, syntax: "key [" + expirySyntax + "|PERSIST]", summary: "Reads a counter and sets when it ends", plan: planGetEx},
		{name: "STRLEN", arity: 2, flags: reads | forTokens, syntax: "key", summary: "Answers the length of a counter's value", plan: onKeys(op.KindGet, renderLength)},
		{name: "MSET", arity: -3, flags: writes | forWriters | keysAndValues, syntax: "key value [key-and-value...]", summary: "Sets several counters, or none", plan: setAll(0, renderOK)},
		{name: "MSETNX", arity: -3, flags: writes | forWriters | keysAndValues, syntax: "key value [key-and-value...]", summary: "Creates several counters if all are missing", plan: setAll(op.IfMissing, renderWasSet)},
		{name: "GET", arity: 2, flags: reads | forTokens, syntax: "key", summary: "Reads a counter", plan: onKeys(op.KindGet, renderGet)},
		{name: "MGET", arity: -2, flags: reads | forTokens | manyKeys, syntax: "key...", summary: "Reads several counters at one moment", plan: onKeys(op.KindGet, renderMget)},
		{
			name: "SET", arity: -3, flags: writes | forWriters, summary: "Creates or raises a counter", plan: planSet,
			syntax: "key value [NX|XX|IFEQ value|IFNE value] [GET] [" + expirySyntax + "|KEEPTTL]",
		},
		{name: "SETNX", arity: 3, flags: writes | forWriters, syntax: "key value", summary: "Creates a counter if it is missing", plan: setWith(op.IfMissing, renderWasSet)},
		{name: "GETSET", arity: 3, flags: writes | forWriters, syntax: "key value", summary: "Sets a counter and answers its old value", plan: setWith(0, renderOldValue)},
		{name: "SETEX", arity: 4, flags: writes | forWriters, syntax: "key seconds value", summary: "Sets a counter and its time to live", plan: setExpiring("setex", inSeconds)},
		{name: "PSETEX", arity: 4, flags: writes | forWriters, syntax: "key milliseconds value", summary: "Sets a counter and its time to live", plan: setExpiring("psetex", inMs)},
	}
}

func incrBy(sign int64) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		n := int64(1)
		if len(args) == 3 {
			var ok bool
			n, ok = wire.ParseInt(args[2])
			if !ok {
				return nil, errNotInteger
			} else if sign < 0 && n == math.MinInt64 {
				return nil, op.Error("ERR decrement would overflow")
			}
		}
		c.addBlank().SetIncr(args[1], sign*n)
		return renderValue, nil
	}
}

// onKeys plans one operation for each argument.
func onKeys(kind op.Kind, r render) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		for _, key := range args[1:] {
			c.add(op.Op{Kind: kind, Key: key})
		}
		return r, nil
	}
}

func (c *conn) valueOrNull(value int64, exists bool) {
	if exists {
		c.BulkInt(value)
	} else {
		c.Null()
	}
}

func renderGet(c *conn, _ []op.Op, results []op.Result) {
	for i := 0; i < len(results) && c.Spill(); i++ {
		c.valueOrNull(results[i].Reading().Value, results[i].Code == op.OK)
	}
}

func renderMget(c *conn, ops []op.Op, results []op.Result) {
	c.Array(len(results))
	renderGet(c, ops, results)
}

func renderFirstGet(c *conn, ops []op.Op, results []op.Result) { renderGet(c, ops[:1], results[:1]) }

func renderLength(c *conn, _ []op.Op, results []op.Result) {
	if results[0].Code == op.OK {
		c.Integer(int64(len(strconv.FormatInt(results[0].Reading().Value, 10))))
	} else {
		c.Integer(0)
	}
}

func planGetDel(c *conn, args [][]byte) (render, error) {
	c.add(op.Op{Kind: op.KindGet, Key: args[1]})
	c.add(op.Op{Kind: op.KindDel, Key: args[1]})
	return renderFirstGet, nil
}

func planGetEx(c *conn, args [][]byte) (render, error) {
	var expiry expiryOption
	for options := args[2:]; len(options) > 0; {
		taken := expiry.take(options, "PERSIST")
		if taken == 0 {
			return nil, errSyntax
		}
		options = options[taken:]
	}
	c.add(op.Op{Kind: op.KindGet, Key: args[1]})
	switch until, err := expiry.deadline("getex"); {
	case err != nil: // Redis reports a bad expiry only if the key exists
		return func(c *conn, _ []op.Op, results []op.Result) {
			if results[0].Code == op.OK {
				c.fail(err)
			} else {
				c.Null()
			}
		}, nil
	case expiry.word:
		c.add(op.Op{Kind: op.KindPersist, Key: args[1]})
	case expiry.timed():
		c.add(until.on(op.Op{Kind: op.KindExpire, Key: args[1]}))
	}
	return renderFirstGet, nil
}
