package resp

import (
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// A clientFilter selects connections for CLIENT KILL. The caller holds the server's mu.
type clientFilter func(*conn) bool

func runClientKill(c *conn, args [][]byte) {
	switch {
	case c.server.sentinel:
		c.fail(op.Refuse(op.Unsupported, "the Sentinel port has no password, so it closes no clients; send CLIENT KILL to the data port"))
	case len(args) > 3:
		if filters, err := c.parseKillFilters(args[2:]); err != nil {
			c.fail(err)
		} else {
			c.Integer(int64(c.kill(filters...)))
		}
	case c.kill(hasAddr(string(args[2]))) > 0:
		c.OK()
	default:
		c.fail(op.Error("ERR No such client"))
	}
}

// parseKillFilters keeps the last filter of each name, as Redis does.
func (c *conn) parseKillFilters(args [][]byte) ([]clientFilter, error) {
	var id, kind, user, addr, localAddr, age clientFilter
	skipMe := true
	for ; len(args) >= 2; args = args[2:] {
		name, value := args[0], args[1]
		number, isNumber := wire.ParseInt(value)
		var err error
		switch {
		case wire.Is(name, "ID") && (!isNumber || number < 1):
			err = op.Error("ERR client-id should be greater than 0")
		case wire.Is(name, "ID"):
			id = func(o *conn) bool { return o.id == number }
		case wire.Is(name, "MAXAGE") && !isNumber:
			err = op.Error("ERR maxage is not an integer or out of range")
		case wire.Is(name, "MAXAGE") && number < 1:
			err = op.Error("ERR maxage should be greater than 0")
		case wire.Is(name, "MAXAGE"):
			age = func(o *conn) bool { return int64(time.Since(o.since).Seconds()) >= number }
		case wire.Is(name, "TYPE"):
			kind, err = hasType(value)
		case wire.Is(name, "ADDR"):
			addr = hasAddr(string(value))
		case wire.Is(name, "LADDR"):
			wanted := string(value)
			localAddr = func(o *conn) bool { return o.LocalAddr().String() == wanted }
		case wire.Is(name, "USER"):
			user, err = c.server.hasUser(value)
		case wire.Is(name, "SKIPME") && (wire.Is(value, "YES") || wire.Is(value, "NO")):
			skipMe = wire.Is(value, "YES")
		default:
			err = errSyntax
		}
		if err != nil {
			return nil, err
		}
	}
	if len(args) > 0 {
		return nil, errSyntax
	}
	filters := []clientFilter{id, kind, user, addr, localAddr, age, func(o *conn) bool { return o != c || !skipMe }}
	return slices.DeleteFunc(filters, func(f clientFilter) bool { return f == nil }), nil
}

func hasAddr(addr string) clientFilter {
	return func(o *conn) bool { return o.RemoteAddr().String() == addr }
}

// hasUser checks the name against the open connections and not against the store, so that the clients of a revoked
// token can still be killed.
func (s *Server) hasUser(name []byte) (clientFilter, error) {
	wanted := string(name)
	filter := func(o *conn) bool { return o.label.user() == wanted }
	s.mu.Lock()
	defer s.mu.Unlock()
	for o := range s.conns {
		if wanted == "default" || filter(o) {
			return filter, nil
		}
	}
	return nil, op.Error(fmt.Sprintf("ERR No such user '%s'", clip(name, echoBytes)))
}

func hasType(name []byte) (clientFilter, error) {
	switch {
	case wire.Is(name, "NORMAL"), wire.Is(name, "PUBSUB"):
		subscribed := wire.Is(name, "PUBSUB")
		return func(o *conn) bool { return o.label.subscribed == subscribed }, nil
	case wire.Is(name, "MASTER"), wire.Is(name, "REPLICA"), wire.Is(name, "SLAVE"):
		return func(*conn) bool { return false }, nil // members have a port of their own
	default:
		return nil, op.Error(fmt.Sprintf("ERR Unknown client type '%s'", clip(name, echoBytes)))
	}
}

// kill closes the connections that pass every filter, cancels their calls, and returns their number. If c itself
// passes, c closes after the reply.
func (c *conn) kill(filters ...clientFilter) (killed int) {
	s := c.server
	var others []*conn
	s.mu.Lock()
	for o := range s.conns {
		if slices.ContainsFunc(filters, func(passes clientFilter) bool { return !passes(o) }) {
			continue
		}
		killed++
		if o == c {
			c.Closing = true
			continue
		}
		o.Evict()
		delete(s.conns, o)
		s.newcomers.Remove(o)
		others = append(others, o)
	}
	s.mu.Unlock()
	for _, o := range others {
		o.Close()
		o.cancelWork()
	}
	return killed
}
