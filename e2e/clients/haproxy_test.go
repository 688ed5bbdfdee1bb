//go:build clients

package clients

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const proxiedPassword = "s3cret"

// A proxy is HAProxy with the shipped configuration, but for the addresses and some limits.
type proxy struct {
	t    *testing.T
	addr string
	log  *testcluster.Log
}

// startProxy gives HAProxy the nodes' addresses, and a name server that knows no names.
func startProxy(t *testing.T, nodes ...*testcluster.Node) *proxy {
	return startProxyWith(t, startNameServer(t), nodes, func(n *testcluster.Node) string { return n.Addr })
}

func startProxyWith(t *testing.T, names *nameServer, nodes []*testcluster.Node, addrOf func(*testcluster.Node) string) *proxy {
	shipped, err := os.ReadFile("../../deploy/haproxy/haproxy.cfg")
	if err != nil {
		t.Fatal(err)
	}
	p, config := &proxy{t: t, addr: testcluster.FreeAddr(t)}, string(shipped)
	changes := map[string]string{
		"bind :6379":          "bind " + p.addr,
		"maxconn 10000":       "maxconn 100",         // few descriptors may be allowed
		"ipv4 init-addr none": "ipv4 init-addr none", // without it, HAProxy would ask the machine's resolver
		// These times replace HAProxy's defaults of 30 s and 1 s. The file's own come after them, and so prevail.
		"parse-resolv-conf": "nameserver test " + names.addr() + `
			hold nx 1ms
			hold refused 1ms
			hold timeout 1ms
			hold other 1ms
			timeout resolve 100ms
			timeout retry 100ms`,
	}
	for i, n := range nodes {
		changes[fmt.Sprintf("id%d id%[1]d.example.com:6379 port 8080", i+1)] = fmt.Sprintf("%s %s port %s", n.Name, addrOf(n), portOf(n.HTTPAddr))
	}
	for old, replacement := range changes {
		if !strings.Contains(config, old) {
			t.Fatalf("the configuration has no %q", old)
		}
		config = strings.Replace(config, old, replacement, 1)
	}
	path := filepath.Join(t.TempDir(), "haproxy.cfg")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	_, p.log = start(t, exec.Command(testcluster.Tool(t, "/usr/sbin/haproxy"), "-db", "-f", path), "")
	awaitListener(t, p.addr, p.log)
	return p
}

func awaitListener(t *testing.T, addr string, log *testcluster.Log) {
	testcluster.Eventually(t, addr, func() error {
		socket, err := net.Dial("tcp", addr)
		if err != nil {
			return fmt.Errorf("%w:\n%s", err, log)
		}
		return socket.Close()
	})
}

// awaitState waits for a line such as "incrd/n1 is DOWN" or "incrd/n1 ('n1.incrd.test') is UP".
func (p *proxy) awaitState(n *testcluster.Node, state string) {
	line := regexp.MustCompile("incrd/" + n.Name + `( \S+)? is ` + state)
	testcluster.Eventually(p.t, n.Name+" to be "+state, func() error {
		if !line.MatchString(p.log.String()) {
			return fmt.Errorf("HAProxy has logged:\n%s", p.log)
		}
		return nil
	})
}

// connect returns a new connection, and the name of the node that it has reached.
func (p *proxy) connect() (*resptest.Conn, string) {
	c := resptest.Dial(p.t, p.addr)
	c.Expect("AUTH "+proxiedPassword, "+OK")
	_, rest, _ := strings.Cut(c.Do("INFO", "raft").Text, "raft_name:")
	name, _, _ := strings.Cut(rest, "\r")
	return c, name
}

// connectTo connects until it reaches a certain node.
func (p *proxy) connectTo(n *testcluster.Node) (c *resptest.Conn) {
	testcluster.Eventually(p.t, "a connection to "+n.Name, func() error {
		var name string
		if c, name = p.connect(); name != n.Name {
			_ = c.Close()
			return fmt.Errorf("it went to %s", name)
		}
		return nil
	})
	return c
}

// expectRisingIDs takes an ID on each of several new connections, none of which may reach a certain node.
func (p *proxy) expectRisingIDs(last int64, avoided *testcluster.Node) {
	for range 9 {
		c, name := p.connect()
		reply := c.Do("INCR", "order")
		id, err := strconv.ParseInt(reply.Text, 10, 64)
		if err != nil || id <= last || name == avoided.Name {
			p.t.Fatalf("%s answered %s after %d", name, reply, last)
		}
		last = id
	}
}

func TestHAProxyMovesClientsOffALostLeader(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			cluster := testcluster.Start(t, 3, testcluster.Options{Password: proxiedPassword})
			p, old := startProxy(t, cluster.Nodes...), cluster.Leader()
			stranded := p.connectTo(old)
			stranded.Expect("INCR order", ":1")

			began := time.Now()
			old.Signal(signal)
			stranded.ExpectClosed()
			t.Logf("its client was cut off after %v", time.Since(began))
			p.awaitState(old, "DOWN")
			cluster.Nodes = cluster.Others(old)
			cluster.Leader()
			p.connectTo(cluster.Nodes[0])
			p.expectRisingIDs(1, old)

			if signal == syscall.SIGSTOP {
				old.Signal(syscall.SIGCONT)
			} else {
				old.Wait()
				old.Start()
			}
			p.connectTo(old).Expect("INCR order", ":…")
		})
	}
}

func TestHAProxySendsNoClientToABlankNode(t *testing.T) {
	t.Parallel()
	cluster := stableCluster(t, proxiedPassword)
	blank := testcluster.New(t, 3, testcluster.Options{Password: proxiedPassword}).Nodes[2].Start()
	blank.AwaitInfo("role", "master") // which is all that the usual check asks
	p := startProxy(t, cluster.Nodes[0], cluster.Nodes[1], blank)
	p.awaitState(blank, "DOWN")
	p.connectTo(cluster.Nodes[0])
	p.expectRisingIDs(0, blank)
}

func TestHAProxyFollowsTheNodesNames(t *testing.T) {
	t.Parallel()
	cluster, names := stableCluster(t, proxiedPassword), startNameServer(t)
	nameOf := func(n *testcluster.Node) string { return n.Name + ".incrd.test" }
	home, away := netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")
	mover := cluster.Follower()
	p := startProxyWith(t, names, cluster.Nodes, func(n *testcluster.Node) string { return nameOf(n) + ":" + portOf(n.Addr) })

	t.Log("HAProxy has started with no name that resolves, and takes each node as its name appears")
	for _, n := range cluster.Others(mover) {
		names.set(nameOf(n), home)
		p.awaitState(n, "UP")
	}
	p.expectRisingIDs(0, mover)
	names.set(nameOf(mover), home)
	p.connectTo(mover)

	t.Log("a node comes back at another address")
	mover.Stop()
	p.awaitState(mover, "DOWN")
	mover.Addr, mover.HTTPAddr = away.String()+":"+portOf(mover.Addr), away.String()+":"+portOf(mover.HTTPAddr)
	mover.Start()
	names.set(nameOf(mover), away)
	client := p.connectTo(mover)

	t.Log("no failure of DNS cuts off a client")
	for _, failure := range []dnsmessage.RCode{dnsmessage.RCodeNameError, dnsmessage.RCodeRefused, dnsmessage.RCodeServerFailure, noReply} {
		names.failWith(failure)
		names.awaitQueries(nameOf(mover), 10) // more than HAProxy sends before it takes a failure as final
		client.Expect("INCR order", ":…")
	}
	p.connectTo(mover)
}
