package resp

import (
	"math"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// increxOptions are the options of INCREX. The bounds and the expiry are parsed only after all options are read, so
// that errors come in the same order as in Redis.
type increxOptions struct {
	n int64
	// lower and upper are nil, or have the bound as their only element.
	lower, upper             [][]byte
	expiry                   expiryOption
	counted, saturate, ifNew bool
}

// take parses the option at the start of options, and returns the number of arguments consumed. No option may repeat.
func (o *increxOptions) take(options [][]byte) (int, error) {
	switch word, valued := options[0], len(options) > 1; {
	case wire.Is(word, "BYINT") && valued && !o.counted:
		o.n, o.counted = wire.ParseInt(options[1])
		if !o.counted {
			return 0, op.Error("ERR Increment is not an integer or out of range")
		}
		return 2, nil
	case wire.Is(word, "BYFLOAT") && valued && !o.counted:
		return 0, op.Refuse(op.Unsupported, "counters are integers; use BYINT in place of BYFLOAT")
	case wire.Is(word, "LBOUND") && valued && o.lower == nil:
		o.lower = options[1:2]
		return 2, nil
	case wire.Is(word, "UBOUND") && valued && o.upper == nil:
		o.upper = options[1:2]
		return 2, nil
	case wire.Is(word, "SATURATE") && !o.saturate:
		o.saturate = true
		return 1, nil
	case wire.Is(word, "ENX") && !o.ifNew:
		o.ifNew = true
		return 1, nil
	case !o.expiry.timed() && !o.expiry.word:
		if taken := o.expiry.take(options, "PERSIST"); taken > 0 {
			return taken, nil
		}
	}
	return 0, errSyntax
}

func (o *increxOptions) bounds() (op.Bounds, error) {
	lower, lowerOK := parseBound(o.lower, math.MinInt64)
	upper, upperOK := parseBound(o.upper, math.MaxInt64)
	switch {
	case !lowerOK:
		return op.Bounds{}, op.Error("ERR LBOUND is not an integer or out of range")
	case !upperOK:
		return op.Bounds{}, op.Error("ERR UBOUND is not an integer or out of range")
	case lower > upper:
		return op.Bounds{}, op.Error("ERR LBOUND can't be greater than UBOUND")
	}
	return op.Bounds{Lower: lower, Upper: upper, Saturate: o.saturate}, nil
}

func parseBound(given [][]byte, otherwise int64) (int64, bool) {
	if given == nil {
		return otherwise, true
	}
	return wire.ParseInt(given[0])
}

func planIncrEx(c *conn, args [][]byte) (render, error) {
	o := increxOptions{n: 1}
	for options := args[2:]; len(options) > 0; {
		taken, err := o.take(options)
		if err != nil {
			return nil, err
		} else if o.ifNew && o.expiry.word {
			return nil, errSyntax
		}
		options = options[taken:]
	}
	bounds, err := o.bounds()
	if err != nil {
		return nil, err
	}
	until, err := o.expiry.deadline("increx")
	if err != nil {
		return nil, err
	}
	operation := until.on(op.IncrWithin(args[1], o.n, bounds))
	switch {
	case o.ifNew && !o.expiry.timed():
		return nil, op.Error("ERR ENX flag requires an expiration")
	case o.ifNew:
		operation.Flags |= op.IfMissing
	case !o.expiry.timed() && !o.expiry.word:
		operation.Flags |= op.KeepTTL
	}
	c.add(operation)
	return renderIncrEx, nil
}

func renderIncrEx(c *conn, _ []op.Op, results []op.Result) {
	c.Array(2)
	c.Integer(results[0].Value())
	c.Integer(results[0].Applied())
}
