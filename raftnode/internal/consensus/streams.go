package consensus

import (
	"context"
	"net"
	"time"

	"github.com/hashicorp/raft"
)

// streams is raft's stream layer. To raft, a node's address is the node ID. dial looks up the real address.
type streams struct {
	self string
	dial func(ctx context.Context, id string) (net.Conn, error)
	// stallTimeout bounds a pause in the middle of an inbound request.
	stallTimeout time.Duration

	inbound chan net.Conn
	ctx     context.Context // ends with Close, and closes every stream
	cancel  context.CancelFunc
}

type nodeAddr string

func (nodeAddr) Network() string  { return "incrd" }
func (a nodeAddr) String() string { return string(a) }

func (s *streams) Addr() net.Addr { return nodeAddr(s.self) }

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
	return s.open(conn), nil
}

// serve hands an inbound connection to raft, and returns when the connection or ctx has ended.
func (s *streams) serve(ctx context.Context, conn net.Conn) {
	opened := s.open(conn)
	defer opened.cancel()
	defer context.AfterFunc(ctx, opened.cancel)()
	select {
	case s.inbound <- &inboundStream{stream: opened, timeout: s.stallTimeout}:
		<-opened.ctx.Done()
	case <-opened.ctx.Done():
	}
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

// An inboundStream may be idle between requests, but not in the middle of one. raft reads a snapshot on its main
// goroutine without a deadline, so a leader that stalled while sending a snapshot would keep the receiver from voting.
type inboundStream struct {
	*stream
	timeout time.Duration
	// reads counts the reads since the last reply.
	reads int
}

func (s *inboundStream) Read(p []byte) (int, error) {
	s.reads++
	if s.reads > 1 {
		_ = s.SetReadDeadline(time.Now().Add(s.timeout)) // if this fails, so does the read
	}
	n, err := s.Conn.Read(p)
	if err != nil {
		_ = s.Conn.Close() // raft would take the rest of a snapshot for requests
	}
	return n, err
}

func (s *inboundStream) Write(p []byte) (int, error) {
	if s.reads > 1 {
		_ = s.SetReadDeadline(time.Time{})
	}
	s.reads = 0
	return s.Conn.Write(p)
}
