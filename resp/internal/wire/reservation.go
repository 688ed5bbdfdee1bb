package wire

import (
	"context"
	"time"
)

const (
	// maxReservedBytes bounds the replies that are being made for all clients. The leader and the link to it hold several
	// copies of a reply before its client can be charged.
	maxReservedBytes = 64 << 20
	// reservationTimeout bounds the wait for a reservation.
	reservationTimeout = 5 * time.Second
)

// TryReserve raises the client's reservation to some bytes, unless that would need a wait.
func (c *Conn) TryReserve(bytes int) bool {
	if bytes > c.reserved {
		if !c.budget.reservations.TryAcquire(int64(bytes - c.reserved)) {
			return false
		}
		c.reserved = bytes
	}
	return true
}

// Reserve raises the client's reservation to some bytes, and then waits while the budget is exceeded. Reserve reports
// false if the client's turn has not come in time, or the client has been evicted.
//
// A reservation is room for replies that do not exist yet. Unlike a charge, a reservation is only an estimate, and never
// gets a client closed. Until Unreserve, the caller must not send.
func (c *Conn) Reserve(bytes int) bool {
	if bytes = min(bytes, maxReservedBytes/2); !c.TryReserve(bytes) {
		c.Unreserve() // clients that kept a part as they waited could block each other
		ctx, cancel := context.WithTimeout(c.unevicted, reservationTimeout)
		defer cancel()
		if c.budget.reservations.Acquire(ctx, int64(bytes)) != nil {
			return false
		}
		c.reserved = bytes
	}
	return c.awaitRoom()
}

// Reserved is the size of the client's reservation.
func (c *Conn) Reserved() int { return c.reserved }

// Unreserve ends the client's reservation, if there is one.
func (c *Conn) Unreserve() {
	if c.reserved > 0 {
		c.budget.reservations.Release(int64(c.reserved))
		c.reserved = 0
	}
}
