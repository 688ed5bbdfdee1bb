// Package wire moves commands and replies over a client's socket. It finds and parses
// frames within the limits, writes RESP2 and RESP3, and keeps the buffers of all
// clients within one budget. It knows no command.
package wire

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// lingerTime is how long input is discarded before a close.
const lingerTime = 250 * time.Millisecond

// A Conn is a client's socket with its buffers. One goroutine reads commands from it
// and writes replies to it; a method that another may call says so. The zero value
// has no client: it builds replies, and breaks once one is long enough to be sent in parts.
type Conn struct {
	Writer
	// Closing stops further commands. The replies so far are still sent.
	Closing bool

	socket *queuedWriter
	stream net.Conn // socket, or TLS over it
	input
	// broken means that replies can no longer be sent.
	broken bool

	budget  *Budget
	charged atomic.Int64 // this client's share of the budget, in bytes
	evicted atomic.Bool
	hasSlot bool // one of those for large commands

	deadlineMu sync.Mutex // keeps a new deadline from undoing that of a stop
	hangingUp  bool       // guarded by deadlineMu
}

// Attach gives the connection its client. secure is nil for plain TCP.
func (c *Conn) Attach(socket net.Conn, secure *tls.Config, budget *Budget) {
	c.budget, c.socket = budget, newQueuedWriter(socket, c.Charge)
	c.stream = c.socket
	if secure != nil {
		c.stream = tls.Server(c.socket, secure)
	}
}

// Handshake completes TLS, if the connection has that.
func (c *Conn) Handshake() error {
	if secure, ok := c.stream.(*tls.Conn); ok {
		return secure.Handshake()
	}
	return nil
}

// RemoteAddr is the client's address. Any goroutine may call it.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// LocalAddr is the address that the client has connected to. Any goroutine may call it.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// Unsent is how many bytes of replies wait for the client to read. Any goroutine may call it.
func (c *Conn) Unsent() int { return c.socket.unsent() }

// SetReadDeadline sets the deadline of reads, or with the zero time removes it. Once the
// server is stopping, any call makes reads fail at once. Any goroutine may call it.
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

// Send writes the replies so far, and waits while too many are unread.
func (c *Conn) Send() {
	if len(c.Out) == 0 {
		return
	}
	if c.socket == nil {
		c.Out, c.Closing, c.broken = c.Out[:0], true, true
		return
	}
	c.ReleaseSlot() // the others must not wait for this client to read
	_, err := c.stream.Write(c.Out)
	c.Out = c.Out[:0]
	if err != nil || c.socket.waitBelow(MaxBacklogBytes) != nil || !c.awaitRoom() {
		c.Closing, c.broken = true, true
	}
}

// Spill sends part of a long reply, and reports whether the client is still there.
func (c *Conn) Spill() bool {
	if len(c.Out) >= ChunkBytes {
		c.Send()
	}
	return !c.broken
}

// HangUp closes the connection after its last reply. Closing with input unread
// would reset it, and the client could lose replies that it has been sent.
func (c *Conn) HangUp() {
	c.deadlineMu.Lock()
	c.hangingUp = true
	c.deadlineMu.Unlock()
	if secure, ok := c.stream.(*tls.Conn); ok {
		_ = c.socket.waitBelow(0) // TLS sets a write deadline of its own here
		_ = secure.CloseWrite()
	}
	if tcp, ok := c.socket.Conn.(*net.TCPConn); c.socket.waitBelow(0) == nil && ok && tcp.CloseWrite() == nil {
		_ = tcp.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, c.socket)
	}
	_ = c.socket.Close()
	c.Charge(-c.inputCharge)
}

// Deliver sends a message from another goroutine, while the connection's own sends
// nothing. It never waits: a client that has stopped reading is closed.
func (c *Conn) Deliver(message []byte) {
	if c.Unsent() > ChunkBytes {
		c.Close()
	} else {
		_, _ = c.stream.Write(message) // the connection's own goroutine meets any error too
	}
}

// Close cuts the client off. Any goroutine may call it.
func (c *Conn) Close() { _ = c.socket.Close() }
