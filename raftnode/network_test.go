package raftnode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A nameServer answers on loopback, with 127.0.0.1 for every name that has not moved.
type nameServer struct {
	socket net.PacketConn
	silent atomic.Bool
	moved  sync.Map // from a name with its final dot to a netip.Addr
}

func startNameServer(t *testing.T) *nameServer {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	s := &nameServer{socket: socket}
	go s.serve()
	return s
}

func (s *nameServer) serve() {
	for packet := make([]byte, 1500); ; {
		n, from, err := s.socket.ReadFrom(packet)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if s.silent.Load() || m.Unpack(packet[:n]) != nil {
			continue
		}
		m.Response, m.Authoritative, m.Additionals = true, true, nil
		if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
			ip, _ := s.moved.LoadOrStore(q.Name.String(), netip.MustParseAddr("127.0.0.1"))
			m.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: ip.(netip.Addr).As4()},
			}}
		}
		reply, _ := m.Pack()
		_, _ = s.socket.WriteTo(reply, from)
	}
}

func (s *nameServer) resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", s.socket.LocalAddr().String())
	}}
}

func awaitReady(t *testing.T, n *Node) {
	t.Helper()
	testcluster.Eventually(t, "readiness", func() error {
		if _, ready := n.ServingLeader(); !ready {
			return errors.New("it is not ready")
		}
		return nil
	})
}

func TestAClusterFollowsItsNamesAndOutlivesDNS(t *testing.T) {
	t.Parallel()
	dns := startNameServer(t)
	open := func(cfg Config, ip string) *Node {
		_, port, _ := net.SplitHostPort(cfg.PeerAddr)
		var err error
		if cfg.Peers, err = net.Listen("tcp", net.JoinHostPort(ip, port)); errors.Is(err, syscall.EADDRNOTAVAIL) {
			t.Skipf("this machine's loopback lacks %s", ip)
		} else if err != nil {
			t.Fatal(err)
		}
		return openNode(t, cfg)
	}
	var join []string
	for i := range 3 {
		_, port, _ := net.SplitHostPort(testcluster.FreeAddr(t))
		join = append(join, fmt.Sprintf("n%d.incrd.test.:%s", i, port))
	}
	var nodes []*Node
	for i, addr := range join {
		cfg := testConfig(t, fmt.Sprint("n", i))
		cfg.PeerAddr, cfg.Join, cfg.LookUp = addr, join, dns.resolver().LookupHost
		nodes = append(nodes, open(cfg, "127.0.0.1"))
	}
	testcluster.Eventually(t, "init", func() error { return nodes[0].Init(site.None) })

	mover := nodes[2].cfg
	_ = nodes[2].shutDown()
	dns.moved.Store("n2.incrd.test.", netip.MustParseAddr("127.0.0.2"))
	nodes[2] = open(mover, "127.0.0.2")
	for _, n := range nodes {
		testcluster.Eventually(t, "every member to answer", func() error {
			for _, m := range n.FreshStatus().Members {
				if m.Role == RoleUnreachable {
					return fmt.Errorf("%s does not", m.Name)
				}
			}
			return nil
		})
	}
	before := increment(t, nodes[2])

	dns.silent.Store(true)
	_ = leaderFirst(t, nodes).shutDown()
	for _, n := range nodes[1:] {
		if after := increment(t, n); after <= before {
			t.Fatalf("%d follows %d", after, before)
		}
		awaitReady(t, n)
	}
	leaderFirst(t, nodes[1:])
	testcluster.Eventually(t, "a request to the leader", func() error { return nodes[2].Remove(nodes[0].self.Name) })
}

// A linkFilter drops what a node sends over its links for forwarding, and nothing else.
type linkFilter struct {
	net.Conn
	drops  *atomic.Bool
	isLink bool
}

func (c *linkFilter) Write(p []byte) (int, error) {
	c.isLink = c.isLink || bytes.Contains(p, []byte(`"purpose":"`+peer.ForForwarding))
	if c.isLink && c.drops.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// dialThrough passes the connections that a node dials through wrap.
func dialThrough(cfg *Config, wrap func(net.Conn) net.Conn) {
	dial := cfg.Dial
	cfg.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := dial(ctx, addr)
		if err != nil {
			return nil, err
		}
		return wrap(conn), nil
	}
}

// failsInTime requires a call to fail at its deadline in virtual time, and not at the later
// timeout of a commit or a link. It then reuses the call's memory, and returns its results.
func failsInTime(t *testing.T, n *Node) []op.Result {
	t.Helper()
	key, results, began := []byte("k"), make([]op.Result, 1), time.Now()
	ops := []op.Op{op.Incr(key, 1)}
	_, err := n.Do("", ops, results)
	if took := time.Since(began); err == nil || took < n.cfg.leaderWait() || took > n.cfg.leaderWait()+pollPause {
		t.Fatalf("got %v after %v", err, took)
	}
	key[0], ops[0], results[0] = 'x', op.Incr(key, 100), op.Result{}
	return results
}

func TestAFollowerWhoseLinkIsBlockedSaysSoInTime(t *testing.T) {
	t.Parallel()
	testcluster.InVirtualTime(t, followerWhoseLinkIsBlocked)
}

func followerWhoseLinkIsBlocked(t *testing.T, network *testcluster.Pipes) {
	var drops atomic.Bool
	nodes := startCluster(t, network, func(cfg *Config) {
		cfg.ElectionTimeout = 500 * time.Millisecond
		dialThrough(cfg, func(conn net.Conn) net.Conn { return &linkFilter{Conn: conn, drops: &drops} })
	})
	leaderFirst(t, nodes)
	follower := nodes[1]
	before := increment(t, follower)
	awaitReady(t, follower)
	drops.Store(true)
	failsInTime(t, follower)
	if _, ready := follower.ServingLeader(); ready {
		t.Error("it is ready")
	}
	drops.Store(false)
	awaitReady(t, follower)
	if after := increment(t, follower); after != before+1 {
		t.Fatalf("%d follows %d", after, before)
	}
}

// A gate holds goroutines up while it is shut. Unlike a mutex, it lets virtual time pass meanwhile.
type gate struct{ opened atomic.Pointer[chan struct{}] }

func (g *gate) shut() (open func()) {
	opened := make(chan struct{})
	g.opened.Store(&opened)
	return func() { close(opened) }
}

func (g *gate) pass() {
	if opened := g.opened.Load(); opened != nil {
		<-*opened
	}
}

// A gatedLog's writes wait at a gate.
type gatedLog struct {
	LogStore
	gate *gate
}

func (l gatedLog) StoreLogs(entries []*raft.Log) error {
	l.gate.pass()
	return l.LogStore.StoreLogs(entries)
}

func TestALeaderWhoseDiskHangsSaysSoInTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, leaderWhoseDiskHangs)
}

func leaderWhoseDiskHangs(t *testing.T) {
	var disk gate
	cfg := aloneConfig(t)
	cfg.ElectionTimeout = 500 * time.Millisecond
	cfg.WrapLog = func(s LogStore) LogStore { return gatedLog{s, &disk} }
	n := openNode(t, cfg)
	before := increment(t, n)
	results := func() []op.Result {
		open := disk.shut()
		defer open()
		return failsInTime(t, n)
	}()
	if after := increment(t, n); after != before+2 || results[0] != (op.Result{}) {
		t.Fatalf("%d follows %d and the call that was given up, whose results became %+v", after, before, results)
	}
}

// A gatedConn's outgoing or incoming data waits at a gate.
type gatedConn struct {
	net.Conn
	out, in *gate
}

func (c gatedConn) Write(p []byte) (int, error) {
	c.out.pass()
	return c.Conn.Write(p)
}

func (c gatedConn) Read(p []byte) (int, error) {
	defer c.in.pass()
	return c.Conn.Read(p)
}

func TestLateAnswersDoNotMoveTheClock(t *testing.T) {
	t.Parallel()
	for _, late := range []string{"requests", "answers"} {
		t.Run(late, func(t *testing.T) {
			testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
				gates := map[string]*gate{"requests": {}, "answers": {}}
				nodes := startCluster(t, network, func(cfg *Config) {
					cfg.ElectionTimeout = 2 * time.Second // so a node waits eight seconds for an answer
					if cfg.Name == "n2" {
						dialThrough(cfg, func(conn net.Conn) net.Conn { return gatedConn{conn, gates["requests"], gates["answers"]} })
					}
				})
				n := nodes[2]
				awaitReady(t, n)
				time.Sleep(time.Second) // the node hears the majority's time
				open := gates[late].shut()
				time.Sleep(4 * time.Second) // half of the delay exceeds the clock's tolerance
				open()

				// A wrong time would last until the next round of probes, half a second later.
				for range 100 {
					time.Sleep(5 * time.Millisecond)
					if off := n.Now().UnixMs - time.Now().UnixMilli(); off != 0 {
						t.Fatalf("every clock is right, but the node's time is off by %d ms", off)
					}
					for _, m := range n.Status().Members {
						if max(m.ClockSkewMs, -m.ClockSkewMs) > 1 {
							t.Fatalf("every clock is right, but the node sees a skew of %d ms at %s", m.ClockSkewMs, m.Name)
						}
					}
				}
			})
		})
	}
}

func TestANodeWithoutALeaderSaysSoOnceAfterSixElectionTimeouts(t *testing.T) {
	t.Parallel()
	testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
		var log testcluster.Log
		cfg := memberConfig(t, network, "n0")
		cfg.ElectionTimeout, cfg.Log = time.Second, slog.New(slog.NewTextHandler(&log, nil))
		began := time.Now()
		openOn(t, network, cfg)
		for _, c := range []struct {
			at        time.Duration
			reminders int
		}{{6 * time.Second, 0}, {8 * time.Second, 1}, {30 * time.Second, 1}} {
			time.Sleep(c.at - time.Since(began))
			if got := strings.Count(log.String(), "waiting for a cluster"); got != c.reminders {
				t.Fatalf("%d reminders after %v, want %d:\n%s", got, c.at, c.reminders, &log)
			}
		}
	})
}

// Such a Dial may go through a proxy that alone knows the names.
func TestAProgramsOwnDialIsGivenNames(t *testing.T) {
	t.Parallel()
	network, other, dialled := new(testcluster.Pipes), "localhost:7379", make(chan string, 1)
	cfg := memberConfig(t, network, "n0")
	cfg.Join = []string{cfg.PeerAddr, other}
	cfg.Dial = func(_ context.Context, addr string) (net.Conn, error) {
		if addr != cfg.PeerAddr {
			select {
			case dialled <- addr:
			default:
			}
		}
		return nil, syscall.ECONNREFUSED
	}
	openOn(t, network, cfg)
	if addr := <-dialled; addr != other {
		t.Fatalf("it was given %s, not %s", addr, other)
	}
}
