package consensus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A node is a Raft with its folder and its peer port, and nothing above them.
type node struct {
	*Raft
	id       string
	dir      *datadir.Dir
	settings settings
	stop     func()
}

type settings struct {
	path, addr      string
	network         *lossyPipes
	snapshotEntries uint64
	wrapSnapshots   func(raft.SnapshotStore) raft.SnapshotStore
}

type noLeases struct{}

func (noLeases) Stored(op.Header, uint64, uint64) {}
func (noLeases) Inherited(fsm.State)              {}

// A credulous fencer accepts everyone.
type credulous struct{}

func (credulous) Self() peer.Process { return peer.Process{Stage: peer.Running} }

func (credulous) JudgeCaller(peer.Process) (context.Context, error) {
	return context.Background(), nil
}

func (c credulous) ExpectAnswer() func(peer.Process) (context.Context, error) { return c.JudgeCaller }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startNode(t *testing.T, s settings) *node {
	t.Helper()
	log, fail := slog.New(slog.DiscardHandler), func(err error) { panic(err) }
	dir, err := datadir.Open(datadir.Config{
		Path: s.path, Leases: noLeases{}, Log: log, Fail: fail,
		WrapLog:       func(l datadir.LogStore) datadir.LogStore { return l },
		WrapSnapshots: s.wrapSnapshots,
	})
	check(t, err)
	dir.Bind("c", nil)
	const electionTimeout, probeTimeout = 150 * time.Millisecond, 600 * time.Millisecond
	listener := s.network.Listen(s.addr)
	endpoint := &peer.Endpoint{Self: peer.Member{ID: dir.NodeID(), Peer: s.addr}, Data: dir, Fencer: credulous{}, Connect: s.network.dialler(s.addr), Timeout: probeTimeout}
	ctx, cancel := context.WithCancel(t.Context())
	r, err := Start(ctx, Config{
		Self: endpoint.Self, Storage: dir, Dial: endpoint.Dial, Addresses: new(peer.AddressBook), Views: NewViews(),
		ElectionTimeout: electionTimeout, ProbeTimeout: probeTimeout, CallTimeout: 3 * probeTimeout, CommitTimeout: 5 * time.Second,
		Reached: func(string, peer.Position) {}, SnapshotEntries: s.snapshotEntries, Log: log, Fail: fail,
	})
	check(t, err)
	server := &peer.Server{
		Endpoint: endpoint, Removed: func(string) bool { return false }, Called: func(peer.Hello) {}, Log: log,
		Handlers: map[peer.Purpose]peer.Handler{peer.ForRaft: r.ServePeer},
	}
	var workers sync.WaitGroup
	workers.Go(func() { server.Serve(ctx, listener) })
	workers.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			r.Maintain()
		}
	})
	n := &node{r, dir.NodeID(), dir, s, sync.OnceFunc(func() {
		cancel()
		_ = listener.Close()
		workers.Wait()
		_, _ = r.Stop(), dir.Close()
	})}
	t.Cleanup(n.stop)
	return n
}

// So many entries lead to a snapshot.
const frequentSnapshots, rareSnapshots = 64, 1 << 20

// onCluster runs a test in virtual time on three voters that have the same log, the leader first.
func onCluster(t *testing.T, snapshotEntries uint64, test func(t *testing.T, nodes []*node)) {
	t.Helper()
	testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
		nodes := startCluster(t, &lossyPipes{Pipes: network, ports: map[string]*port{}}, snapshotEntries)
		time.Sleep(idleAfter / 2)
		test(t, nodes)
	})
}

func startCluster(t *testing.T, network *lossyPipes, snapshotEntries uint64) []*node {
	t.Helper()
	var nodes []*node
	var founders []peer.Member
	for i := range 3 {
		n := startNode(t, settings{
			path: t.TempDir(), addr: fmt.Sprintf("n%d:7379", i), network: network, snapshotEntries: snapshotEntries,
			wrapSnapshots: func(s raft.SnapshotStore) raft.SnapshotStore { return s },
		})
		nodes, founders = append(nodes, n), append(founders, n.cfg.Self)
	}
	check(t, nodes[0].Bootstrap(t.Context(), founders))
	testcluster.Eventually(t, "every node to have the list", func() error {
		if slices.ContainsFunc(nodes, func(n *node) bool { return len(n.Members()) == 0 }) {
			return errors.New("one has not")
		}
		return nil
	})
	i := slices.Index(nodes, commitOnAny(t, nodes...))
	nodes[0], nodes[i] = nodes[i], nodes[0]
	return nodes
}

// commitOnAny waits for one of the nodes to commit an entry, and returns that node.
func commitOnAny(t *testing.T, nodes ...*node) (leader *node) {
	t.Helper()
	testcluster.Eventually(t, "a commit", func() (err error) {
		for _, leader = range nodes {
			claim := op.Entry{Header: op.Header{Kind: op.Claim, Term: leader.Term()}}
			_, err = leader.Apply(t.Context(), claim.Encode())
			if err == nil {
				break
			}
		}
		return err
	})
	return leader
}
