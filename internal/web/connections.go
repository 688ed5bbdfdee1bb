package web

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// maxSurplus is how many connections beyond the limit get one reply: a health
// check, so that a busy node is not taken for dead, or the reason for a refusal.
const maxSurplus = 64

type surplusKey struct{}

// connections bounds and counts the open connections.
type connections struct {
	limit int

	mu   sync.Mutex // guards open
	open map[net.Conn]http.ConnState
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, open: map[net.Conn]http.ConnState{}}
}

func (c *connections) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}

// admit runs in the accept loop, before track learns of the connection.
func (c *connections) admit(ctx context.Context, conn net.Conn) context.Context {
	excess := c.count() - c.limit
	if excess < 0 {
		return ctx
	}
	if excess >= maxSurplus {
		_ = conn.Close()
	}
	return context.WithValue(ctx, surplusKey{}, true)
}

func isSurplus(r *http.Request) bool { return r.Context().Value(surplusKey{}) != nil }

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == http.StateClosed {
		delete(c.open, conn)
	} else {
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
