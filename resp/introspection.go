package resp

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

func introspectionCommands() []command {
	return []command{
		container("CONFIG", "Reads the settings that Redis tools ask for",
			command{name: "GET", arity: -3, flags: forTokens, syntax: "pattern...", summary: "Reads settings", run: runConfigGet}),
		container("MEMORY", "Estimates sizes",
			command{name: "USAGE", arity: -3, flags: reads | forTokens, syntax: "key [SAMPLES count]", summary: "Estimates a counter's bytes in the store", plan: planMemoryUsage}),
		{name: "WAIT", arity: 3, flags: forTokens, syntax: "replicas timeout", summary: "Answers at once how many followers a majority has", run: runWait},
		slowLogCommand(),
		// Prometheus exporters log an error without LATENCY. The replies are Redis's with latency tracking off.
		container("LATENCY", "Has no samples; see SLOWLOG",
			command{name: "LATEST", arity: 2, flags: admin, summary: "Answers an empty list", run: func(c *conn, _ [][]byte) { c.Array(0) }},
			command{name: "HISTOGRAM", arity: -2, flags: admin, syntax: "[command...]", summary: "Answers an empty map", run: func(c *conn, _ [][]byte) { c.Map(0) }}),
	}
}

// absentCommands explain features of Redis that clients probe for or users try.
func absentCommands() (commands []command) {
	for reason, names := range map[error][]string{
		op.Error("ERR This instance has cluster support disabled"):    {"CLUSTER", "READONLY", "READWRITE"},
		op.Refuse(op.Unsupported, "incrd has no functions; use EVAL"): {"FCALL", "FUNCTION"},
	} {
		for _, name := range names {
			commands = append(commands, command{
				name: name, arity: -1, flags: forTokens, summary: "Is not supported", run: func(c *conn, _ [][]byte) { c.fail(reason) },
			})
		}
	}
	return commands
}

// planMemoryUsage counts the key twice, since the store also lists keys in order of creation.
func planMemoryUsage(c *conn, args [][]byte) (render, error) {
	// rowBytes is about what a counter's fields and the headers of its two rows take.
	const rowBytes = 64
	for options := args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !wire.Is(options[0], "SAMPLES") {
			return nil, errSyntax
		} else if samples, ok := wire.ParseInt(options[1]); !ok {
			return nil, errNotInteger
		} else if samples < 0 {
			return nil, errSyntax
		}
	}
	return onKeys(op.KindGet, func(c *conn, ops []op.Op, results []op.Result) {
		if results[0].Code == op.OK {
			c.Integer(int64(2*len(ops[0].Key) + rowBytes))
		} else {
			c.Null()
		}
	})(c, args[1:3])
}

func runConfigGet(c *conn, args [][]byte) {
	var found []string
	for _, setting := range [][]string{
		{"appendfsync", "always"}, {"appendonly", "yes"}, {"databases", strconv.Itoa(op.Databases)}, {"maxclients", strconv.Itoa(c.server.cfg.MaxClients)},
		{"maxmemory", "0"}, {"maxmemory-policy", "noeviction"}, {"save", ""}, {"timeout", "0"},
		{"slowlog-log-slower-than", strconv.FormatInt(slowThreshold.Microseconds(), 10)}, {"slowlog-max-len", strconv.Itoa(maxSlowEntries)},
	} {
		if slices.ContainsFunc(args[2:], func(glob []byte) bool {
			ok, _ := path.Match(strings.ToLower(string(glob)), setting[0]) // a malformed glob matches nothing
			return ok
		}) {
			found = append(found, setting...)
		}
	}
	c.Pairs(found...)
}

// runWait answers at once. Every earlier reply was sent only after a majority had stored the write, or the range lease
// behind the write. A majority has the leader and voters/2 followers.
func runWait(c *conn, args [][]byte) {
	_, isCount := wire.ParseInt(args[1])
	switch timeoutMs, isTimeout := wire.ParseInt(args[2]); {
	case !isCount:
		c.fail(errNotInteger)
	case !isTimeout:
		c.fail(op.Error("ERR timeout is not an integer or out of range"))
	case timeoutMs < 0:
		c.fail(op.Error("ERR timeout is negative"))
	case timeoutMs > math.MaxInt64-time.Now().UnixMilli():
		c.fail(op.Error("ERR timeout is out of range"))
	default:
		c.Integer(int64(c.server.cfg.Node.Status().Voters / 2))
	}
}
