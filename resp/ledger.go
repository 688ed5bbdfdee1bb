package resp

import (
	"fmt"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/snowflake"
)

const defaultLedgerPage = 100

func ledgerCommands() []command {
	return []command{
		{name: "SEQ.LEDGER", arity: -2, flags: reads | forTokens | alone, syntax: "key [FROM position] [COUNT n]", summary: "Lists the entries of a key's ledger", plan: planLedger},
		{name: "SEQ.LOOKUP", arity: 3, flags: reads | forTokens, syntax: "key id", summary: "Finds an ID's entry in a key's ledger", plan: planLookUp},
		{name: "SEQ.VOID", arity: 4, flags: writes | forWriters, syntax: "key id reason", summary: "Marks an ID as void in a key's ledger", plan: planVoid},
	}
}

func planLedger(c *conn, args [][]byte) (render, error) {
	from, n := int64(1), int64(defaultLedgerPage)
	for options := args[2:]; len(options) > 0; options = options[2:] {
		value := &from
		if len(options) < 2 || !is(options[0], "FROM") && !is(options[0], "COUNT") {
			return nil, errSyntax
		} else if is(options[0], "COUNT") {
			value = &n
		}
		var ok bool
		*value, ok = parseInt(options[1])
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
		c.array(len(entries))
		for i := 0; i < len(entries) && c.spill(); i++ {
			c.ledgerEntry(&entries[i])
		}
	}, nil
}

func planLookUp(c *conn, args [][]byte) (render, error) {
	c.add(op.LookUp(args[1], args[2]))
	return func(c *conn, _ []op.Op, results []op.Result) {
		if results[0].Code == op.Missing {
			c.null()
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

func (w *writer) ledgerEntry(e *op.LedgerEntry) {
	state, reason := e.State()
	w.mapOf(9 + count(e.Period != "") + 2*count(e.Void != nil))
	w.intField("position", e.Position)
	w.field("state", state)
	w.textField("id", e.ID)
	w.intField("first", e.First)
	w.intField("last", e.Last)
	w.field("time", snowflake.FormatTime(e.TimeMs))
	w.textField("request", e.Request)
	w.textField("by", e.By)
	w.textField("reason", reason)
	if e.Period != "" {
		w.field("period", e.Period)
	}
	if e.Void != nil {
		w.field("voided_time", snowflake.FormatTime(e.Void.TimeMs))
		w.textField("voided_by", e.Void.By)
	}
}
