package resp

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

const (
	// An input buffer starts small, and follows the size of the client's
	// pipelines up to ownInputBytes. Only a single large command takes it further.
	minInputBytes = 512
	ownInputBytes = 32 << 10
	// authTimeout is how long a client has to finish TLS and authenticate.
	authTimeout = time.Minute
	// lingerTime is how long input is discarded before a close.
	lingerTime = 250 * time.Millisecond
)

// A conn is one client. Its own goroutine owns every field that does not say otherwise.
type conn struct {
	writer
	// batch is borrowed from a pool while input is handled.
	*batch
	server *Server
	socket *outlet
	stream net.Conn // socket, or TLS over it
	id     int64
	since  time.Time
	// work ends when the server stops or the client is killed. Any goroutine may cancel it.
	work       context.Context
	cancelWork context.CancelFunc

	in          []byte
	inputCharge int // how much of in is counted against maxBufferedBytes
	guard       guard
	// latest is the command of the previous request, which the next often repeats.
	latest *command
	// closing stops further commands; broken also drops the replies.
	closing, broken bool
	// caching means that the client will cache the next command's or block's replies.
	caching bool
	// plannedDatabase is the label's database, or what it becomes if the batch runs as planned.
	plannedDatabase uint8
	outage          outage

	authenticated bool
	oldPassword   bool
	token         op.TokenHash
	changes       []change
	transaction   transaction
	backup        *backup

	label         label         // guarded by the server's mu
	subscriptions subscriptions // read by the publisher while the mailbox is not held
	mailbox       mailbox

	held    atomic.Int64 // bytes counted against maxBufferedBytes
	evicted atomic.Bool
	// hasSlot means that it holds one of the slots for large commands.
	hasSlot bool

	deadlineMu sync.Mutex // keeps a new deadline from undoing Shutdown's
	hangingUp  bool       // guarded by deadlineMu
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{server: s, id: s.accepted.Add(1), since: time.Now(), authenticated: s.open()}
	c.work, c.cancelWork = context.WithCancel(s.stopping)
	c.socket = newOutlet(socket, c.charge)
	c.stream = c.socket
	if s.cfg.TLS != nil {
		c.stream = tls.Server(c.socket, s.cfg.TLS)
	}
	return c
}

func (c *conn) setReadDeadline(deadline time.Time) {
	c.deadlineMu.Lock()
	defer c.deadlineMu.Unlock()
	if c.server.stopping.Err() != nil {
		deadline = time.Now()
	}
	if !c.hangingUp {
		_ = c.socket.SetReadDeadline(deadline) // fails only once closed
	}
}

// resetReadDeadline leaves a client without one, or gives it its time to authenticate.
func (c *conn) resetReadDeadline() {
	if c.authenticated {
		c.setReadDeadline(time.Time{})
	} else {
		c.setReadDeadline(time.Now().Add(authTimeout))
	}
}

func (c *conn) serve() {
	defer c.end()
	c.setReadDeadline(time.Now().Add(authTimeout))
	if secure, ok := c.stream.(*tls.Conn); ok && secure.Handshake() != nil {
		return
	}
	if c.authenticated {
		c.welcome()
	}
	c.in = make([]byte, 0, minInputBytes)
	for !c.closing {
		n, err := c.stream.Read(c.in[len(c.in):cap(c.in)])
		c.in = c.in[:len(c.in)+n]
		if n > 0 {
			c.keep(c.handleInput())
		}
		if err != nil && (!c.outage.lasts() || !c.endOutage(err)) {
			return
		}
	}
}

// handleInput runs every whole command in the buffer, sends the replies in one
// write if they are small, and returns the input that is left.
func (c *conn) handleInput() []byte {
	if c.server.sentinel {
		c.holdMessages()
		defer c.releaseMessages()
	}
	c.borrowBatch()
	defer c.returnBatch()
	in, commands := c.in, int64(0)
	var latest []byte // the command that c.args holds
	for !c.closing {
		parsed := parseLike(in, latest, c.args)
		size, err := len(latest), error(nil)
		if !parsed {
			size, err = c.guard.next(in)
		}
		if !c.authenticated && (size > maxGuestBytes || size == 0 && len(in) > maxGuestBytes) {
			err = errLongGuest
		}
		if err == nil && size > 0 {
			if c.guard.args > maxBatch && !c.takeSlot() {
				break
			}
			if !parsed {
				c.args, err = parseCommand(in[:size], c.args)
			}
		}
		if err != nil {
			c.replyError(err)
			c.settle()
			c.closing = true
		}
		if err != nil || size == 0 {
			break
		}
		latest, in = in[:size], in[size:]
		if len(c.args) > 0 {
			c.dispatch(c.args)
			c.releaseSlot()
			commands++
		}
	}
	c.settle()
	c.releaseSlot()
	c.labelSubscriber()
	c.sendOrWithhold()
	c.server.processed.Add(commands)
	return in
}

// keep moves unhandled input to the front of a buffer of a fitting size.
func (c *conn) keep(rest []byte) {
	size := cap(c.in)
	switch {
	case len(rest) == size:
		size *= 2
	case size > ownInputBytes && len(rest) < ownInputBytes:
		size = ownInputBytes
	case len(c.in) == size && size < ownInputBytes:
		size = min(4*size, ownInputBytes)
	case len(c.in) < size/16 && size > minInputBytes:
		size /= 2
	}
	c.charge(max(size-ownInputBytes, 0) - c.inputCharge)
	c.inputCharge = max(size-ownInputBytes, 0)
	switch {
	case !c.awaitRoom():
	case size != cap(c.in):
		c.in = append(make([]byte, 0, size), rest...)
	case len(rest) < len(c.in):
		c.in = append(c.in[:0], rest...)
	}
}

// send writes the replies so far, and waits while too many are unread.
func (c *conn) send() {
	if len(c.out) == 0 {
		return
	}
	c.releaseSlot() // the others must not wait for this client to read
	_, err := c.stream.Write(c.out)
	c.out = c.out[:0]
	if err != nil || c.socket.waitBelow(maxBacklogBytes) != nil || !c.awaitRoom() {
		c.closing, c.broken = true, true
	}
}

// spill sends part of a long reply, and reports whether the client is still there.
func (c *conn) spill() bool {
	if len(c.out) >= chunkBytes {
		c.send()
	}
	return !c.broken
}

func (c *conn) end() {
	c.cancelWork()
	c.endBackup()
	c.hangUp()
	c.server.mu.Lock()
	delete(c.server.conns, c)
	c.server.guests.Remove(c)
	c.server.mu.Unlock()
	c.resetTransaction()
	c.charge(-c.inputCharge - c.subscriptions.bytes)
}

// hangUp closes the connection after its last reply. Closing with input unread
// would reset it, and the client could lose replies that it has been sent.
func (c *conn) hangUp() {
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
}
