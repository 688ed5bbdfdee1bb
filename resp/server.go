// Package resp serves the Redis protocol: connections, the frame guard, the
// command table and Sentinel discovery.
package resp

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/internal/accept"
	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/issuer"
)

// maxRefusals bounds the connections that are being told why they are refused.
const maxRefusals = 64

const errProtected = "DENIED " + credentials.LoopbackOnlyReason

// Config describes a server.
type Config struct {
	Issuer *issuer.Issuer
	// Cluster, Admin and Store are required, and belong to the Issuer's node.
	Cluster clusterStatus
	Admin   clusterAdmin
	Store   localStore
	// Password gives full access. Without one, only loopback clients are
	// served, unless AllowAnonymous is set.
	Password       string
	AllowAnonymous bool
	MaxClients     int
	// TLS is nil for plain TCP.
	TLS *tls.Config
	// MasterName is what Sentinel calls the cluster.
	MasterName string
	Version    string
	Log        *slog.Logger
}

// A Server serves one port: either data or Sentinel.
type Server struct {
	cfg       Config
	access    credentials.Access
	listener  net.Listener
	commands  table
	formats   formatGate
	sentinel  bool
	started   time.Time
	announced announcement

	stopping context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
	refusals chan struct{}
	memory   *memory

	accepted, processed, refused atomic.Int64

	mu    sync.Mutex // guards conns, and each one's label and protocol
	conns map[*conn]struct{}
}

// Serve starts serving data on a listener.
func Serve(listener net.Listener, cfg Config) *Server {
	return newServer(listener, cfg, dataCommands()).start()
}

func newServer(listener net.Listener, cfg Config, commands table) *Server {
	s := &Server{
		cfg: cfg, listener: listener, commands: commands, started: time.Now(), conns: map[*conn]struct{}{},
		refusals: make(chan struct{}, maxRefusals), memory: newMemory(), formats: cfg.Issuer,
		access: credentials.Access{Password: cfg.Password, AllowAnonymous: cfg.AllowAnonymous},
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

func (s *Server) start() *Server {
	s.workers.Go(func() { accept.Loop(s.listener, s.cfg.Log, s.admit) })
	s.workers.Go(s.shedLoad)
	return s
}

// Clients is the number of open connections.
func (s *Server) Clients() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

func (s *Server) allConns() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

func (s *Server) admit(socket net.Conn) {
	c := newConn(s, socket)
	var refusal string
	s.mu.Lock()
	switch {
	case s.access.LoopbackOnly() && !accept.IsLoopback(socket.RemoteAddr()):
		refusal = errProtected
	case len(s.conns) >= s.cfg.MaxClients:
		refusal = "ERR max number of clients reached"
	default:
		s.conns[c] = struct{}{}
	}
	s.mu.Unlock()
	if refusal == "" {
		s.workers.Go(c.serve)
		return
	}
	s.refused.Add(1)
	select {
	case s.refusals <- struct{}{}:
		s.workers.Go(func() {
			_ = socket.SetReadDeadline(time.Now().Add(time.Second)) // for the TLS handshake
			_, _ = fmt.Fprintf(c.stream, "-%s\r\n", refusal)
			c.hangUp()
			<-s.refusals
		})
	default:
		_ = socket.Close()
	}
}

// Shutdown stops reading, answers what has been read, and closes all
// connections. Those that are not done when ctx ends are cut off.
func (s *Server) Shutdown(ctx context.Context) {
	s.stop()
	_ = s.listener.Close()
	for _, c := range s.allConns() {
		c.setReadDeadline(time.Time{})
	}
	done := make(chan struct{})
	go func() { s.workers.Wait(); close(done) }()
	select {
	case <-done:
	case <-ctx.Done():
		for _, c := range s.allConns() {
			_ = c.socket.Close()
		}
	}
}
