package resp

import (
	"context"
	"net"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// authTimeout is how long a client has to finish TLS and authenticate.
const authTimeout = time.Minute

// A conn is one client's session. The connection's goroutine owns every field that does not say otherwise.
type conn struct {
	wire.Conn
	// batch is borrowed from a pool while input is handled.
	*batch
	// batchCharge is the batch's part of the client's charge.
	batchCharge     int
	wantsLargeBatch bool

	server *Server
	id     int64
	since  time.Time
	// work is the context of the connection's calls to the issuer, and ends when the server stops or the client is
	// killed. Any goroutine may call cancelWork.
	work       context.Context
	cancelWork context.CancelFunc

	// latest is the top-level command of the latest request. The next request often repeats the command.
	latest *command
	// caching means that the client has sent CLIENT CACHING YES, and will cache the next command's or block's replies.
	caching bool
	// plannedDatabase is the database of the operations being planned, and differs from label.database only while a
	// SELECT waits in the batch.
	plannedDatabase uint8
	outage          outage

	authenticated bool
	oldPassword   bool
	token         op.TokenHash // written under the server's mu, like the label
	changes       []change
	transaction   transaction
	backup        *backup

	label         label         // guarded by the server's mu
	subscriptions subscriptions // read by publish while the mailbox is not paused
	mailbox       mailbox
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{server: s, id: s.accepted.Add(1), since: time.Now(), authenticated: s.open()}
	c.work, c.cancelWork = context.WithCancel(s.stopping)
	c.Attach(socket, s.cfg.TLS, s.budget)
	return c
}

// resetReadDeadline removes an authenticated client's deadline, and gives any other client authTimeout.
func (c *conn) resetReadDeadline() {
	if c.authenticated {
		c.SetReadDeadline(time.Time{})
	} else {
		c.SetReadDeadline(time.Now().Add(authTimeout))
	}
}

func (c *conn) serve() {
	defer c.end()
	c.SetReadDeadline(time.Now().Add(authTimeout))
	if c.Handshake() != nil {
		return
	}
	if c.authenticated {
		c.welcome()
	}
	for !c.Closing {
		n, err := c.Fill()
		if n > 0 {
			c.wantsLargeBatch = c.wantsLargeBatch || n > longInputBytes
			c.handleInput()
		}
		if err != nil && (!c.outage.lasts() || !c.endOutage(err)) {
			return
		}
	}
}

// handleInput runs every whole command that has arrived, and sends the replies in one write if they are small.
func (c *conn) handleInput() {
	defer c.Compact()
	if c.server.sentinel {
		c.pauseMessages()
		defer c.resumeMessages()
	}
	c.borrowBatch()
	defer c.returnBatch()
	var commands int64
	for !c.Closing {
		found, err := c.Next(&c.args, c.authenticated)
		if err != nil {
			c.replyError(err)
			c.runBatch()
			c.Closing = true
		}
		if !found {
			break
		}
		if len(c.args) > 0 {
			c.dispatch(c.args)
			c.ReleaseSlot()
			commands++
		}
		if cap(c.args) > wire.LargeCommandArgs {
			c.args = nil
		}
	}
	c.runBatch()
	c.ReleaseSlot()
	c.labelSubscriber()
	if c.token != "" {
		c.server.cfg.Issuer.NoteUse(c.token)
	}
	c.usedBytes += len(c.Out)
	c.sendOrWithhold()
	c.server.processed.Add(commands)
}

func (c *conn) end() {
	c.cancelWork()
	c.endBackup()
	c.HangUp()
	c.server.mu.Lock()
	delete(c.server.conns, c)
	c.server.newcomers.Remove(c)
	c.server.mu.Unlock()
	c.resetTransaction()
	c.Charge(-c.subscriptions.bytes)
}
