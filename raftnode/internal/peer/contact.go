package peer

import (
	"context"
	"net"
	"sync"
	"time"
)

// Clients cause probes and requests, so without these bounds on the connections
// to one address, each client could cost a descriptor at both ends.
const (
	maxProbes = 4
	maxAsks   = 6
)

// A contact is what a ControlClient keeps for one address.
type contact struct {
	probes, asks slots

	mu   sync.Mutex // guards the fields below
	idle net.Conn
	// latest is the newest report, which was made at some time since asked.
	latest Report
	asked  time.Time
}

func newContact() *contact {
	return &contact{probes: make(slots, maxProbes), asks: make(slots, maxAsks)}
}

// swapIdle stores conn, which may be nil, and returns what was there.
func (c *contact) swapIdle(conn net.Conn) net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.idle
	c.idle = conn
	return old
}

func (c *contact) remember(report Report, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if asked.After(c.asked) {
		c.latest, c.asked = report, asked
	}
}

// reportSince returns a report that someone has asked for after a time.
func (c *contact) reportSince(t time.Time) (_ Report, asked time.Time, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest, c.asked, c.asked.After(t)
}

// slots has a value for each one that is taken.
type slots chan struct{}

// take reports false if ctx ends first.
func (s slots) take(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s slots) release() { <-s }
