// Package wire moves commands and replies over a client's socket. The package finds and parses frames within the size
// limits, writes RESP2 and RESP3, and keeps all clients' buffers within one Budget. The meaning of commands is left to
// package resp.
package wire

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lingerTime is how long HangUp discards input before closing the socket.
	lingerTime = 250 * time.Millisecond
	// OwnOutputBytes is the part of Out that is not charged to the budget.
	OwnOutputBytes = 8 << 10
	// maxOutputBytes is the largest Out that is kept after a Send.
	maxOutputBytes = 2 * ChunkBytes
)

// A Conn is a client's socket and buffers. One goroutine owns the Conn, and loops over Fill, Next, Send and Compact.
// Methods that are safe from other goroutines say so.
//
// The zero value has no client, and serves scripts: replies collect in Out, and the Conn breaks as soon as a reply is
// long enough for Spill to send.
type Conn struct {
	Writer
	// Closing stops further commands. The replies so far are still sent.
	Closing bool

	socket *queuedWriter
	stream net.Conn // socket, or TLS on top of socket
	input
	// broken means that replies can no longer be sent.
	broken bool

	budget       *Budget
	charged      atomic.Int64 // this client's share of the budget, in bytes
	outputCharge int          // how much of Out is charged
	evicted      atomic.Bool
	// unevicted ends once evicted is set.
	unevicted context.Context
	endWaits  context.CancelFunc
	reserved  int  // see Reserve
	hasSlot   bool // see TakeSlot

	deadlineMu sync.Mutex // keeps a new deadline from undoing the one that a shutdown has set
	hangingUp  bool       // guarded by deadlineMu
}

// Attach gives the connection its client. secure is nil for plain TCP.
func (c *Conn) Attach(socket net.Conn, secure *tls.Config, budget *Budget) {
	c.budget, c.socket = budget, newQueuedWriter(socket, c.Charge)
	c.unevicted, c.endWaits = context.WithCancel(context.Background())
	c.stream = c.socket
	if secure != nil {
		c.stream = tls.Server(c.socket, secure)
	}
}

// Handshake completes the TLS handshake, and does nothing for plain TCP.
func (c *Conn) Handshake() error {
	if secure, ok := c.stream.(*tls.Conn); ok {
		return secure.Handshake()
	}
	return nil
}

// RemoteAddr returns the client's address. Safe from any goroutine.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// LocalAddr returns the server's end of the connection. Safe from any goroutine.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// Unsent returns how many bytes of replies are queued for the client. Safe from any goroutine.
func (c *Conn) Unsent() int { return c.socket.unsent() }

// SetReadDeadline is as in net.Conn, except that once the server is stopping, any call makes reads fail at once. Safe
// from any goroutine.
func (c *Conn) SetReadDeadline(deadline time.Time) {
	c.deadlineMu.Lock()
	defer c.deadlineMu.Unlock()
	if c.budget.stopping.Err() != nil {
		deadline = time.Now()
	}
	if !c.hangingUp {
		_ = c.socket.SetReadDeadline(deadline) // fails only once closed
	}
}

// SetOut replaces Out, and charges for its storage.
func (c *Conn) SetOut(buffer []byte) {
	c.Out = buffer
	c.Recharge(&c.outputCharge, cap(buffer)-OwnOutputBytes)
}

// Send writes and empties Out, and then waits while the client's backlog or the budget is over the limit.
func (c *Conn) Send() {
	if len(c.Out) == 0 {
		return
	}
	if c.socket == nil {
		c.Out, c.Closing, c.broken = c.Out[:0], true, true
		return
	}
	c.ReleaseSlot() // other large commands must not wait for this client to read
	_, err := c.stream.Write(c.Out)
	if cap(c.Out) > maxOutputBytes {
		c.Out = nil
	}
	c.SetOut(c.Out[:0])
	if err != nil || c.socket.waitBelow(MaxBacklogBytes) != nil || !c.awaitRoom() {
		c.Closing, c.broken = true, true
	}
}

// Spill sends Out once a chunk has collected, and reports whether the client is still there. Code that writes a long
// reply calls Spill between elements.
func (c *Conn) Spill() bool {
	if len(c.Out) >= ChunkBytes {
		c.Send()
	}
	return !c.broken
}

// HangUp closes the connection after the last reply, and releases the buffers' charges. Closing a socket with
// unread input sends a TCP reset, which can cost the client replies already sent. So HangUp first closes the writing
// half, and discards input for lingerTime.
func (c *Conn) HangUp() {
	c.deadlineMu.Lock()
	c.hangingUp = true
	c.deadlineMu.Unlock()
	if secure, ok := c.stream.(*tls.Conn); ok {
		_ = c.socket.waitBelow(0) // CloseWrite sets a short write deadline, which queued replies would miss
		_ = secure.CloseWrite()
	}
	if tcp, ok := c.socket.Conn.(*net.TCPConn); c.socket.waitBelow(0) == nil && ok && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, c.socket)
	}
	_ = c.socket.Close()
	c.Charge(-c.inputCharge - c.outputCharge)
}

// Deliver sends a message without waiting, and closes a client that has stopped reading. Any goroutine may call
// Deliver, but not at the same time as Send.
func (c *Conn) Deliver(message []byte) {
	if c.Unsent() > ChunkBytes {
		c.Close()
	} else {
		_, _ = c.stream.Write(message) // the owner's next read or write fails too
	}
}

// Close cuts the client off. Safe from any goroutine.
func (c *Conn) Close() { _ = c.socket.Close() }
