package resp

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm"
)

// A timeUnit is one of the four ways to give or show a deadline.
type timeUnit struct {
	ms       int64
	relative bool
}

var (
	inSeconds = timeUnit{1000, true}
	inMs      = timeUnit{1, true}
	atSeconds = timeUnit{1000, false}
	atMs      = timeUnit{1, false}
)

func expiryCommands() []command {
	expire := func(name, argument string, unit timeUnit) command {
		return command{
			name: name, arity: -3, flags: writes, syntax: "key " + argument + " [NX|XX|GT|LT]",
			summary: "Sets when a counter ends", plan: planExpire(strings.ToLower(name), unit),
		}
	}
	ttl := func(name string, unit timeUnit) command {
		return command{
			name: name, arity: 2, flags: reads | forTokens, syntax: "key",
			summary: "Says when a counter ends", plan: onKeys(fsm.OpGet, unit.render),
		}
	}
	return []command{
		expire("EXPIRE", "seconds", inSeconds), expire("PEXPIRE", "milliseconds", inMs),
		expire("EXPIREAT", "unix-seconds", atSeconds), expire("PEXPIREAT", "unix-milliseconds", atMs),
		ttl("TTL", inSeconds), ttl("PTTL", inMs), ttl("EXPIRETIME", atSeconds), ttl("PEXPIRETIME", atMs),
		{name: "PERSIST", arity: 2, flags: writes, syntax: "key", summary: "Removes a counter's expiry", plan: onKeys(fsm.OpPersist, renderNumber)},
	}
}

// parse gives an operation its deadline.
func (u timeUnit) parse(op *fsm.Op, arg []byte, command string, lowest int64) error {
	n, ok := parseInt(arg)
	if !ok {
		return errNotInteger
	}
	op.M = n * u.ms
	if n < lowest || op.M/u.ms != n || u.relative && op.M > 1<<62 && op.M > math.MaxInt64-time.Now().UnixMilli() {
		return fsm.Error(fmt.Sprintf("ERR invalid expire time in '%s' command", command))
	}
	if u.relative {
		op.Flags |= fsm.Relative
	}
	return nil
}

func (u timeUnit) render(c *conn, _ []fsm.Op, results []fsm.Result) {
	res := &results[0]
	ms := res.M
	if u.relative {
		ms -= res.K
	}
	switch {
	case res.Code == fsm.Missing:
		c.integer(-2)
	case res.M == 0:
		c.integer(-1)
	default:
		c.integer(ms/u.ms + (ms%u.ms+u.ms/2)/u.ms)
	}
}

var expireConditions = map[string]fsm.Flags{"NX": fsm.IfMissing, "XX": fsm.IfPresent, "GT": fsm.IfLater, "LT": fsm.IfSooner}

func planExpire(name string, unit timeUnit) planner {
	return func(c *conn, args [][]byte) (render, error) {
		op := fsm.Op{Kind: fsm.OpExpire, Key: args[1]}
		for _, arg := range args[3:] {
			condition, ok := expireConditions[strings.ToUpper(string(arg))]
			if !ok {
				return nil, fsm.Error(fmt.Sprintf("ERR Unsupported option %s", clip(arg, echoBytes)))
			}
			op.Flags |= condition
		}
		switch {
		case op.Has(fsm.IfMissing) && op.Flags != fsm.IfMissing:
			return nil, fsm.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
		case op.Has(fsm.IfLater) && op.Has(fsm.IfSooner):
			return nil, fsm.Error("ERR GT and LT options at the same time are not compatible")
		}
		if err := unit.parse(&op, args[2], name, math.MinInt64); err != nil {
			return nil, err
		}
		c.add(op)
		return renderNumber, nil
	}
}
