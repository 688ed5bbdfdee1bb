package resp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/tidwall/redcon"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/resp/internal/wire"
)

func sequenceCommands() []command {
	return []command{
		{name: "SEQ.NEXT", arity: -2, flags: writes | forTokens, syntax: "key [COUNT n] [AT yyyy-mm-dd] [ONCE request-id]", summary: "Issues the next ID as a string, in the rule's FORMAT", plan: planNext},
		{name: "SEQ.DECODE", arity: 3, flags: reads | forTokens, syntax: "key id", summary: "Gives the number that an ID stands for, and checks its shape", plan: planSeqDecode},
		{name: "SEQ.RANGE", arity: 3, flags: writes | forTokens, syntax: "key count", summary: "Lends a range of IDs: its first, its last and the increment", plan: planRange},
		{name: "SEQ.RAISE", arity: -3, flags: writes | forWriters, syntax: "key value [PXAT unix-milliseconds|AT yyyy-mm-dd]", summary: "Raises a counter to at least a value; only a new key takes the expiry", plan: planRaise},
		// No token may drop a key: only an operator can know that the key's lent ranges are no longer in use.
		{name: "SEQ.DROP", arity: 2, flags: writes, syntax: "key", summary: "Ends a counter that has lent ranges or dated serials", plan: onKeys(op.KindDrop, renderChanged)},
		{name: "SEQ.FLOOR", arity: -1, flags: writes | admin, syntax: "[value]", summary: "Reads or sets the value above which new keys start", plan: planFloor},
		{name: "SEQ.CURRENT", arity: 2, flags: reads | forTokens, syntax: "key", summary: "Gives the value that a key would count up from now", plan: onKeys(op.KindCurrent, renderValue)},
		{name: "SEQ.INFO", arity: 2, flags: reads | forTokens, syntax: "key", summary: "Describes a counter", plan: onKeys(op.KindInfo, renderInfo)},
	}
}

func planNext(c *conn, args [][]byte) (render, error) {
	if len(args) == 2 {
		c.add(op.Op{Kind: op.KindNext, Key: args[1]})
		return renderNext, nil
	}
	options, counted, err := parseNextOptions(args[2:])
	if err != nil {
		return nil, err
	}
	o, err := op.Next(args[1], options)
	if err != nil {
		return nil, err
	}
	if c.add(o); counted {
		return renderNextArray, nil
	}
	return renderNext, nil
}

// parseNextOptions takes each option at most once, in any order. counted means that COUNT is among them.
func parseNextOptions(args [][]byte) (options op.NextOptions, counted bool, err error) {
	for options.Count = 1; len(args) > 0 && err == nil; args = args[2:] {
		switch {
		case len(args) < 2:
			return options, false, errSyntax
		case wire.Is(args[0], "ONCE") && options.RequestID == nil:
			if options.RequestID = args[1]; args[1] == nil {
				options.RequestID = []byte{}
			}
		case wire.Is(args[0], "AT") && options.Date == 0:
			options.Date, err = op.ParseDate(string(args[1]))
		case wire.Is(args[0], "COUNT") && !counted:
			if options.Count, counted = wire.ParseInt(args[1]); !counted {
				err = errNotInteger
			}
		default:
			err = errSyntax
		}
	}
	return options, counted, err
}

func renderNextArray(c *conn, ops []op.Op, results []op.Result) {
	c.Array(int(ops[0].IDs()))
	for id := range op.Texts(&ops[0], &results[0]) {
		if c.Bulk(id); !c.Spill() {
			return
		}
	}
}

func renderNext(c *conn, ops []op.Op, results []op.Result) {
	issue := results[0].Issue()
	if issue.Spec == "" {
		c.Bulk(issue.Text)
		return
	}
	var room [64]byte
	c.Out = redcon.AppendBulk(c.Out, c.templateOf(issue.Spec).Append(room[:0], ops[0].Key, issue.Stamp, issue.Last))
}

// templateOf compiles a rule's FORMAT. The latest template is cached, since a pipeline's keys tend to share a rule.
func (b *batch) templateOf(spec string) *serial.Template {
	if spec != b.templateSpec {
		b.templateSpec = spec
		b.template, _ = serial.Compile(serial.DecodeSpec(spec)) // a stored rule always compiles
	}
	return &b.template
}

func planSeqDecode(c *conn, args [][]byte) (render, error) {
	id := string(args[2])
	c.add(op.Op{Kind: op.KindSpec, Key: args[1]})
	return func(c *conn, ops []op.Op, results []op.Result) {
		template := c.templateOf(results[0].Text)
		decoded, err := template.Decode(ops[0].Key, id)
		switch period := template.Name(decoded.Period); {
		case errors.Is(err, serial.ErrShape):
			format := cmp.Or(serial.DecodeSpec(results[0].Text).Format, "{n}")
			c.fail(op.Refuse(op.Invalid, fmt.Sprintf("%v of %s, which is %s", err, op.Quote(ops[0].Key), op.Quote([]byte(format)))))
		case err != nil:
			c.fail(op.Refuse(op.Invalid, fmt.Sprintf("%v; look for a typing error", err)))
		default:
			c.Map(1 + count(period != ""))
			c.IntField("number", decoded.Number)
			if period != "" {
				c.Field("period", period)
			}
		}
	}, nil
}

func planRange(c *conn, args [][]byte) (render, error) {
	n, ok := wire.ParseInt(args[2])
	if !ok {
		return nil, errNotInteger
	} else if n < 1 {
		return nil, op.Refuse(op.Invalid, "the count of a range must be 1 or more")
	}
	c.add(op.Range(args[1], n, n))
	return func(c *conn, _ []op.Op, results []op.Result) {
		loan := results[0].Loan()
		c.Array(3)
		c.Integer(loan.First)
		c.Integer(loan.Last)
		c.Integer(loan.Step)
	}, nil
}

func planRaise(c *conn, args [][]byte) (render, error) {
	n, ok := wire.ParseInt(args[2])
	if !ok {
		return nil, errNotInteger
	}
	o := op.Raise(args[1], n)
	switch {
	case len(args) == 3:
	case len(args) == 5 && wire.Is(args[3], "AT"):
		date, err := op.ParseDate(string(args[4]))
		if err != nil {
			return nil, err
		}
		o = op.RaiseAt(args[1], n, date)
	case len(args) == 5 && wire.Is(args[3], "PXAT"):
		until, err := atMs.parse(args[4], "seq.raise", 1)
		if err != nil {
			return nil, err
		}
		o = until.on(o)
	default:
		return nil, errSyntax
	}
	c.add(o)
	return renderValue, nil
}

func planFloor(c *conn, args [][]byte) (render, error) {
	if len(args) == 1 {
		c.add(op.Op{Kind: op.KindSize})
		return func(c *conn, _ []op.Op, results []op.Result) { c.Integer(results[0].Size().Floor) }, nil
	}
	n, ok := wire.ParseInt(args[1])
	switch {
	case len(args) > 2:
		return nil, wrongArity("seq.floor")
	case !ok:
		return nil, errNotInteger
	case n < 0:
		return nil, op.Refuse(op.Invalid, "the floor must be 0 or more")
	}
	c.add(op.Floor(n))
	return renderOK, nil
}

// A describer is the node's issuer or, for scripts, an issuer.Describer.
type describer interface {
	Describe(key []byte, res *op.Result) issuer.Description
}

func renderInfo(c *conn, ops []op.Op, results []op.Result) {
	if results[0].Code == op.Missing {
		c.Null()
		return
	}
	d := c.server.describer.Describe(ops[0].Key, &results[0])
	seconds := d.Lasts(d.Remaining)
	local := d.Rule.Mode == rule.Local
	width, padded := d.Width()
	secretID := d.Rule.SecretID()
	warning := d.Warning(c.server.cfg.Issuer, ops[0].Key)
	c.Map(9 + 2*count(local) + count(d.Rule.Paused()) + count(d.Held) + count(d.Rule.Tally()) + count(d.Database != 0) + count(secretID != "") +
		2*count(padded) + count(warning != ""))
	c.IntField("value", d.Value)
	c.IntField("reserved", d.Reserved)
	c.IntField("step", d.Step)
	c.Field("mode", d.Rule.Mode.String())
	c.Field("rate", strconv.FormatFloat(d.Rate, 'f', -1, 64))
	c.secondsField("exhausted_in_seconds", seconds)
	c.IntField("remaining", d.Remaining)
	c.Field("lent", yesNo(d.Lent))
	c.Field("rule", d.Rule.Pattern)
	if local {
		c.Field("lent_to_clients", yesNo(d.LentToClients))
		c.OptionalField("raised_to", d.RaisedTo, d.RaisedTo != math.MinInt64)
	}
	if d.Rule.Paused() {
		c.Field("paused", "yes")
	}
	if d.Held {
		c.Field("held", "yes")
	}
	if d.Rule.Tally() {
		c.Field("tally", "yes")
	}
	if d.Database != 0 {
		c.IntField("database", int64(d.Database))
	}
	if secretID != "" {
		c.Field("secret_id", secretID)
	}
	if padded {
		seconds := d.Lasts(width.Left)
		c.IntField("width_remaining", width.Left)
		c.secondsField("width_exhausted_in_seconds", seconds)
	}
	if warning != "" {
		c.Field("warning", warning)
	}
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// secondsField writes a forecast, or null for no end in sight.
func (c *conn) secondsField(name string, forecast float64) {
	seconds, finite := rule.WholeSeconds(forecast)
	c.OptionalField(name, seconds, finite)
}
