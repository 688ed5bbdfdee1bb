package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/incrd/incrd/internal/accept"
)

// defaultSurplus is Config.MaxSurplus if that is 0.
const defaultSurplus = 64

type placeKey struct{}

// A place is what a request knows of its connection.
type place struct {
	conn    net.Conn
	surplus bool
	// settled means that it is no longer a guest. Only its own requests touch it.
	settled bool
}

// connections bounds the open connections.
type connections struct {
	limit, maxSurplus int

	mu sync.Mutex // guards all below
	// open has those within the limit and the surplus, and guests are some of the former.
	open            map[net.Conn]http.ConnState
	guests, surplus accept.Newcomers[net.Conn]
}

func newConnections(limit, maxSurplus int) *connections {
	return &connections{limit: limit, maxSurplus: maxSurplus, open: map[net.Conn]http.ConnState{}}
}

func (c *connections) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}

// admit runs in the accept loop. A newcomer always gets a place, if only among the surplus.
func (c *connections) admit(ctx context.Context, conn net.Conn) context.Context {
	p := &place{conn: conn}
	if displaced := c.seat(p); displaced != nil {
		cutOff(displaced)
	}
	return context.WithValue(ctx, placeKey{}, p)
}

func (c *connections) seat(p *place) (displaced net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open)-c.surplus.Len() >= c.limit {
		displaced, _ = c.guests.Displace(c.limit)
		p.surplus = displaced == nil
	}
	if p.surplus {
		if c.surplus.Len() >= c.maxSurplus {
			displaced, _ = c.surplus.Displace(c.maxSurplus)
		}
		c.surplus.Add(p.conn)
	} else {
		c.guests.Add(p.conn)
	}
	delete(c.open, displaced)
	c.open[p.conn] = http.StateNew
	return displaced
}

// cutOff closes a connection without TLS's farewell, which may block.
func cutOff(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}

func isSurplus(r *http.Request) bool {
	p, ok := r.Context().Value(placeKey{}).(*place)
	return ok && p.surplus
}

// settle lets a request's connection keep its place.
func (c *connections) settle(r *http.Request) {
	if p, ok := r.Context().Value(placeKey{}).(*place); ok && !p.settled {
		p.settled = true
		c.mu.Lock()
		defer c.mu.Unlock()
		c.guests.Remove(p.conn)
	}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == http.StateClosed {
		delete(c.open, conn)
		c.guests.Remove(conn)
		c.surplus.Remove(conn)
	} else if _, ok := c.open[conn]; ok {
		c.open[conn] = state
	}
}

// closeSilent closes the connections that have sent no request yet. Browsers and
// pools open such spares, and net/http would hold a shutdown up for 5 s for them.
func (c *connections) closeSilent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn, state := range c.open {
		if state == http.StateNew {
			go func() { _ = conn.Close() }() // with TLS it writes, and may block
		}
	}
}
