package resp

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/raftnode"
)

// bareConfig is enough for commands that need no node, such as PING.
func bareConfig() Config {
	return Config{Refusals: new(issuer.Refusals), Passwords: credentials.NewPasswords("", ""), MaxClients: 100, MasterName: "incrd", Log: slog.New(slog.DiscardHandler)}
}

// nodeConfig starts a node that stands alone, in this process.
func nodeConfig(t testing.TB) Config {
	t.Helper()
	return nodeConfigUpTo(t, dataformat.Newest())
}

// nodeConfigUpTo starts such a node that activates no format beyond one.
func nodeConfigUpTo(t testing.TB, format dataformat.Version) Config {
	t.Helper()
	cfg, stats := bareConfig(), new(issuer.Stats)
	dir := t.TempDir()
	if _, err := raftnode.Found(dir, site.None); err != nil {
		t.Fatal(err)
	}
	// A request waits six election timeouts for its commit, which a large block may need under the race detector.
	const electionTimeout = 10 * time.Second
	node, err := raftnode.Open(raftnode.Config{
		Dir: dir, Name: "alone", ClientAddr: "127.0.0.1:6379", ElectionTimeout: electionTimeout, SnapshotEntries: 16384,
		Log: cfg.Log, ObserveCommit: func(time.Duration) {}, Issued: stats.Issued, Fail: func(err error) { panic(err) },
		Env: raftnode.SystemEnv(), MaxFormat: format,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := node.Close(); err != nil {
			t.Error(err)
		}
	})
	cfg.Refusals = &stats.Refusals
	cfg.Issuer = issuer.New(node, Scripts(issuer.NewDescriber(node, cfg.Log), cfg.Refusals, cfg.Log), stats, cfg.Log)
	t.Cleanup(cfg.Issuer.Close)
	cfg.Node = node
	return cfg
}

func loopback(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func stopAtEnd(t testing.TB, s *Server) *Server {
	t.Cleanup(func() { s.Shutdown(context.Background()) })
	return s
}

// A pipeListener has no sockets, so the kernel buffers nothing, each write
// arrives as it was made, and synctest can run the clock.
type pipeListener struct {
	conns chan net.Conn
}

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (l pipeListener) Close() error   { close(l.conns); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if socket, open := <-l.conns; open {
		return socket, nil
	}
	return nil, net.ErrClosed
}

// servePipes returns a server, and a function that connects to it.
func servePipes(t testing.TB, serve func(net.Listener, Config) *Server, cfg Config) (*Server, func() *resptest.Conn) {
	listener := pipeListener{make(chan net.Conn)}
	cfg.AllowAnonymous = true
	return stopAtEnd(t, serve(listener, cfg)), func() *resptest.Conn {
		client, server := net.Pipe()
		listener.conns <- server
		return resptest.Over(t, client)
	}
}
