package e2e

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode"
)

// To show that nothing happens, time must pass. So this test runs the nodes and their issuers in
// process and in virtual time, on real folders.
func TestIdleClusterWritesNothing(t *testing.T) {
	t.Parallel()
	testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
		var logs testcluster.Log
		var nodes []*raftnode.Node
		var dirs []string
		join := []string{"n1:7379", "n2:7379", "n3:7379"}
		for _, addr := range join {
			log, stats := slog.New(slog.NewTextHandler(&logs, nil)), new(issuer.Stats)
			cfg := raftnode.Config{
				Dir: t.TempDir(), Name: addr[:2], PeerAddr: addr, Join: join, Peers: network.Listen(addr),
				ElectionTimeout: time.Second, SnapshotEntries: 1 << 20, Env: raftnode.SystemEnv(),
				Log: log, ObserveCommit: func(time.Duration) {}, Issued: stats.Issued, Fail: func(err error) { panic(err) },
			}
			cfg.Dial = network.Dial
			node, err := raftnode.Open(cfg)
			succeeds(t, err)
			ids := issuer.New(node, nil, stats, log)
			t.Cleanup(func() {
				node.BeginStop()
				ids.Close()
				succeeds(t, node.Close())
			})
			nodes, dirs = append(nodes, node), append(dirs, cfg.Dir)
		}
		testcluster.Eventually(t, "init", func() error { return nodes[0].Init(site.None) })
		var last int64
		increment := func(node *raftnode.Node) {
			results := make([]op.Result, 1)
			_, err := node.Do("", []op.Op{op.Incr([]byte("orders"), 1)}, results)
			if last++; err != nil || results[0].Value() != last {
				t.Fatalf("got %+v, %v; want %d", results[0], err, last)
			}
		}
		for _, node := range nodes {
			for range 100 {
				increment(node)
			}
		}
		written := func() (all string) {
			synctest.Wait()
			for _, dir := range dirs {
				all += folderDigest(t, dir)
			}
			return all + logs.String()
		}

		time.Sleep(15 * time.Second) // the key gives its range back, and the stores flush
		before := written()
		time.Sleep(time.Minute)
		if after := written(); after != before {
			t.Errorf("an idle minute changed the files or the logs; before:\n%s\nafter:\n%s", before, after)
		}
		increment(nodes[0])
	})
}
