package resp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

const maxLabelBytes = 256

var errNoCaching = op.Refuse(op.Unsupported, "incrd sends no invalidations, so a cached value would go stale; turn client-side caching off")

// A label is what CLIENT LIST and CLIENT KILL see of a connection. The connection's goroutine writes the label under
// the server's mu, and may read it without the lock.
type label struct {
	name, library, version string
	// tokenName is empty for the password, and for a token without a name.
	tokenName  string
	database   uint8
	subscribed bool
}

func (l label) user() string { return cmp.Or(l.tokenName, "default") }

// setToken gives the connection a token, and records the token's name in the label.
func (c *conn) setToken(token op.TokenHash) {
	var name string
	if token != "" {
		name = c.server.cfg.Issuer.TokenName(token)
	}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.token, c.label.tokenName = token, name
}

func clientCommand() command {
	return container("CLIENT", "Describes, names and closes connections",
		command{name: "ID", arity: 2, flags: forTokens, summary: "Answers the connection's number", run: func(c *conn, _ [][]byte) { c.Integer(c.id) }},
		command{name: "GETNAME", arity: 2, flags: forTokens, summary: "Answers the connection's name", run: runGetName},
		command{name: "SETNAME", arity: 3, flags: forTokens, syntax: "name", summary: "Names the connection", run: func(c *conn, args [][]byte) {
			c.OKOr(c.setLabel(&c.label.name, "Client names", args[2]))
		}},
		command{name: "SETINFO", arity: 4, flags: forTokens, syntax: "LIB-NAME name|LIB-VER version", summary: "Names the client library", run: runSetInfo},
		command{name: "INFO", arity: 2, flags: forTokens, summary: "Describes this connection", run: func(c *conn, _ [][]byte) { c.describe([]*conn{c}) }},
		command{name: "LIST", arity: -2, flags: admin, syntax: "[ID id...]", summary: "Describes this node's connections", run: runClientList},
		command{name: "KILL", arity: -3, flags: admin | endsBatch, run: runClientKill, summary: "Closes connections to this node, and ends their long work",
			syntax: "[addr] [ID id] [TYPE type] [USER username] [ADDR addr] [LADDR addr] [SKIPME YES/NO] [MAXAGE seconds]"},
		command{name: "TRACKING", arity: -3, flags: forTokens, syntax: "ON|OFF [OPTIN]", summary: "Accepts only the mode in which nothing is cached", run: runTracking},
		command{name: "CACHING", arity: 3, flags: forTokens | caches, syntax: "YES|NO", summary: "Is refused, as is the read that it asks to cache", run: func(c *conn, _ [][]byte) { c.fail(errNoCaching) }},
		command{name: "NO-EVICT", arity: 3, flags: forTokens, syntax: "ON|OFF", summary: "Has no effect", run: acknowledge},
		command{name: "NO-TOUCH", arity: 3, flags: forTokens, syntax: "ON|OFF", summary: "Has no effect", run: acknowledge},
	)
}

func (c *conn) setLabel(field *string, what string, value []byte) error {
	if slices.ContainsFunc(value, func(b byte) bool { return b < '!' || b > '~' }) {
		return op.Error(fmt.Sprintf("ERR %s cannot contain spaces, newlines or special characters.", what))
	} else if len(value) > maxLabelBytes {
		return op.Refuse(op.OverLimit, fmt.Sprintf("%s cannot be longer than %d bytes.", what, maxLabelBytes))
	}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	*field = string(value)
	return nil
}

// labelSubscriber records in the label whether the connection has subscriptions.
func (c *conn) labelSubscriber() {
	if subscribed := c.subscriptions.bytes > 0; subscribed != c.label.subscribed {
		c.server.mu.Lock()
		defer c.server.mu.Unlock()
		c.label.subscribed = subscribed
	}
}

func runGetName(c *conn, _ [][]byte) {
	if c.label.name == "" {
		c.Null()
	} else {
		c.Bulk(c.label.name)
	}
}

func runSetInfo(c *conn, args [][]byte) {
	switch {
	case wire.Is(args[2], "LIB-NAME"):
		c.OKOr(c.setLabel(&c.label.library, string(args[2]), args[3]))
		c.RoundsIntegers = roundsIntegers(c.label.library)
	case wire.Is(args[2], "LIB-VER"):
		c.OKOr(c.setLabel(&c.label.version, string(args[2]), args[3]))
	default:
		c.fail(op.Error(fmt.Sprintf("ERR Unrecognized option '%s'", clip(args[2], echoBytes))))
	}
}

// runTracking accepts OPTIN, which rueidis always asks for. In OPTIN mode a client caches only after CLIENT CACHING,
// and incrd refuses CLIENT CACHING.
func runTracking(c *conn, args [][]byte) {
	if wire.Is(args[2], "OFF") || wire.Is(args[2], "ON") && len(args) == 4 && wire.Is(args[3], "OPTIN") {
		c.OK()
	} else {
		c.fail(errNoCaching)
	}
}

func acknowledge(c *conn, args [][]byte) {
	if wire.Is(args[2], "ON") || wire.Is(args[2], "OFF") {
		c.OK()
	} else {
		c.fail(errSyntax)
	}
}

func runClientList(c *conn, args [][]byte) {
	// The text is built whole and then copied, since a bulk string begins with its length.
	const clientBytes = 3 * (4*maxLabelBytes + op.MaxKeyBytes/4)
	if !c.reserve(c.server.Clients() * clientBytes) {
		c.fail(errNoRoomForReply)
		return
	}
	defer c.Unreserve()
	conns := c.server.allConns()
	if len(args) > 2 {
		if len(args) == 3 || !wire.Is(args[2], "ID") {
			c.fail(op.Refuse(op.Unsupported, "syntax error; the only filter is ID"))
			return
		}
		wanted := map[int64]bool{}
		for _, arg := range args[3:] {
			id, ok := wire.ParseInt(arg)
			wanted[id] = true
			if !ok {
				c.fail(op.Error("ERR Invalid client ID"))
				return
			}
		}
		conns = slices.DeleteFunc(conns, func(o *conn) bool { return !wanted[o.id] })
	}
	c.describe(conns)
}

func (c *conn) describe(conns []*conn) {
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
	var text strings.Builder
	for _, o := range conns {
		c.server.mu.Lock()
		label, token, version := o.label, o.token, o.Protocol()
		c.server.mu.Unlock()
		flags := "N"
		if label.subscribed {
			flags = "P"
		}
		fmt.Fprintf(&text, "id=%d addr=%s laddr=%s name=%s age=%d flags=%s db=%d omem=%d tot-mem=%d user=%s resp=%d lib-name=%s lib-ver=%s",
			o.id, o.RemoteAddr(), o.LocalAddr(), label.name, int(time.Since(o.since).Seconds()), flags, label.database,
			o.Unsent(), o.Charged(), label.user(), version, label.library, label.version)
		if token != "" {
			text.WriteString(" token-id=" + token.ID())
		}
		text.WriteByte('\n')
	}
	c.Text(text.String())
}

func roundsIntegers(library string) bool {
	name, _, _ := strings.Cut(library, "(") // a wrapping library may append its name in parentheses
	return name == "ioredis" || name == "node-redis"
}
