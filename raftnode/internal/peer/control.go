package peer

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// controlIdle is how long an unused control connection stays open.
const controlIdle = time.Minute

// A ControlClient sends control requests to other nodes.
type ControlClient struct {
	endpoint *Endpoint

	mu       sync.Mutex          // guards contacts
	contacts map[string]*contact // by address
}

// NewControlClient returns a client, which the caller must close.
func NewControlClient(e *Endpoint) *ControlClient {
	return &ControlClient{endpoint: e, contacts: map[string]*contact{}}
}

func (c *ControlClient) contact(addr string) *contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.contacts[addr] == nil {
		c.contacts[addr] = &contact{probes: semaphore.NewWeighted(maxProbes), asks: semaphore.NewWeighted(maxAsks)}
	}
	return c.contacts[addr]
}

// Ask sends one request to the node at an address, over a new connection.
func (c *ControlClient) Ask(ctx context.Context, addr string, req Request) error {
	asks := c.contact(addr).asks
	if asks.Acquire(ctx, 1) != nil {
		return errSilent
	}
	defer asks.Release(1)
	conn, err := c.endpoint.Dial(ctx, addr, Hello{Purpose: ForControl})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_, err = c.exchange(ctx, conn, req)
	return err
}

// Probe asks the node at an address for its report, and keeps the connection for the next probe. The report was made at
// some time since asked, which is after Probe was called. Callers that have to queue share a report.
func (c *ControlClient) Probe(ctx context.Context, addr string) (_ Report, asked time.Time, err error) {
	ctx, progressed, cancel := c.endpoint.watch(ctx)
	defer cancel()
	to, called := c.contact(addr), time.Now()
	if to.probes.Acquire(ctx, 1) != nil {
		return Report{}, asked, errSilent
	}
	defer to.probes.Release(1)
	if report, asked, ok := to.reportSince(called); ok {
		return report, asked, nil
	}
	conn := to.takeIdle()
	for pooled := conn != nil; ; pooled = false {
		if !pooled {
			conn, err = c.endpoint.dial(ctx, progressed, addr, Hello{Purpose: ForControl})
			if err != nil {
				return Report{}, asked, err
			}
		}
		asked = time.Now()
		report, err := c.exchange(ctx, conn, Request{Verb: VerbStatus, Cluster: c.endpoint.Data.Cluster()})
		if err == nil && report != nil {
			to.remember(*report, asked)
			to.keep(conn, report.Peer == addr)
			return *report, asked, nil
		}
		_ = conn.Close()
		if !pooled {
			if ctx.Err() != nil && !errors.As(err, new(FencedError)) {
				err = errSilent
			}
			return Report{}, asked, cmp.Or(err, errNotPeer)
		}
	}
}

// Close closes the kept connections.
func (c *ControlClient) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, to := range c.contacts {
		if conn := to.takeIdle(); conn != nil {
			_ = conn.Close()
		}
	}
}

func (c *ControlClient) exchange(ctx context.Context, conn net.Conn, req Request) (*Report, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	req.Process = c.endpoint.Fencer.Self()
	resp, _, err := roundTrip(c.endpoint.Fencer, conn, req)
	if resp.Report != nil {
		resp.Report.Process = resp.Process
	}
	return resp.Report, err
}

// ControlHandler returns a Handler that passes each request on a control connection to handle, unless the fencer
// refuses the sender. Only the answer to VerbStatus has a report.
func ControlHandler(fencer Fencer, handle func(context.Context, Hello, Request) (*Report, error)) Handler {
	answer := func(ctx context.Context, h Hello, req Request) response {
		if _, err := fencer.JudgeCaller(req.Process); err != nil {
			return response{Error: err.Error(), Fenced: true}
		}
		report, err := handle(ctx, h, req)
		if err != nil {
			return response{Error: err.Error(), Final: IsRefusal(err)}
		}
		return response{Report: report, Process: fencer.Self()}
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
