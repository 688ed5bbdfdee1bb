package resp

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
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
			name: name, arity: -3, flags: writes | forWriters, syntax: "key " + argument + " [NX|XX|GT|LT]",
			summary: "Sets when a counter ends", plan: planExpire(strings.ToLower(name), unit),
		}
	}
	ttl := func(name string, unit timeUnit) command {
		return command{
			name: name, arity: 2, flags: reads | forTokens, syntax: "key",
			summary: "Says when a counter ends", plan: onKeys(op.KindGet, unit.render),
		}
	}
	return []command{
		expire("EXPIRE", "seconds", inSeconds), expire("PEXPIRE", "milliseconds", inMs),
		expire("EXPIREAT", "unix-seconds", atSeconds), expire("PEXPIREAT", "unix-milliseconds", atMs),
		ttl("TTL", inSeconds), ttl("PTTL", inMs), ttl("EXPIRETIME", atSeconds), ttl("PEXPIRETIME", atMs),
		{name: "PERSIST", arity: 2, flags: writes | forWriters, syntax: "key", summary: "Removes a counter's expiry", plan: onKeys(op.KindPersist, renderChanged)},
	}
}

// A deadline is an expiry time from a client. The zero value means no expiry.
type deadline struct {
	ms    int64
	flags op.Flags // Relative, or none
}

// on returns the operation with the deadline set.
func (d deadline) on(o op.Op) op.Op { return o.WithDeadline(d.ms).With(d.flags) }

func (u timeUnit) parse(arg []byte, command string, lowest int64) (deadline, error) {
	n, ok := wire.ParseInt(arg)
	if !ok {
		return deadline{}, errNotInteger
	}
	ms := n * u.ms
	if n < lowest || ms/u.ms != n || u.relative && ms > 1<<62 && ms > math.MaxInt64-time.Now().UnixMilli() {
		return deadline{}, op.Error(fmt.Sprintf("ERR invalid expire time in '%s' command", command))
	}
	if u.relative {
		return deadline{ms, op.Relative}, nil
	}
	return deadline{ms: ms}, nil
}

const expirySyntax = "EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds"

var expiryUnits = map[string]timeUnit{"EX": inSeconds, "PX": inMs, "EXAT": atSeconds, "PXAT": atMs}

// An expiryOption is a parsed option of expirySyntax. word means that the command's alternative keyword, PERSIST or
// KEEPTTL, was given instead.
type expiryOption struct {
	unit timeUnit
	time []byte
	word bool
}

func (e *expiryOption) timed() bool { return e.unit != timeUnit{} }

// take parses the option at the start of options, and returns the number of arguments consumed. The result is 0 if the
// option is not about expiry, or contradicts an earlier option.
func (e *expiryOption) take(options [][]byte, word string) int {
	if wire.Is(options[0], word) && !e.timed() {
		e.word = true
		return 1
	}
	unit, known := expiryUnits[strings.ToUpper(string(options[0]))]
	if !known || len(options) < 2 || e.word || e.timed() && e.unit != unit {
		return 0
	}
	e.unit, e.time = unit, options[1]
	return 2
}

func (e *expiryOption) deadline(command string) (deadline, error) {
	if !e.timed() {
		return deadline{}, nil
	}
	return e.unit.parse(e.time, command, 1)
}

func (u timeUnit) render(c *conn, _ []op.Op, results []op.Result) {
	reading := results[0].Reading()
	ms := reading.DeadlineMs
	if u.relative {
		ms -= reading.NowMs
	}
	switch {
	case results[0].Code == op.Missing:
		c.Integer(-2)
	case reading.DeadlineMs == 0:
		c.Integer(-1)
	default:
		c.Integer(ms/u.ms + (ms%u.ms+u.ms/2)/u.ms)
	}
}

var expireConditions = map[string]op.Flags{"NX": op.IfMissing, "XX": op.IfPresent, "GT": op.IfLater, "LT": op.IfSooner}

func planExpire(name string, unit timeUnit) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		o := op.Op{Kind: op.KindExpire, Key: args[1]}
		for _, arg := range args[3:] {
			condition, ok := expireConditions[strings.ToUpper(string(arg))]
			if !ok {
				return nil, op.Error(fmt.Sprintf("ERR Unsupported option %s", clip(arg, echoBytes)))
			}
			o.Flags |= condition
		}
		switch {
		case o.Has(op.IfMissing) && o.Flags != op.IfMissing:
			return nil, op.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
		case o.Has(op.IfLater) && o.Has(op.IfSooner):
			return nil, op.Error("ERR GT and LT options at the same time are not compatible")
		}
		until, err := unit.parse(args[2], name, math.MinInt64)
		if err != nil {
			return nil, err
		}
		c.add(until.on(o))
		return renderChanged, nil
	}
}
