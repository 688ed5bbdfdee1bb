package forward

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxCallsInFlight bounds one follower's requests that wait for the log.
const maxCallsInFlight = 1 << 14

// A Service takes calls on the leader.
type Service interface {
	// Submit either answers a call at once and returns true, or returns false and calls Finish, possibly before
	// returning.
	Submit(*pipeline.Call) bool
}

// A Server is the leader's end of its followers' links.
type Server struct {
	// AwaitService returns this node's service in a Raft term, or nil if the node neither serves nor is about to.
	AwaitService func(ctx context.Context, term uint64) Service
	// WriteTimeout bounds one write of replies.
	WriteTimeout time.Duration
	// Linger is how long a follower has to take the last replies and hang up.
	Linger time.Duration

	mu     sync.Mutex        // guards cutOff, and is held until an old link has stopped reading
	cutOff map[string]func() // by follower
}

// replace cuts off a follower's former link, and waits until that link has stopped reading. The follower may be about
// to retry its calls, and an original still under way on the old link must never run after the retry.
func (s *Server) replace(follower string, cutOff func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.cutOff[follower]; ok {
		old()
	} else if s.cutOff == nil {
		s.cutOff = map[string]func(){}
	}
	s.cutOff[follower] = cutOff
}

// ServePeer is the peer.Handler for links, and returns once every call read from the link is finished.
func (s *Server) ServePeer(ctx context.Context, conn net.Conn, h peer.Hello, welcome func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stoppedReading := make(chan struct{})
	s.replace(h.From.ID, func() { cancel(); <-stoppedReading })
	l := &inboundLink{conn: conn, out: newOutbox(), slots: make(chan struct{}, maxCallsInFlight)}
	var writer sync.WaitGroup
	if welcome() {
		context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
		writer.Go(func() { defer cancel(); _ = l.out.drain(conn, s.WriteTimeout) })
		s.read(ctx, l, h.Term)
	}
	close(stoppedReading)
	l.inFlight.Wait()
	l.out.close()
	writer.Wait()
	// Closing with input unread would reset the connection, and could discard the last replies.
	if half, ok := conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = conn.SetReadDeadline(time.Now().Add(s.Linger))
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (s *Server) read(ctx context.Context, l *inboundLink, term uint64) {
	in := bufio.NewReaderSize(l.conn, readBufferBytes)
	for ctx.Err() == nil {
		call := l.newCall()
		if err := call.read(in); err != nil {
			return
		}
		// While a new leader prepares to serve, the follower's calls wait here, in order.
		service := s.AwaitService(ctx, term)
		l.slots <- struct{}{}
		l.inFlight.Add(1)
		switch {
		case service == nil:
			call.Finish(pipeline.ErrNoLeader)
		case call.ID.Seq == pingSeq:
			call.Finish(nil)
		case service.Submit(&call.Call):
			call.servedAtOnce = true
			call.Finish(nil)
		}
	}
}

// An inboundLink is the leader's end of one link.
type inboundLink struct {
	conn     net.Conn
	out      *outbox
	slots    chan struct{} // has a value for each call in flight
	inFlight sync.WaitGroup
	idle     sync.Pool // of *inboundCall
}

type inboundCall struct {
	pipeline.Call
	request, reply []byte
	servedAtOnce   bool
}

// worthKeeping reports whether a finished call's buffers should serve another. Thousands of short calls can wait for
// the log at once, so such a call passes on no buffers that were sized for a long pipeline.
func (call *inboundCall) worthKeeping() bool {
	const opBytes, smallBytes = 136, 8 << 10
	kept := cap(call.request) + cap(call.reply) + cap(call.Ops)*opBytes
	used := len(call.request) + len(call.reply) + len(call.Ops)*opBytes
	return kept <= 2*keptBufferBytes && (call.servedAtOnce || kept <= max(smallBytes, 8*used))
}

func (l *inboundLink) newCall() *inboundCall {
	if call, ok := l.idle.Get().(*inboundCall); ok {
		return call
	}
	call := new(inboundCall)
	call.Finish = func(err error) {
		call.reply = encodeReply(call.reply, &call.Call, err)
		if !l.out.put(call.reply) {
			_ = l.conn.SetDeadline(time.Now())
		}
		if call.worthKeeping() {
			call.servedAtOnce = false
			l.idle.Put(call)
		}
		<-l.slots
		l.inFlight.Done()
	}
	return call
}

func (call *inboundCall) read(in io.Reader) (err error) {
	call.request, err = peer.ReadFrame(in, call.request, maxFrameBytes)
	if err != nil {
		return err
	}
	return decodeRequest(call.request, &call.Call)
}
