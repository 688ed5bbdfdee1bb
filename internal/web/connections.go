package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/incrd/incrd/internal/accept"
)

// defaultSurplus is the default of Config.MaxSurplus.
const defaultSurplus = 64

type connInfoKey struct{}

// A connInfo is stored in the context of each of a connection's requests.
type connInfo struct {
	conn    net.Conn
	surplus bool
	// protected means that the connection is no longer a newcomer. Requests on one connection run one at a time, so the
	// field needs no lock.
	protected bool
}

// connections bounds the open connections of the HTTP port.
//
// Up to limit connections are regular. A regular connection is a newcomer until protectFromEviction, and when the port
// is full a new connection may displace the oldest newcomer. If no newcomer can be displaced, the new connection is
// surplus, and gets a single reply. Surplus connections displace each other beyond maxSurplus, so a health check always
// gets in.
type connections struct {
	limit, maxSurplus int

	mu sync.Mutex // guards all below
	// open has all connections, regular and surplus.
	open               map[net.Conn]http.ConnState
	newcomers, surplus accept.Newcomers[net.Conn]
}

func newConnections(limit, maxSurplus int) *connections {
	return &connections{limit: limit, maxSurplus: maxSurplus, open: map[net.Conn]http.ConnState{}}
}

func (c *connections) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}

// admit is the http.Server's ConnContext. Since admit runs in the accept loop, it must not block.
func (c *connections) admit(ctx context.Context, conn net.Conn) context.Context {
	p := &connInfo{conn: conn}
	if displaced := c.register(p); displaced != nil {
		cutOff(displaced)
	}
	return context.WithValue(ctx, connInfoKey{}, p)
}

func (c *connections) register(p *connInfo) (displaced net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open)-c.surplus.Len() >= c.limit {
		displaced, _ = c.newcomers.Displace(c.limit)
		p.surplus = displaced == nil
	}
	if p.surplus {
		if c.surplus.Len() >= c.maxSurplus {
			displaced, _ = c.surplus.Displace(c.maxSurplus)
		}
		c.surplus.Add(p.conn)
	} else {
		c.newcomers.Add(p.conn)
	}
	delete(c.open, displaced)
	c.open[p.conn] = http.StateNew
	return displaced
}

// cutOff closes a connection without sending TLS's close_notify, which may block.
func cutOff(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}

func isSurplus(r *http.Request) bool {
	p, ok := r.Context().Value(connInfoKey{}).(*connInfo)
	return ok && p.surplus
}

// protectFromEviction removes the request's connection from the newcomers.
func (c *connections) protectFromEviction(r *http.Request) {
	if p, ok := r.Context().Value(connInfoKey{}).(*connInfo); ok && !p.protected {
		p.protected = true
		c.mu.Lock()
		defer c.mu.Unlock()
		c.newcomers.Remove(p.conn)
	}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == http.StateClosed {
		delete(c.open, conn)
		c.newcomers.Remove(conn)
		c.surplus.Remove(conn)
	} else if _, ok := c.open[conn]; ok {
		c.open[conn] = state
	}
}

// closeSilent closes the connections that have sent no request yet. Browsers and pools open spare connections, for
// which net/http would delay a shutdown by 5 s.
func (c *connections) closeSilent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn, state := range c.open {
		if state == http.StateNew {
			go func() { _ = conn.Close() }() // with TLS, Close writes and may block
		}
	}
}
