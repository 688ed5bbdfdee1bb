package raftnode

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxForwardedCalls bounds one follower's requests that wait for the log.
const maxForwardedCalls = 1 << 14

// forwarders lets each follower have one link at a time. Once a follower has
// given up on a link and sent its requests again, whatever is still on its way
// over the old one must never run.
type forwarders struct {
	mu     sync.Mutex // held until the old link has stopped reading
	cutOff map[string]func()
}

func (f *forwarders) replace(node string, cutOff func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old, ok := f.cutOff[node]; ok {
		old()
	} else if f.cutOff == nil {
		f.cutOff = map[string]func(){}
	}
	f.cutOff[node] = cutOff
}

// An inboundLink is the leader's end of a link.
type inboundLink struct {
	conn     net.Conn
	out      *outbox
	slots    chan struct{}
	inFlight sync.WaitGroup
	idle     sync.Pool
}

type forwardedCall struct {
	Call
	request, reply []byte
}

func (n *Node) serveForwarding(ctx context.Context, conn net.Conn, h peer.Hello, welcome func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stoppedReading := make(chan struct{})
	n.forwarders.replace(h.From.ID, func() { cancel(); <-stoppedReading })
	l := &inboundLink{conn: conn, out: newOutbox(), slots: make(chan struct{}, maxForwardedCalls)}
	var writer sync.WaitGroup
	if welcome() {
		context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })
		writer.Go(func() { defer cancel(); _ = l.out.drain(conn, n.cfg.probeTimeout()) })
		n.readForwarded(ctx, l, h.Term)
	}
	close(stoppedReading)
	l.inFlight.Wait()
	l.out.close()
	writer.Wait()
	// Closing with input unread would reset the connection, and could discard the last replies.
	if half, ok := conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = conn.SetReadDeadline(time.Now().Add(n.cfg.ElectionTimeout))
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (n *Node) readForwarded(ctx context.Context, l *inboundLink, term uint64) {
	in := bufio.NewReaderSize(l.conn, linkReadBytes)
	for ctx.Err() == nil {
		call := l.newCall()
		if err := call.read(in); err != nil {
			return
		}
		// A leader that is about to serve holds its followers' requests here, in order.
		service := n.views.AwaitService(ctx, n.self.ID, term)
		l.slots <- struct{}{}
		l.inFlight.Add(1)
		if service == nil {
			call.Finish(ErrNoLeader)
		} else if service.Submit((*pipeline.Call)(&call.Call)) {
			call.Finish(nil)
		}
	}
}

func (l *inboundLink) newCall() *forwardedCall {
	if call, ok := l.idle.Get().(*forwardedCall); ok {
		return call
	}
	call := new(forwardedCall)
	call.Finish = func(err error) {
		if !l.out.put(call.encodeReply(err)) {
			_ = l.conn.SetDeadline(time.Now())
		}
		if cap(call.request) <= keptBufferBytes {
			l.idle.Put(call)
		}
		<-l.slots
		l.inFlight.Done()
	}
	return call
}

func (call *forwardedCall) read(in io.Reader) (err error) {
	if call.request, err = peer.ReadFrame(in, call.request, maxForwardBytes); err != nil {
		return err
	}
	r := codec.NewReader(call.request)
	call.ID = fsm.RequestID{Session: r.Uint(), Seq: r.Uint()}
	call.Retry, call.Token, call.Hold = r.Bool(), fsm.TokenHash(r.Bytes()), 0
	call.Ops = fsm.ReadOps(r, call.Ops[:0])
	call.Generation = pipeline.UnknownGeneration
	if call.Retry && r.More() {
		call.Generation = r.Int()
	}
	call.Results = slices.Grow(call.Results[:0], len(call.Ops))[:len(call.Ops)]
	return r.Err()
}

func (call *forwardedCall) encodeReply(err error) []byte {
	b := codec.AppendUint(peer.BeginFrame(call.reply), call.ID.Session)
	switch {
	case err == nil:
		b = fsm.AppendResults(codec.AppendInt(append(b, replyDone), int64(call.Hold)), call.Results)
	case errors.Is(err, ErrNoLeader):
		b = append(b, replyNoLeader)
	default:
		b = append(b, replyUnknown)
	}
	call.reply = peer.EndFrame(b)
	return call.reply
}
