//go:build clients

package clients

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const proxiedPassword = "s3cret"

// A proxy is HAProxy with the shipped configuration, in which only the addresses differ.
type proxy struct {
	t    *testing.T
	addr string
	log  *testcluster.Log
}

func startProxy(t *testing.T, nodes ...*testcluster.Node) *proxy {
	shipped, err := os.ReadFile("../../deploy/haproxy/haproxy.cfg")
	if err != nil {
		t.Fatal(err)
	}
	p, config := &proxy{t: t, addr: testcluster.FreeAddr(t)}, string(shipped)
	changes := map[string]string{"bind :6379": "bind " + p.addr, "maxconn 10000": "maxconn 100"} // few descriptors may be allowed
	for i, n := range nodes {
		changes[fmt.Sprintf("id%d id%[1]d.example.com:6379 port 8080", i+1)] = fmt.Sprintf("%s %s port %s", n.Name, n.Addr, portOf(n.HTTPAddr))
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

func (p *proxy) awaitState(n *testcluster.Node, state string) {
	testcluster.Eventually(p.t, n.Name+" to be "+state, func() error {
		if !strings.Contains(p.log.String(), "incrd/"+n.Name+" is "+state) {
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
	cluster := stableCluster(t, proxiedPassword)
	blank := testcluster.New(t, 3, testcluster.Options{Password: proxiedPassword}).Nodes[2].Start()
	blank.AwaitInfo("role", "master") // which is all that the usual check asks
	p := startProxy(t, cluster.Nodes[0], cluster.Nodes[1], blank)
	p.awaitState(blank, "DOWN")
	p.connectTo(cluster.Nodes[0])
	p.expectRisingIDs(0, blank)
}
