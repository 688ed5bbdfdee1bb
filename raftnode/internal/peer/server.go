package peer

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/internal/accept"
)

const (
	defaultHandshakes = 128
	defaultConns      = 512
)

// A Handler serves an admitted connection, which is closed when the handler returns. Once ready for the dialler's data,
// the handler calls welcome to complete the handshake. The handler must return if welcome fails, and soon after ctx
// ends.
type Handler func(ctx context.Context, conn net.Conn, h Hello, welcome func() bool)

// A Server answers on the peer port, and bounds the connections there.
type Server struct {
	Endpoint *Endpoint
	// Removed reports whether a node was a member and may not be one again.
	Removed func(id string) bool
	// Called is shown every hello, before the hello is admitted or refused.
	Called   func(Hello)
	Handlers map[Purpose]Handler
	Log      *slog.Logger
	// MaxHandshakes bounds the connections that have yet to send a hello, and MaxConns the rest. 0 is a default.
	MaxHandshakes, MaxConns int

	conns atomic.Int64
}

// Serve returns once the listener is closed and every handler has returned.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	// A new connection displaces the oldest unfinished handshake, so silent strangers cannot keep members out.
	handshakes, next := make([]atomic.Pointer[net.Conn], cmp.Or(s.MaxHandshakes, defaultHandshakes)), 0
	accept.Loop(listener, s.Log, func(raw net.Conn) {
		place := &handshakes[next]
		next = (next + 1) % len(handshakes)
		oldest := place.Swap(&raw)
		if oldest != nil {
			_ = (*oldest).Close()
		}
		handlers.Go(func() { s.serveConn(ctx, raw, func() { place.CompareAndSwap(&raw, nil) }) })
	})
}

func (s *Server) serveConn(ctx context.Context, raw net.Conn, greeted func()) {
	defer func() { _ = raw.Close() }()
	conn := s.Endpoint.TLS.server(raw)
	_ = conn.SetDeadline(time.Now().Add(s.Endpoint.Timeout))
	h, err := readMessage[Hello](conn)
	greeted()
	if err != nil {
		return
	}
	defer s.conns.Add(-1)
	if s.conns.Add(1) > int64(cmp.Or(s.MaxConns, defaultConns)) {
		_ = writeMessage(conn, response{Error: "it has too many peer connections; raise its limit on open files"})
		return
	}
	s.Called(h)
	if err := s.Endpoint.admit(h, s.Removed); err != nil {
		_ = writeMessage(conn, response{Error: err.Error()})
		return
	}
	admitted, err := s.Endpoint.Fencer.JudgeCaller(h.Process)
	if err != nil {
		_ = writeMessage(conn, response{Error: err.Error(), Fenced: true})
		return
	}
	if h.Purpose != ForControl {
		defer context.AfterFunc(admitted, func() { _ = raw.Close() })()
	}
	if handle, ok := s.Handlers[h.Purpose]; ok {
		handle(ctx, conn, h, func() bool {
			return writeMessage(conn, response{Process: s.Endpoint.Fencer.Self()}) == nil && conn.SetDeadline(time.Time{}) == nil
		})
	}
}
