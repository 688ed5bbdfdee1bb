// Package web serves HTTP: the JSON API under /v1, health checks, metrics, the status page, and the routes of Leaf and Tinyid.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/incrd/incrd/internal/backups"
	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/raftnode"
)

const (
	headerTimeout = 5 * time.Second
	readTimeout   = 10 * time.Second
	writeTimeout  = 30 * time.Second
	// idleTimeout is longer than the idle timeouts of common clients and proxies, so the client closes first. Tinyid's
	// client does not retry when the server has closed the connection.
	idleTimeout = 2 * time.Minute
	// maxRequestBytes bounds a request's headers, and separately the body.
	maxRequestBytes = 16 << 10
)

// Config describes a server.
type Config struct {
	Access credentials.Access
	// OpenLeaf serves Leaf's routes without the password or a token.
	OpenLeaf bool
	// Hosts are the node's DNS names. A request without a credential may have one of them as its Host.
	Hosts      []string
	MaxClients int
	// MaxSurplus is how many connections beyond MaxClients get a single reply. A health check is answered, so that a
	// busy node is not taken for dead. Any other request is told that the port is full.
	MaxSurplus int
	// TLS is nil for plain HTTP.
	TLS     *tls.Config
	Version string
	Log     *slog.Logger
}

// A Server serves the HTTP port. The server starts before the node has loaded its data, and answers only health checks
// until Attach.
type Server struct {
	cfg     Config
	http    *http.Server
	conns   *connections
	commits prometheus.Histogram
	clients atomic.Pointer[func() int]
	backend atomic.Pointer[backend]
}

// Sources are the parts of a running node that the routes read.
type Sources struct {
	Issuer *issuer.Issuer
	// Health and Node are the same node, except in tests. The node's copy of the store needs no leader, and may lag.
	Health  Health
	Node    *raftnode.Node
	Backups *backups.Scheduler
}

// A backend is the part of a server that needs a running node.
type backend struct {
	*Server
	Sources
	routes      *http.ServeMux
	readiness   shared[error]
	overview    shared[overview]
	ledgerReads limit
}

// New returns a server that does not listen yet.
func New(cfg Config) *Server {
	s := &Server{cfg: cfg, conns: newConnections(cfg.MaxClients, cmp.Or(cfg.MaxSurplus, defaultSurplus)), commits: newCommitHistogram()}
	s.CountClients(func() int { return 0 })
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(errorLog{cfg.Log}, "", 0),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxRequestBytes, ConnContext: s.conns.admit, ConnState: s.conns.track,
	}
	s.http.RegisterOnShutdown(s.conns.closeSilent)
	return s
}

// Serve starts serving on a listener.
func (s *Server) Serve(listener net.Listener) {
	if s.cfg.TLS != nil {
		listener = tls.NewListener(listener, s.cfg.TLS)
	}
	go func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.cfg.Log.Error("the HTTP port has failed; restart the node", "err", err)
		}
	}()
}

// Attach opens the routes that need a node.
func (s *Server) Attach(sources Sources) {
	b := &backend{Server: s, Sources: sources, routes: http.NewServeMux(), ledgerReads: make(limit, maxLedgerReads)}
	b.routes.Handle("GET /metrics", b.forOperators(b.metrics()))
	b.routePage()
	b.routeLeaf()
	b.routeTinyid()
	s.backend.Store(b)
}

// Shutdown answers the requests already read, and closes all connections. Connections that are still busy when ctx ends
// are cut off.
func (s *Server) Shutdown(ctx context.Context) {
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // only closing the listener can fail, and Shutdown has done that
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	// A cached reply would be a repeated ID.
	header["Cache-Control"] = noStore
	header["X-Content-Type-Options"] = noSniff
	if r.ContentLength != 0 {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	}
	surplus := isSurplus(r)
	if surplus {
		header.Set("Connection", "close")
	}
	if s.cfg.Access.Open() {
		s.conns.protectFromEviction(r)
	}
	switch b := s.backend.Load(); {
	case r.URL.Path == "/livez":
		writeHealth(w, nil)
	case r.URL.Path == "/readyz":
		serveReadiness(w, r, b)
	case s.refusesRemote(r):
		refuse(w, r, problem{http.StatusForbidden, "loopback_only", credentials.LoopbackOnlyReason})
	case surplus:
		refuse(w, r, problem{http.StatusServiceUnavailable, "busy", "max number of clients reached; raise --max-clients, or the limit on open files"})
	case b == nil:
		refuse(w, r, loading(errLoading.Error()))
	case isV1(r):
		b.serveV1(w, r)
	default:
		s.conns.protectFromEviction(r) // safe before the password is checked, since a challenge closes the connection
		b.routes.ServeHTTP(w, r)
	}
}

// errorLog passes net/http's messages to slog. Failed TLS handshakes are logged at debug level, since port scanners and
// probes cause them on a healthy node.
type errorLog struct{ log *slog.Logger }

func (e errorLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelWarn
	if strings.HasPrefix(text, "http: TLS handshake error") {
		level = slog.LevelDebug
	}
	e.log.Log(context.Background(), level, text)
	return len(line), nil
}
