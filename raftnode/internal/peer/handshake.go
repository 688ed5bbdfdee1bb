package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
)

// errFormat1 refuses the release of data format 1, whose messages describe no Process.
var errFormat1 = errors.New("one of the two nodes runs a release that reads only data format 1; stop all members, and upgrade them together")

// Data is what a handshake must know of the node's folder. Both values may change while the node runs.
type Data interface {
	// Cluster is the cluster's ID, or empty while the node is blank.
	Cluster() string
	ActiveFormat() dataformat.Version
}

// An Endpoint is this node's end of every peer connection.
type Endpoint struct {
	Self   Member
	Data   Data
	TLS    *TLS
	Fencer Fencer
	// Connect opens a plain connection to a peer address.
	Connect func(ctx context.Context, addr string) (net.Conn, error)
	// Timeout bounds each round trip of a dial or a probe.
	Timeout time.Duration
}

// Dial connects to a peer and completes the handshake. The caller sets the hello's Purpose, To and Term. A connection
// for Raft or forwarding is closed as soon as this node's fencer cuts off the process at either end.
func (e *Endpoint) Dial(ctx context.Context, addr string, h Hello) (net.Conn, error) {
	ctx, progressed, cancel := e.watch(ctx)
	defer cancel()
	return e.dial(ctx, progressed, addr, h)
}

// watch returns a context that also ends if progressed is not called for the timeout. So a silent peer costs one
// timeout, and a distant one can take all the round trips that it needs.
func (e *Endpoint) watch(ctx context.Context) (_ context.Context, progressed, cancel func()) {
	ctx, end := context.WithCancel(ctx)
	timer := time.AfterFunc(e.Timeout, end)
	return ctx, func() { timer.Reset(e.Timeout) }, func() { timer.Stop(); end() }
}

func (e *Endpoint) dial(ctx context.Context, progressed func(), addr string, h Hello) (net.Conn, error) {
	h.Process = e.Fencer.Self()
	if h.Purpose != ForControl && h.Process.Stage != Running {
		return nil, ErrNotRunning
	}
	raw, err := e.Connect(ctx, addr)
	if errors.Is(err, context.Canceled) {
		return nil, errSilent
	} else if err != nil {
		return nil, err
	}
	progressed()
	abort := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn := e.TLS.client(raw, addr)
	h.Format, h.Reads = uint64(e.Data.ActiveFormat()), uint64(dataformat.Newest())
	h.Cluster, h.From = e.Data.Cluster(), e.Self
	if secure, ok := conn.(*tls.Conn); ok && secure.HandshakeContext(ctx) == nil { // the first write repeats an error
		progressed()
	}
	_, admitted, err := roundTrip(e.Fencer, conn, h)
	progressed()
	if !abort() {
		err = errSilent
	}
	if err != nil {
		_ = raw.Close()
		return nil, explainHandshake(err)
	}
	if h.Purpose == ForControl {
		return conn, nil // each request and response is judged anew
	}
	return &admittedConn{conn, context.AfterFunc(admitted, func() { _ = raw.Close() })}, nil
}

// An admittedConn is closed when a context ends.
type admittedConn struct {
	net.Conn
	stop func() bool
}

func (c *admittedConn) Close() error {
	c.stop()
	return c.Conn.Close()
}

// roundTrip sends a message, and reads a response whose sender the fencer must accept.
func roundTrip[M message](fencer Fencer, conn net.Conn, m M) (_ response, admitted context.Context, err error) {
	judge := fencer.ExpectAnswer()
	if err := writeMessage(conn, m); err != nil {
		return response{}, nil, err
	}
	resp, err := readResponse(conn)
	if err != nil {
		return response{}, nil, err
	}
	if resp.Process.Stage == "" {
		return response{}, nil, errFormat1
	}
	admitted, err = judge(resp.Process)
	if err != nil {
		return response{}, nil, fmt.Errorf("the process there is refused, and is told: %w", err)
	}
	return resp, admitted, nil
}

// explainHandshake names the flags that may have caused a failed handshake. A node that cannot make sense of the other
// end's first bytes simply hangs up.
func explainHandshake(err error) error {
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE), errors.As(err, new(tls.RecordHeaderError)):
		return errNotPeer
	case errors.As(err, new(*tls.CertificateVerificationError)), alert != nil && alert.Op == "remote error":
		return fmt.Errorf("%w; check both nodes' --peer-tls flags and certificates", err)
	}
	return err
}

// admit checks a hello. Raft and forwarding must be meant for this very node in this very cluster: a wiped node at a
// member's address must not answer, or vote, for the former member.
func (e *Endpoint) admit(h Hello, removed func(id string) bool) error {
	cluster := e.Data.Cluster()
	switch {
	case h.Reads < uint64(dataformat.OldestServed):
		return errFormat1
	case h.Purpose == ForControl:
		return nil
	case h.Cluster == "" || h.Cluster != cluster || h.To != e.Self.ID:
		return fmt.Errorf("this is node %s of cluster %q, not node %s of cluster %q", e.Self.ID, cluster, h.To, h.Cluster)
	case h.Format > uint64(dataformat.Newest()):
		return dataformat.NewerError{Format: h.Format}
	case removed(h.From.ID):
		return ErrRemoved
	case e.Fencer.Self().Stage != Running:
		return ErrNotRunning
	}
	return CheckReads(h.Reads, e.Data.ActiveFormat())
}

// CheckReads refuses a node whose newest readable data format is older than the active one.
func CheckReads(newest uint64, active dataformat.Version) error {
	if newest < uint64(active) {
		return Refuse(fmt.Sprintf("the cluster has data format %d and this release reads up to %d; run a newer incrd", active, newest))
	}
	return nil
}
