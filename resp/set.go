package resp

import (
	"bytes"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// setAll plans MSET and MSETNX, which set all of the keys or, if one is refused, none. The last value of a repeated key
// wins.
func setAll(flags op.Flags, r render) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		if len(args)%2 == 0 {
			return nil, wrongArity(string(args[0]))
		}
		var keys [][]byte
		values := map[string]int64{}
		for pair := range slices.Chunk(args[1:], 2) {
			value, ok := wire.ParseInt(pair[1])
			if !ok {
				return nil, errTextValue
			}
			if _, seen := values[string(pair[0])]; !seen {
				keys = append(keys, pair[0])
			}
			values[string(pair[0])] = value
		}
		for i := 0; i < len(keys) && len(keys) > 1; i++ {
			c.add(op.GuardSettable(keys[i], values[string(keys[i])]).With(flags).Covering(2*len(keys) - i - 1))
		}
		for _, key := range keys {
			c.add(op.Set(key, values[string(key)]).With(flags))
		}
		return r, nil
	}
}

func renderSet(c *conn, _ []op.Op, results []op.Result) {
	if results[0].Assignment().Done {
		c.OK()
	} else {
		c.Null()
	}
}

func renderWasSet(c *conn, _ []op.Op, results []op.Result) {
	c.Integer(int64(count(results[len(results)-1].Assignment().Done)))
}

func renderOldValue(c *conn, _ []op.Op, results []op.Result) {
	assignment := results[0].Assignment()
	c.valueOrNull(assignment.Old, assignment.Existed)
}

func (c *conn) addSet(key, value []byte, flags op.Flags, until deadline) error {
	n, ok := wire.ParseInt(value)
	if !ok {
		return errTextValue
	}
	c.add(until.on(op.Set(key, n).With(flags)))
	return nil
}

func setWith(flags op.Flags, r render) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		return r, c.addSet(args[1], args[2], flags, deadline{})
	}
}

func setExpiring(name string, unit timeUnit) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		until, err := unit.parse(args[2], name, 1)
		if err != nil {
			return nil, err
		}
		return renderOK, c.addSet(args[1], args[3], 0, until)
	}
}

func planSet(c *conn, args [][]byte) (render, error) {
	r := renderSet
	var flags op.Flags
	var expiry expiryOption
	var comparison [][]byte // IFEQ or IFNE, and its value
	for options, taken := args[3:], 0; len(options) > 0; options = options[taken:] {
		taken = 1
		switch arg := options[0]; {
		case wire.Is(arg, "NX") && flags&op.IfPresent == 0:
			flags |= op.IfMissing
		case wire.Is(arg, "XX") && flags&op.IfMissing == 0:
			flags |= op.IfPresent
		case wire.Is(arg, "GET"):
			r = renderOldValue
		case (wire.Is(arg, "IFEQ") || wire.Is(arg, "IFNE")) && len(options) > 1 && flags == 0 && (comparison == nil || bytes.EqualFold(arg, comparison[0])):
			comparison, taken = options[:2], 2
		case (wire.Is(arg, "IFDEQ") || wire.Is(arg, "IFDNE")) && len(options) > 1:
			return nil, op.Refuse(op.Unsupported, "incrd has no digests; compare the value with IFEQ or IFNE")
		default:
			taken = expiry.take(options, "KEEPTTL")
		}
		if taken == 0 {
			return nil, errSyntax
		}
	}
	if expiry.word {
		flags |= op.KeepTTL
	}
	until, err := expiry.deadline("set")
	if err == nil {
		err = c.addSet(args[1], args[2], flags, until)
	}
	if err == nil && comparison != nil {
		set := &c.ops[len(c.ops)-1]
		*set = set.Comparing(comparison[1], wire.Is(comparison[0], "IFEQ"))
	}
	return r, err
}
