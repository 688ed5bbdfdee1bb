// Package resp serves the Redis protocol: the command table, each client's session, and
// Sentinel discovery. Sockets and frames are in internal/wire, and scripts in internal/scripting.
package resp

import (
	"cmp"
	"context"
	"crypto/tls"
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
	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/resp/internal/wire"
)

// defaultRefusals is the default of Config.MaxRefusals.
const defaultRefusals = 64

const errProtected = "DENIED " + credentials.LoopbackOnlyReason

// Config describes a server.
type Config struct {
	Issuer *issuer.Issuer
	// Refusals counts and logs the REFUSED replies of this node.
	Refusals *issuer.Refusals
	// Node is the Issuer's node.
	Node *raftnode.Node
	// Passwords give full access. Without one, only loopback clients are served, unless AllowAnonymous is set.
	Passwords      *credentials.Passwords
	AllowAnonymous bool
	MaxClients     int
	// MaxRefusals is how many refused connections may be open at once to receive the reason. More are closed silently.
	MaxRefusals int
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
	describer describer
	sentinel  bool
	started   time.Time
	announced announcement

	stopping  context.Context
	stop      context.CancelFunc
	workers   sync.WaitGroup
	turnaways chan struct{}
	budget    *wire.Budget
	slow      slowLog

	accepted, processed, refused atomic.Int64

	mu    sync.Mutex // guards conns, newcomers, and each conn's label and RESP3
	conns map[*conn]struct{}
	// newcomers are the connections that have yet to finish TLS and authenticate or, on the Sentinel port, to
	// subscribe. When the port is full, a new connection may displace the oldest newcomer.
	newcomers accept.Newcomers[*conn]
}

// Serve starts serving data on a listener.
func Serve(listener net.Listener, cfg Config) *Server {
	return newServer(listener, cfg, dataCommands()).start()
}

func newServer(listener net.Listener, cfg Config, commands table) *Server {
	s := &Server{
		cfg: cfg, listener: listener, commands: commands, started: time.Now(), conns: map[*conn]struct{}{},
		turnaways: make(chan struct{}, cmp.Or(cfg.MaxRefusals, defaultRefusals)), formats: cfg.Issuer, describer: cfg.Issuer,
		access: credentials.Access{Passwords: cfg.Passwords, AllowAnonymous: cfg.AllowAnonymous},
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.budget = wire.NewBudget(s.stopping)
	return s
}

func (s *Server) start() *Server {
	s.workers.Go(func() { accept.Loop(s.listener, s.cfg.Log, s.admit) })
	s.workers.Go(func() {
		s.budget.ShedLoad(func() (all []*wire.Conn) {
			for _, c := range s.allConns() {
				all = append(all, &c.Conn)
			}
			return all
		}, s.cfg.Log)
	})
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

// register adds a connection to the server, or returns the error line that refuses it. If the port is full, register
// may evict a newcomer, which the caller must close.
func (s *Server) register(c *conn) (displaced *conn, refusal string) {
	if s.access.LoopbackOnly() && !accept.IsLoopback(c.RemoteAddr()) {
		return nil, errProtected
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) >= s.cfg.MaxClients {
		displaced, _ = s.newcomers.Displace(s.cfg.MaxClients)
		if displaced == nil {
			return nil, "ERR max number of clients reached"
		}
		displaced.Evict()
		delete(s.conns, displaced)
	}
	s.conns[c] = struct{}{}
	if s.sentinel || !c.authenticated || s.cfg.TLS != nil {
		s.newcomers.Add(c)
	}
	return displaced, ""
}

// protectFromEviction removes the connection from the newcomers. If the connection has just been displaced, the call to
// Survives stops any further command.
func (c *conn) protectFromEviction() {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.newcomers.Remove(c)
	c.Survives()
}

// welcome lifts the limits on newcomers, for a client that has authenticated or does not need to.
func (c *conn) welcome() {
	c.SetReadDeadline(time.Time{})
	if !c.server.sentinel {
		c.protectFromEviction()
	}
}

func (s *Server) admit(socket net.Conn) {
	c := newConn(s, socket)
	displaced, refusal := s.register(c)
	if displaced != nil {
		s.refused.Add(1)
		displaced.Close()
	}
	if refusal == "" {
		s.workers.Go(c.serve)
		return
	}
	c.cancelWork()
	s.refused.Add(1)
	select {
	case s.turnaways <- struct{}{}:
		s.workers.Go(func() {
			_ = socket.SetReadDeadline(time.Now().Add(time.Second)) // for the TLS handshake
			c.Deliver([]byte("-" + refusal + "\r\n"))
			c.HangUp()
			<-s.turnaways
		})
	default:
		_ = socket.Close()
	}
}

// Shutdown stops reading, answers the commands already read, and closes all connections. Connections that are still
// busy when ctx ends are cut off.
func (s *Server) Shutdown(ctx context.Context) {
	s.stop()
	_ = s.listener.Close()
	for _, c := range s.allConns() {
		c.SetReadDeadline(time.Time{})
	}
	done := make(chan struct{})
	go func() { s.workers.Wait(); close(done) }()
	select {
	case <-done:
	case <-ctx.Done():
		for _, c := range s.allConns() {
			c.Close()
		}
	}
}
