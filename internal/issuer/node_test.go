package issuer

import (
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode"
)

// A testNode is a real node in this process, with a wall clock that can be stepped.
type testNode struct {
	*Issuer
	t      *testing.T
	cfg    raftnode.Config
	offset atomic.Int64
	output testcluster.Log
}

func (n *testNode) setClock(offset time.Duration) { n.offset.Store(int64(offset)) }

func startNodes(t *testing.T, size int) (nodes []*testNode) {
	t.Helper()
	t.Parallel()
	var join []string
	for i := range size {
		n := &testNode{t: t}
		n.cfg = raftnode.Config{
			Dir: t.TempDir(), Name: fmt.Sprint("n", i), ElectionTimeout: 500 * time.Millisecond, SnapshotEntries: 1 << 14,
			Log: slog.New(slog.NewTextHandler(&n.output, nil)), ObserveCommit: func(time.Duration) {},
			Issued: func() uint64 { return 0 }, Fail: func(err error) { panic(err) }, Env: raftnode.SystemEnv(),
		}
		n.cfg.Wall = func() time.Time { return time.Now().Add(time.Duration(n.offset.Load())) }
		if size > 1 {
			n.cfg.PeerAddr = testcluster.FreeAddr(t)
			join = append(join, n.cfg.PeerAddr)
		}
		t.Cleanup(n.stop)
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		n.cfg.Join = join
		n.start()
	}
	testcluster.Eventually(t, "init", nodes[0].node.Init)
	return nodes
}

func (n *testNode) start() {
	n.t.Helper()
	var err error
	if n.cfg.PeerAddr != "" {
		if n.cfg.Peers, err = net.Listen("tcp", n.cfg.PeerAddr); err != nil {
			n.t.Fatal(err)
		}
	}
	node, err := raftnode.Open(n.cfg)
	if err != nil {
		n.t.Fatal(err)
	}
	n.Issuer = New(node, new(Stats), n.cfg.Log)
}

func (n *testNode) stop() {
	if n.Issuer != nil {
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

func (n *testNode) must(ops ...fsm.Op) fsm.Result {
	n.t.Helper()
	results := make([]fsm.Result, len(ops))
	n.Do("", ops, results)
	for i := range results {
		if err := results[i].Err(); err != nil {
			n.t.Fatal(err)
		}
	}
	return results[len(ops)-1]
}

func (n *testNode) entries() uint64 { return n.node.Store().State().Applied }

func op(kind fsm.Kind, key string, n int64) fsm.Op { return fsm.Op{Kind: kind, Key: []byte(key), N: n} }

func incr(key string) fsm.Op { return op(fsm.OpIncr, key, 1) }

func expireIn(key string, d time.Duration) fsm.Op {
	return fsm.Op{Kind: fsm.OpExpire, Flags: fsm.Relative, Key: []byte(key), M: d.Milliseconds()}
}

func rule(t *testing.T, pattern, option, value string) fsm.Op {
	var patch fsm.RulePatch
	if err := patch.Set(option, value); err != nil {
		t.Fatal(err)
	}
	return fsm.Op{Kind: fsm.OpRuleSet, Key: []byte(pattern), Arg: patch.Encode()}
}
