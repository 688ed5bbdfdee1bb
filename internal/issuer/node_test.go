package issuer

import (
	"fmt"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode"
)

// A testNode is a real node in this process.
type testNode struct {
	client
	node *raftnode.Node
	cfg  raftnode.Config
}

// startNodes founds a cluster of three.
func startNodes(t *testing.T) (nodes []*testNode) {
	t.Helper()
	t.Parallel()
	var join []string
	for i := range 3 {
		n := &testNode{client: client{t: t}}
		n.cfg = raftnode.Config{
			Dir: t.TempDir(), Name: fmt.Sprint("n", i), ElectionTimeout: 500 * time.Millisecond, SnapshotEntries: 1 << 14,
			Log: slog.New(slog.NewTextHandler(&n.output, nil)), ObserveCommit: func(time.Duration) {},
			Issued: func() uint64 { return 0 }, Fail: func(err error) { panic(err) }, Env: raftnode.SystemEnv(),
		}
		n.cfg.Wall, n.cfg.PeerAddr = n.wall, testcluster.FreeAddr(t)
		join = append(join, n.cfg.PeerAddr)
		t.Cleanup(n.stop)
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		n.cfg.Join = join
		n.start()
	}
	testcluster.Eventually(t, "init", func() error { return nodes[0].node.Init(site.None) })
	return nodes
}

func (n *testNode) start() {
	n.t.Helper()
	var err error
	if n.cfg.Peers, err = net.Listen("tcp", n.cfg.PeerAddr); err != nil {
		n.t.Fatal(err)
	}
	if n.node, err = raftnode.Open(n.cfg); err != nil {
		n.t.Fatal(err)
	}
	n.Issuer = New(n.node, nil, new(Stats), n.cfg.Log)
}

func (n *testNode) stop() {
	if n.Issuer != nil {
		n.Close()
		if err := n.node.Close(); err != nil {
			n.t.Error(err)
		}
		n.Issuer = nil
	}
}

func (n *testNode) lead() {
	n.t.Helper()
	testcluster.Eventually(n.t, "a transfer", func() error { return n.node.Transfer(n.cfg.Name) })
}
