package issuer

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode"
)

// A testNode is a real node in this process.
type testNode struct {
	client
	node    *raftnode.Node
	cfg     raftnode.Config
	network *testcluster.Pipes
}

// onCluster runs a test on a new cluster of three, in virtual time.
func onCluster(t *testing.T, test func(t *testing.T, nodes []*testNode)) {
	t.Parallel()
	testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
		var nodes []*testNode
		join := []string{"n0:7379", "n1:7379", "n2:7379"}
		for i, addr := range join {
			n := &testNode{client: client{t: t}, network: network}
			n.cfg = raftnode.Config{
				Dir: t.TempDir(), Name: fmt.Sprint("n", i), PeerAddr: addr, Join: join,
				ElectionTimeout: 150 * time.Millisecond, SnapshotEntries: 1 << 14,
				Log: slog.New(slog.NewTextHandler(&n.output, nil)), ObserveCommit: func(time.Duration) {},
				Issued: func() uint64 { return 0 }, Fail: func(err error) { panic(err) }, Env: raftnode.SystemEnv(),
			}
			n.cfg.Wall, n.cfg.Dial = n.wall, network.Dial
			t.Cleanup(n.stop)
			n.start()
			nodes = append(nodes, n)
		}
		testcluster.Eventually(t, "init", func() error { return nodes[0].node.Init(site.None) })
		test(t, nodes)
	})
}

func (n *testNode) start() {
	n.t.Helper()
	n.cfg.Peers = n.network.Listen(n.cfg.PeerAddr)
	var err error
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
