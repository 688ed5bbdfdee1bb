package peer

import (
	"cmp"
	"context"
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
	_, err = exchange(ctx, conn, req)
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
		report, err := exchange(ctx, conn, Request{Verb: VerbStatus, Cluster: c.endpoint.Data.Cluster()})
		if err == nil && report != nil {
			if spare := c.swapIdle(addr, conn); spare != nil {
				_ = spare.Close()
			}
			return *report, asked, nil
		}
		_ = conn.Close()
		if !pooled {
			if ctx.Err() != nil {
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

func exchange(ctx context.Context, conn net.Conn, req Request) (*Report, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := writeMessage(conn, req); err != nil {
		return nil, err
	}
	return readResponse(conn)
}

// ControlHandler returns a Handler that passes each request of a control
// connection to handle. Only the answer to VerbStatus has a report.
func ControlHandler(handle func(context.Context, Hello, Request) (*Report, error)) Handler {
	return func(ctx context.Context, conn net.Conn, h Hello, welcome func() bool) {
		if !welcome() {
			return
		}
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		for conn.SetDeadline(time.Now().Add(controlIdle)) == nil {
			req, err := readMessage[Request](conn)
			if err != nil {
				return
			}
			report, err := handle(ctx, h, req)
			resp := response{Report: report}
			if err != nil {
				resp.Error, resp.Final = err.Error(), IsRefusal(err)
			}
			if writeMessage(conn, resp) != nil {
				return
			}
		}
	}
}
