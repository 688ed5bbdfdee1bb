package consensus

import (
	"context"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm/dataformat"
)

// streams is raft's stream layer. To raft, a node's address is the node ID. dial looks up the real address.
type streams struct {
	cfg  *Config
	dial func(ctx context.Context, id string) (net.Conn, error)

	inbound chan net.Conn
	ctx     context.Context // ends with Close, and closes every stream
	cancel  context.CancelFunc
}

type nodeAddr string

func (nodeAddr) Network() string  { return "incrd" }
func (a nodeAddr) String() string { return string(a) }

func (s *streams) Addr() net.Addr { return nodeAddr(s.cfg.Self.ID) }

func (s *streams) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	return raft.ServerAddress(id), nil
}

func (s *streams) Close() error {
	s.cancel()
	return nil
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.inbound:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	conn, err := s.dial(s.ctx, string(id))
	if err != nil {
		return nil, err
	}
	return newOutboundStream(s.open(conn), s.cfg.CallTimeout), nil
}

// serve hands an inbound connection to raft, and returns when the connection or ctx has ended. A dialler that reads only
// data format 2 would take a tick for a reply.
func (s *streams) serve(ctx context.Context, conn net.Conn, reads dataformat.Version) {
	opened := newInboundStream(s.open(conn), s.cfg)
	defer opened.cancel()
	defer context.AfterFunc(ctx, opened.cancel)()
	select {
	case s.inbound <- opened:
	case <-opened.ctx.Done():
	}
	if reads > dataformat.V2 {
		opened.tickUntilClosed()
	}
	<-opened.ctx.Done()
}

// A stream is a connection that also closes when the stream layer does.
type stream struct {
	net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *streams) open(conn net.Conn) *stream {
	ctx, cancel := context.WithCancel(s.ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &stream{conn, ctx, cancel}
}

func (s *stream) Close() error {
	s.cancel()
	return nil
}
