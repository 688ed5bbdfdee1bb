package forward

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
)

// A Call is a pipeline.Call with a buffer for the encoding, so both can be reused.
type Call struct {
	pipeline.Call
	// Deadline is when the link gives up on the call. The leader may still be working on it, so after an ErrUnknown at
	// the deadline the call's session must not be reused.
	Deadline time.Time
	frame    []byte
}

// Release drops the references to the caller's memory, and a buffer too large to keep.
func (c *Call) Release() {
	c.Ops, c.Results = nil, nil
	if cap(c.frame) > keptBufferBytes/16 {
		c.frame = nil
	}
}

// ClientConfig describes a follower's end.
type ClientConfig struct {
	// Dial opens a connection for forwarding to the node with an ID, in a Raft term.
	Dial func(ctx context.Context, leader string, term uint64) (net.Conn, error)
	// WhileLeads returns a context that also ends when there is another leader or Raft term.
	WhileLeads func(ctx context.Context, leader string, term uint64) (context.Context, context.CancelFunc)
	// A link is replaced once one call has waited CallTimeout, or calls have waited Silence without any reply arriving.
	// A new connection may get through.
	CallTimeout, Silence time.Duration
	// Linger is how long a link still accepts replies from a replaced leader.
	Linger time.Duration
}

// A Client holds the link to the current leader.
type Client struct {
	cfg ClientConfig
	ctx context.Context // ends every link

	current atomic.Pointer[link]
	mu      sync.Mutex // held while current is replaced
}

// NewClient returns a client that works until ctx ends.
func NewClient(ctx context.Context, cfg ClientConfig) *Client { return &Client{cfg: cfg, ctx: ctx} }

// Send sends a call to the leader of a Raft term, or of a later term. Finish is called once, possibly before Send
// returns.
func (c *Client) Send(leader string, term uint64, call *Call) {
	l := c.linkTo(leader, term)
	call.frame = encodeRequest(call.frame, &call.Call)
	l.send(call)
}

// Ping follows a call's path as far as the leader's service, and returns nil if the leader serves. Nothing is
// committed.
func (c *Client) Ping(leader string, term uint64, deadline time.Time) error {
	done := make(chan error, 1)
	c.Send(leader, term, &Call{Deadline: deadline, Call: pipeline.Call{
		ID: op.RequestID{Session: rand.Uint64(), Seq: pingSeq}, Finish: func(err error) { done <- err },
	}})
	return <-done
}

func (c *Client) linkTo(leader string, term uint64) *link {
	usable := func(l *link) bool {
		return l != nil && !l.dead.Load() && (l.term > term || l.term == term && l.leader == leader)
	}
	if l := c.current.Load(); usable(l) {
		return l
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.current.Load()
	if !usable(l) {
		l = &link{leader: leader, term: term, out: newOutbox(), waiting: map[uint64]waiter{}}
		c.current.Store(l)
		go l.run(c.ctx, &c.cfg)
	}
	return l
}
