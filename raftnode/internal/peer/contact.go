package peer

import (
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// These bound the control connections to one address. Clients cause probes and requests, so without a bound each client
// could cost a file descriptor at both ends.
const (
	maxProbes = 4
	maxAsks   = 6
)

// aliasLife is how long a connection is reused if the node there reports another address than the dialled one. The node
// may merely have inherited the IP of the node that was meant.
const aliasLife = time.Second

// A contact is what a ControlClient keeps for one address.
type contact struct {
	probes, asks *semaphore.Weighted

	mu   sync.Mutex // guards the fields below
	idle net.Conn
	// aliasSince is when the kept connection first led to a node with another address, or zero.
	aliasSince time.Time
	// latest is the newest report, which was made at some time since asked.
	latest Report
	asked  time.Time
}

// takeIdle returns nil if no connection has been kept.
func (c *contact) takeIdle() net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn := c.idle
	c.idle = nil
	return conn
}

// keep saves a connection for the next probe, or closes it.
func (c *contact) keep(conn net.Conn, ownAddress bool) {
	c.mu.Lock()
	switch {
	case ownAddress:
		c.aliasSince = time.Time{}
	case c.aliasSince.IsZero():
		c.aliasSince = time.Now()
	}
	if ownAddress || time.Since(c.aliasSince) < aliasLife {
		c.idle, conn = conn, c.idle
	} else {
		c.aliasSince = time.Time{}
	}
	c.mu.Unlock()
	if conn != nil {
		_ = conn.Close()
	}
}

func (c *contact) remember(report Report, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if asked.After(c.asked) {
		c.latest, c.asked = report, asked
	}
}

// reportSince returns the latest report, and whether it was asked for after t.
func (c *contact) reportSince(t time.Time) (_ Report, asked time.Time, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest, c.asked, c.asked.After(t)
}
