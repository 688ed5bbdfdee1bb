package resp

import (
	"fmt"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
	"github.com/incrd/incrd/snowflake"
)

const defaultLedgerPage = 100

func ledgerCommands() []command {
	return []command{
		{name: "SEQ.LEDGER", arity: -2, flags: reads | forTokens | alone, syntax: "key [FROM position] [COUNT n]", summary: "Lists the entries of a key's ledger", plan: planLedger},
		{name: "SEQ.LOOKUP", arity: -3, flags: reads | forTokens, syntax: "key [REQUEST] id", summary: "Finds an ID's or a request's entry in a key's ledger", plan: planLookUp},
		{name: "SEQ.VOID", arity: 4, flags: writes | forTokens, syntax: "key id reason", summary: "Marks an ID as void in a key's ledger", plan: planVoid},
	}
}

func planLedger(c *conn, args [][]byte) (render, error) {
	from, n := int64(1), int64(defaultLedgerPage)
	for options := args[2:]; len(options) > 0; options = options[2:] {
		value := &from
		if len(options) < 2 || !wire.Is(options[0], "FROM") && !wire.Is(options[0], "COUNT") {
			return nil, errSyntax
		} else if wire.Is(options[0], "COUNT") {
			value = &n
		}
		var ok bool
		*value, ok = wire.ParseInt(options[1])
		if !ok {
			return nil, errNotInteger
		}
	}
	switch {
	case from < 1:
		return nil, op.Refuse(op.Invalid, "positions count from 1")
	case n < 1 || n > op.MaxLedgerPage:
		return nil, op.Refuse(op.Invalid, fmt.Sprintf("COUNT must be from 1 to %d; go on with FROM, or export all with: incrd ledger", op.MaxLedgerPage))
	}
	c.add(op.Ledger(args[1], from, n))
	return func(c *conn, _ []op.Op, results []op.Result) {
		entries := op.DecodeLedger(results[0].Text)
		results[0].Text = "" // the batch is charged for one copy
		c.Array(len(entries))
		for i := 0; i < len(entries) && c.Spill(); i++ {
			c.ledgerEntry(&entries[i])
		}
	}, nil
}

func planLookUp(c *conn, args [][]byte) (render, error) {
	switch {
	case len(args) == 3:
		c.add(op.LookUp(args[1], args[2]))
	case len(args) == 4 && wire.Is(args[2], "REQUEST"):
		c.add(op.LookUpRequest(args[1], args[3]))
	default:
		return nil, errSyntax
	}
	return func(c *conn, _ []op.Op, results []op.Result) {
		if results[0].Code == op.Missing {
			c.Null()
		} else {
			c.ledgerEntry(&op.DecodeLedger(results[0].Text)[0])
		}
	}, nil
}

func planVoid(c *conn, args [][]byte) (render, error) {
	if len(args[3]) == 0 || len(args[3]) > op.MaxKeyBytes {
		return nil, op.Refuse(op.Invalid, fmt.Sprintf("the reason must have from 1 to %d bytes", op.MaxKeyBytes))
	}
	c.add(op.Void(args[1], args[2], args[3]))
	return renderChanged, nil
}

func (c *conn) ledgerEntry(e *op.LedgerEntry) {
	state, reason := e.State()
	c.Map(9 + count(e.Period != "") + 2*count(e.Void != nil))
	c.IntField("position", e.Position)
	c.Field("state", state)
	c.TextField("id", e.ID)
	c.IntField("first", e.First)
	c.IntField("last", e.Last)
	c.Field("time", snowflake.FormatTime(e.TimeMs))
	c.TextField("request", e.Request)
	c.TextField("by", e.By)
	c.TextField("reason", reason)
	if e.Period != "" {
		c.Field("period", e.Period)
	}
	if e.Void != nil {
		c.Field("voided_time", snowflake.FormatTime(e.Void.TimeMs))
		c.TextField("voided_by", e.Void.By)
	}
}
