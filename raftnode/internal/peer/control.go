package peer

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// controlIdle is how long an unused control connection stays open.
const controlIdle = time.Minute

// A ControlClient puts requests to other nodes.
type ControlClient struct {
	endpoint *Endpoint

	mu   sync.Mutex          // guards idle
	idle map[string]net.Conn // a connection for each address that has been probed
}

// NewControlClient returns a client that must be closed.
func NewControlClient(e *Endpoint) *ControlClient {
	return &ControlClient{endpoint: e, idle: map[string]net.Conn{}}
}

// Ask puts one request to the node at an address, over a new connection.
func (c *ControlClient) Ask(ctx context.Context, addr string, req Request) error {
	conn, err := c.endpoint.Dial(ctx, addr, Hello{Purpose: ForControl})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_, err = c.exchange(ctx, conn, req)
	return err
}

// Probe asks the node at an address for its report, and keeps the connection for
// the next time. The report was made at some time since asked.
func (c *ControlClient) Probe(ctx context.Context, addr string) (_ Report, asked time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.endpoint.Timeout)
	defer cancel()
	conn := c.swapIdle(addr, nil)
	for pooled := conn != nil; ; pooled = false {
		if !pooled {
			conn, err = c.endpoint.Dial(ctx, addr, Hello{Purpose: ForControl})
			if err != nil {
				return Report{}, asked, err
			}
		}
		asked = time.Now()
		report, err := c.exchange(ctx, conn, Request{Verb: VerbStatus, Cluster: c.endpoint.Data.Cluster()})
		if err == nil && report != nil {
			if spare := c.swapIdle(addr, conn); spare != nil {
				_ = spare.Close()
			}
			return *report, asked, nil
		}
		_ = conn.Close()
		if !pooled {
			if ctx.Err() != nil && !errors.As(err, new(DisownedError)) {
				err = errSilent
			}
			return Report{}, asked, cmp.Or(err, errNotPeer)
		}
	}
}

// swapIdle stores conn, which may be nil, for an address and returns what was there.
func (c *ControlClient) swapIdle(addr string, conn net.Conn) net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.idle[addr]
	delete(c.idle, addr)
	if conn != nil {
		c.idle[addr] = conn
	}
	return old
}

// Close closes the connections that have been kept.
func (c *ControlClient) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		_ = conn.Close()
	}
}

func (c *ControlClient) exchange(ctx context.Context, conn net.Conn, req Request) (*Report, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	req.Standing = c.endpoint.Witness.Standing()
	resp, _, err := c.endpoint.roundTrip(conn, func() error { return writeMessage(conn, req) })
	if resp.Report != nil {
		resp.Report.Standing = resp.Standing
	}
	return resp.Report, err
}

// ControlHandler returns a Handler that passes each request of a control
// connection to handle, unless the witness refuses its sender. Only the answer to
// VerbStatus has a report.
func ControlHandler(w Witness, handle func(context.Context, Hello, Request) (*Report, error)) Handler {
	answer := func(ctx context.Context, h Hello, req Request) response {
		if _, err := w.JudgeCaller(req.Standing); err != nil {
			return response{Error: err.Error(), Disowned: true}
		}
		report, err := handle(ctx, h, req)
		if err != nil {
			return response{Error: err.Error(), Final: IsRefusal(err)}
		}
		return response{Report: report, Standing: w.Standing()}
	}
	return func(ctx context.Context, conn net.Conn, h Hello, welcome func() bool) {
		if !welcome() {
			return
		}
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		for conn.SetDeadline(time.Now().Add(controlIdle)) == nil {
			req, err := readMessage[Request](conn)
			if err != nil || writeMessage(conn, answer(ctx, h, req)) != nil {
				return
			}
		}
	}
}
