package resp

import (
	"bytes"
	"fmt"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// redisVersion is the release of Redis whose replies incrd follows. Clients choose their commands by this version.
const redisVersion = "7.2.0"

// connectionCommands are served on both the data port and the Sentinel port.
func connectionCommands() []command {
	const always = noAuth | runsInsideMulti | whileSubscribed | endsBatch
	return []command{
		{name: "HELLO", arity: -1, flags: noAuth | alone, syntax: "[version] [AUTH username password] [SETNAME name]", summary: "Chooses the protocol and authenticates", run: runHello},
		{name: "AUTH", arity: -2, flags: noAuth | alone, syntax: "[username] password", summary: "Authenticates with the password or a token", run: runAuth},
		{name: "PING", arity: -1, flags: forTokens | whileSubscribed, syntax: "[message]", summary: "Answers, even without a leader", run: runPing},
		{name: "ECHO", arity: 2, flags: forTokens, syntax: "message", summary: "Answers the message", run: func(c *conn, args [][]byte) { c.Bulk(string(args[1])) }},
		{name: "QUIT", arity: -1, flags: always, summary: "Closes the connection", run: func(c *conn, _ [][]byte) { c.OK(); c.Closing = true }},
		{name: "RESET", arity: 1, flags: always, summary: "Makes the connection as new", run: runReset},
		{name: "SELECT", arity: 2, flags: forTokens, syntax: "index", summary: "Chooses a database; a key belongs to the first that writes it", plan: planSelect},
		{name: "INFO", arity: -1, flags: forTokens, syntax: "[section...]", summary: "Describes this node, even without a leader", run: runInfo},
		{name: "ROLE", arity: 1, flags: forTokens, summary: "Answers master, since every node takes writes", run: runRole},
		clientCommand(), commandCommand(),
	}
}

func runHello(c *conn, args [][]byte) {
	if err := c.negotiate(args[1:]); err != nil {
		c.fail(err)
		return
	}
	c.Map(6 + count(!c.server.sentinel))
	c.Field("server", "redis")
	c.Field("version", redisVersion)
	c.IntField("proto", c.Protocol())
	c.IntField("id", c.id)
	c.Field("mode", c.server.mode())
	if !c.server.sentinel {
		c.Field("role", "master")
	}
	c.Bulk("modules")
	c.Array(0)
}

func (c *conn) negotiate(args [][]byte) (err error) {
	resp3 := c.RESP3
	if len(args) > 0 {
		version, ok := wire.ParseInt(args[0])
		if !ok {
			return op.Error("ERR Protocol version is not an integer or out of range")
		} else if version != 2 && version != 3 {
			return op.Error("NOPROTO unsupported protocol version")
		}
		resp3, args = version == 3, args[1:]
	}
	var credentials, name [][]byte
	for len(args) > 0 {
		switch {
		case wire.Is(args[0], "AUTH") && len(args) >= 3:
			credentials, args = args[1:3], args[3:]
		case wire.Is(args[0], "SETNAME") && len(args) >= 2:
			name, args = args[1:2], args[2:]
		default:
			return op.Error(fmt.Sprintf("ERR Syntax error in HELLO option '%s'", clip(args[0], echoBytes)))
		}
	}
	if credentials != nil {
		err = c.authenticate(credentials[0], credentials[1])
	} else if !c.authenticated {
		err = op.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	if err == nil && name != nil {
		err = c.setLabel(&c.label.name, "Client names", name[0])
	}
	if err == nil {
		c.setProtocol(resp3)
	}
	return err
}

// setProtocol takes the lock because CLIENT LIST reads RESP3 from other goroutines.
func (c *conn) setProtocol(resp3 bool) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.RESP3 = resp3
}

func (s *Server) mode() string {
	if s.sentinel {
		return "sentinel"
	}
	return "standalone"
}

func runPing(c *conn, args [][]byte) {
	switch subscribed := c.subscriptions.bytes > 0 && !c.RESP3; {
	case len(args) > 2:
		c.fail(wrongArity("ping"))
	case subscribed:
		c.Strings([]string{"pong", string(bytes.Join(args[1:], nil))})
	case len(args) == 2:
		c.Bulk(string(args[1]))
	default:
		c.Status("PONG")
	}
}

func runReset(c *conn, _ [][]byte) {
	c.resetTransaction()
	c.endBackup()
	c.Charge(-c.subscriptions.bytes)
	c.subscriptions = subscriptions{}
	c.server.mu.Lock()
	c.label.name, c.label.tokenName, c.RESP3 = "", "", false
	c.label.database, c.plannedDatabase = 0, 0
	c.authenticated, c.token = c.server.open(), ""
	if !c.authenticated && !c.Evicted() {
		c.server.newcomers.Add(c)
	}
	c.server.mu.Unlock()
	c.resetReadDeadline()
	c.Status("RESET")
}

// runRole says master on every node: some clients refuse to write to a replica.
func runRole(c *conn, _ [][]byte) {
	if c.server.sentinel {
		c.Array(2)
		c.Bulk("sentinel")
		c.Strings([]string{c.server.cfg.MasterName})
		return
	}
	c.Array(3)
	c.Bulk("master")
	c.Integer(0)
	c.Array(0)
}
