package raftnode

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/accept"
)

const (
	maxHandshakes = 128
	maxPeerConns  = 512
)

var errSilent = errors.New("it does not answer in time")

// A purpose says what a peer connection carries after its handshake.
type purpose string

const (
	forRaft       purpose = "raft"
	forForwarding purpose = "forward"
	forControl    purpose = "control"
)

// A hello opens a peer connection, and gets an answer.
type hello struct {
	Purpose purpose `json:"purpose"`
	// Format is the format of the entries and requests that the dialler sends.
	Format uint64 `json:"format"`
	// Reads is the newest format that it reads. A release that knows only format 1 omits it.
	Reads   uint64 `json:"reads,omitempty"`
	Cluster string `json:"cluster"`
	From    Member `json:"from"`
	// To is the node that the dialler means, and Term the one that it forwards in.
	To   string `json:"to,omitempty"`
	Term uint64 `json:"term,omitempty"`
}

func (h *hello) reads() uint64 { return max(h.Reads, h.Format) }

// dial connects to a peer and completes the handshake.
func (n *Node) dial(ctx context.Context, addr string, h hello) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.probeTimeout())
	defer cancel()
	raw, err := n.cfg.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	abort := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn := n.cfg.PeerTLS.client(raw, addr)
	h.Format, h.Reads = uint64(n.activeFormat()), uint64(fsm.Newest())
	h.Cluster, h.From = n.cluster(), n.self
	if err = writeMessage(conn, h); err == nil {
		_, err = readAnswer(conn)
	}
	if !abort() {
		err = errSilent
	}
	if err != nil {
		_ = raw.Close()
		return nil, explainHandshake(err)
	}
	return conn, nil
}

// explainHandshake points to the flags behind a failed handshake. An end that
// cannot make sense of the other's first bytes simply hangs up.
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

// admit checks a hello. Raft and forwarding are only for this very node in this
// very cluster: a wiped node at a member's address must not answer, or vote,
// for the member that it used to be.
func (n *Node) admit(h hello) error {
	switch {
	case h.Purpose == forControl:
		return nil
	case h.Cluster == "" || h.Cluster != n.cluster() || h.To != n.self.ID:
		return fmt.Errorf("this is node %s of cluster %q, not node %s of cluster %q", n.self.ID, n.cluster(), h.To, h.Cluster)
	case h.Format > uint64(fsm.Newest()):
		return fsm.NewerFormatError{Format: h.Format}
	case n.removed(h.From.ID):
		return errRemoved
	}
	return n.tooOld(h.reads())
}

// A peerServer bounds the connections on the peer port.
type peerServer struct {
	// A newcomer takes the oldest place, so silent strangers cannot keep members out.
	handshakes [maxHandshakes]atomic.Pointer[net.Conn]
	conns      atomic.Int32
	forwarders forwarders
}

func (n *Node) servePeers() {
	next := 0
	accept.Loop(n.cfg.Peers, n.log, func(raw net.Conn) {
		if n.peers.conns.Load() >= maxPeerConns {
			_ = raw.Close()
			return
		}
		place := &n.peers.handshakes[next]
		next = (next + 1) % maxHandshakes
		if oldest := place.Swap(&raw); oldest != nil {
			_ = (*oldest).Close()
		}
		n.workers.Go(func() { n.servePeer(raw, func() { place.CompareAndSwap(&raw, nil) }) })
	})
}

func (n *Node) servePeer(raw net.Conn, greeted func()) {
	defer func() { _ = raw.Close() }()
	conn := n.cfg.PeerTLS.server(raw)
	_ = conn.SetDeadline(time.Now().Add(n.cfg.probeTimeout()))
	h, err := readMessage[hello](conn)
	greeted()
	if err != nil {
		return
	}
	if err := n.admit(h); err != nil {
		_ = writeMessage(conn, answer{Error: err.Error()})
		return
	}
	n.peers.conns.Add(1)
	defer n.peers.conns.Add(-1)
	welcome := func() bool {
		return writeMessage(conn, answer{}) == nil && conn.SetDeadline(time.Time{}) == nil
	}
	switch h.Purpose {
	case forRaft:
		n.directory.learn(h.From)
		if welcome() {
			n.raft().transport.streams.serve(n.ctx, conn)
		}
	case forForwarding:
		n.serveForwarding(conn, h, welcome)
	case forControl:
		if welcome() {
			n.serveControl(conn, h)
		}
	}
}
