package resp

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

func keyCommands() []command {
	return []command{
		{name: "DEL", arity: -2, flags: writes | forWriters | manyKeys, syntax: "key...", summary: "Ends counters", plan: planDel},
		{name: "UNLINK", arity: -2, flags: writes | forWriters | manyKeys, syntax: "key...", summary: "Ends counters", plan: planDel},
		{name: "EXISTS", arity: -2, flags: reads | forTokens | manyKeys, syntax: "key...", summary: "Counts the keys that exist", plan: onKeys(op.KindGet, renderExists)},
		{name: "TYPE", arity: 2, flags: reads | forTokens, syntax: "key", summary: "Answers string for a counter", plan: onKeys(op.KindGet, renderType)},
		{name: "SCAN", arity: -2, flags: reads | forTokens | alone, syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]", summary: "Lists counters a few at a time", plan: planScan},
		{name: "KEYS", arity: 2, flags: reads | forTokens | alone, syntax: "pattern", summary: "Lists the counters that match", plan: planKeys},
		{name: "DBSIZE", arity: 1, flags: reads, summary: "Counts the counters", plan: keyless(op.KindSize, renderKeyCount)},
		{name: "FLUSHDB", arity: -1, flags: writes, syntax: "[ASYNC|SYNC]", summary: "Ends all counters, if their rules allow rewinds", plan: planFlushDatabase},
		{name: "FLUSHALL", arity: -1, flags: writes, syntax: "[ASYNC|SYNC]", summary: "Ends all counters, if their rules allow rewinds", plan: planFlush},
		{name: "SEQ.DROPALL", arity: -2, flags: writes, syntax: "pattern [FORCE]", summary: "Ends all counters that match, or none", plan: planDropAll},
	}
}

func keyless(kind op.Kind, r render) planFunc {
	return func(c *conn, _ [][]byte) (render, error) {
		c.add(op.Op{Kind: kind})
		return r, nil
	}
}

// A DEL of up to maxUnsortedKeys keys keeps the client's order, so that a refusal names the first refused key.
const maxUnsortedKeys = 4096

// planDel deletes all of the keys or, if one is refused, none.
func planDel(c *conn, args [][]byte) (render, error) {
	if len(args)-1 > maxUnsortedKeys {
		// Other commits wait for this entry, and the store walks sorted keys faster.
		args = slices.Clone(args)
		slices.SortFunc(args[1:], bytes.Compare)
	}
	if keys := args[1:]; len(keys) > 1 {
		for i, key := range keys {
			c.add(op.Op{Kind: op.KindGuardDeletable, Key: key}.Covering(2*len(keys) - i - 1))
		}
	}
	return onKeys(op.KindDel, renderChanged)(c, args)
}

func renderKeyCount(c *conn, _ []op.Op, results []op.Result) { c.Integer(results[0].Size().Keys) }

func renderExists(c *conn, _ []op.Op, results []op.Result) {
	found := 0
	for i := range results {
		found += count(results[i].Code == op.OK)
	}
	c.Integer(int64(found))
}

func renderType(c *conn, _ []op.Op, results []op.Result) {
	if results[0].Code == op.OK {
		c.Status("string")
	} else {
		c.Status("none")
	}
}

func planFlush(c *conn, args [][]byte) (render, error) {
	if len(args) > 2 || len(args) == 2 && !wire.Is(args[1], "ASYNC") && !wire.Is(args[1], "SYNC") {
		return nil, errSyntax
	}
	return keyless(op.KindFlush, renderOK)(c, args)
}

func planDropAll(c *conn, args [][]byte) (render, error) {
	o := op.DropAll(args[1])
	switch {
	case len(args) > 3, len(args) == 3 && !wire.Is(args[2], "FORCE"):
		return nil, errSyntax
	case c.plannedDatabase != 0:
		return nil, op.Refuse(op.Unsupported, "SEQ.DROPALL ends the matching counters of every database; SELECT 0 first if that is what you want")
	case len(args) == 3:
		o = o.With(op.Forced)
	}
	c.add(o)
	return renderOK, nil
}

func planKeys(c *conn, args [][]byte) (render, error) {
	c.add(op.Keys(args[1]))
	return renderKeys, nil
}

func renderKeys(c *conn, _ []op.Op, results []op.Result) {
	keys := op.DecodeStrings(results[0].Text)
	c.chargeBatch(c.presentBytes() + sliceBytes/2*len(keys))
	results[0].Text = ""
	c.Array(len(keys))
	for i := 0; i < len(keys) && c.Spill(); i++ {
		c.Bulk(keys[i])
	}
}

func planScan(c *conn, args [][]byte) (render, error) {
	cursor, err := strconv.ParseUint(string(args[1]), 10, 64)
	if err != nil {
		return nil, op.Error("ERR invalid cursor")
	}
	glob, pageSize, otherType := []byte("*"), int64(10), false
	for options := args[2:]; len(options) > 0; options = options[2:] {
		ok := true
		switch {
		case len(options) < 2:
			return nil, errSyntax
		case wire.Is(options[0], "MATCH"):
			glob = options[1]
		case wire.Is(options[0], "TYPE"):
			otherType = !wire.Is(options[1], "STRING")
		case wire.Is(options[0], "COUNT"):
			pageSize, ok = wire.ParseInt(options[1])
		default:
			return nil, errSyntax
		}
		if !ok {
			return nil, errNotInteger
		} else if pageSize < 1 {
			return nil, errSyntax
		}
	}
	if otherType {
		cursor = math.MaxInt64 // every key is a string
	}
	c.add(op.Scan(glob, int64(min(cursor, math.MaxInt64)), pageSize))
	return func(c *conn, ops []op.Op, results []op.Result) {
		c.Array(2)
		c.BulkInt(results[0].Cursor())
		renderKeys(c, ops, results)
	}, nil
}
