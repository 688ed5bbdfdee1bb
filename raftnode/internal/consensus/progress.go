package consensus

import (
	"net"
	"sync/atomic"
	"time"
)

// A call to a peer fails when it makes no progress for the call timeout, however long it takes in all. raft would set
// one deadline for the whole call, which a large append on a narrow link misses at every attempt.
//
// Only the receiver sees progress, since megabytes may wait in the buffers on the way. So while a call arrives or is
// carried out, the receiver writes a tick now and then ahead of its reply, and each tick renews the sender's deadline.

const (
	// tick is the one byte that no value in MessagePack, and so no reply, begins with.
	tick            = 0xc1
	ticksPerTimeout = 4
	// workBytes of a call, such as a snapshot, may take one more commit timeout to carry out.
	workBytes = 1 << 20
)

// An outboundStream takes the ticks out of what a peer sends. A goroutine does so, since ticks also come while raft is
// blocked in a write.
type outboundStream struct {
	*stream
	timeout time.Duration
	replies net.Conn
	// awaitsReply is set from a call's first byte until the first byte of the reply.
	awaitsReply atomic.Bool
}

func newOutboundStream(opened *stream, timeout time.Duration) *outboundStream {
	near, far := net.Pipe()
	s := &outboundStream{stream: opened, timeout: timeout, replies: near}
	go s.sift(far)
	return s
}

func (s *outboundStream) sift(replies net.Conn) {
	defer s.cancel()
	defer func() { _ = replies.Close() }()
	for buffer := make([]byte, 512); ; {
		n, err := s.Conn.Read(buffer)
		data := buffer[:n]
		for len(data) > 0 && s.awaitsReply.Load() && data[0] == tick {
			data = data[1:]
			s.renewDeadline()
		}
		if len(data) > 0 {
			s.awaitsReply.Store(false)
			_, _ = replies.Write(data) // fails only once the stream is closed
		}
		if err != nil {
			return
		}
	}
}

// renewDeadline ignores errors, which the next read or write reports too.
func (s *outboundStream) renewDeadline() {
	deadline := time.Now().Add(s.timeout)
	_, _ = s.SetWriteDeadline(deadline), s.replies.SetReadDeadline(deadline)
}

func (s *outboundStream) Write(p []byte) (int, error) {
	s.awaitsReply.Store(true)
	s.renewDeadline()
	return s.Conn.Write(p)
}

func (s *outboundStream) Read(p []byte) (int, error) { return s.replies.Read(p) }

func (s *outboundStream) Close() error {
	s.cancel()
	return s.replies.Close()
}

// An inboundStream may be idle between calls, but not in the middle of one. raft reads a snapshot on its main goroutine
// without a deadline, so a leader that stalled while sending a snapshot would keep the receiver from voting.
type inboundStream struct {
	*stream
	cfg    *Config
	ticker *time.Timer // runs from a call's first byte until the reply

	turn chan struct{} // has a value during a write, and guards the fields below
	// received counts the bytes since the last reply.
	received int64
	lastRead time.Time
}

func newInboundStream(opened *stream, cfg *Config) *inboundStream {
	s := &inboundStream{stream: opened, cfg: cfg, ticker: time.NewTimer(time.Hour), turn: make(chan struct{}, 1)}
	s.ticker.Stop()
	return s
}

func (s *inboundStream) takeTurn() (end func()) {
	s.turn <- struct{}{}
	return func() { <-s.turn }
}

func (s *inboundStream) Read(p []byte) (int, error) {
	var deadline time.Time
	if s.received > 0 { // only Read and Write change it, and they take turns
		deadline = time.Now().Add(s.cfg.CallTimeout)
	}
	_ = s.SetReadDeadline(deadline) // if this fails, so does the read
	n, err := s.Conn.Read(p)
	if err != nil {
		_ = s.Conn.Close() // raft would take the rest of a snapshot for calls
	}
	defer s.takeTurn()()
	if s.received == 0 {
		s.ticker.Reset(s.cfg.CallTimeout / ticksPerTimeout)
	}
	s.received, s.lastRead = s.received+int64(n), time.Now()
	return n, err
}

func (s *inboundStream) Write(p []byte) (int, error) {
	defer s.takeTurn()()
	s.received = 0
	s.ticker.Stop()
	return s.Conn.Write(p)
}

// tickUntilClosed tells the sender of each call that lasts.
func (s *inboundStream) tickUntilClosed() {
	for {
		select {
		case <-s.ticker.C:
			s.tick()
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *inboundStream) tick() {
	defer s.takeTurn()()
	if s.received > 0 && time.Since(s.lastRead) < s.cfg.CommitTimeout*time.Duration(1+s.received/workBytes) {
		_, _ = s.Conn.Write([]byte{tick}) // if this fails, so does the reply
		s.ticker.Reset(s.cfg.CallTimeout / ticksPerTimeout)
	}
}
