package raftnode

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A plainLeader commits each call by itself.
type plainLeader struct {
	term  *Tenure
	calls chan *Call
	done  chan struct{}
}

func newPlainLeader(term *Tenure) Leader {
	return &plainLeader{term, make(chan *Call), make(chan struct{})}
}

func (l *plainLeader) Submit(call *Call) bool {
	select {
	case l.calls <- call:
	case <-l.done:
		call.Finish(ErrNoLeader)
	}
	return false
}

func (l *plainLeader) Run() {
	defer close(l.done)
	for {
		select {
		case <-l.term.Resigning():
			return
		case call := <-l.calls:
			results, err := l.term.Commit(fsm.Batch{Requests: []fsm.Request{{Ops: call.Ops}}})
			if err != nil {
				call.Finish(ErrUnknown)
				return
			}
			copy(call.Results, results[0])
			call.Finish(nil)
		}
	}
}

func testConfig(t *testing.T, name string) Config {
	return Config{
		Dir: t.TempDir(), Name: name, ElectionTimeout: 150 * time.Millisecond, SnapshotEntries: 1 << 20,
		Log: slog.New(slog.DiscardHandler), ObserveCommit: func(time.Duration) {}, Issued: func() uint64 { return 0 },
		Fail: func(err error) { panic(err) }, Env: SystemEnv(),
	}
}

func openNode(t *testing.T, cfg Config) *Node {
	t.Helper()
	var err error
	if cfg.PeerAddr != "" {
		if cfg.Peers, err = net.Listen("tcp", cfg.PeerAddr); err != nil {
			t.Fatal(err)
		}
	}
	n, err := Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	n.Lead(newPlainLeader)
	t.Cleanup(func() {
		if n.ctx.Err() == nil {
			_ = n.shutDown()
		}
	})
	return n
}

func startCluster(t *testing.T, adjust func(*Config)) []*Node {
	t.Helper()
	join := []string{testcluster.FreeAddr(t), testcluster.FreeAddr(t), testcluster.FreeAddr(t)}
	var nodes []*Node
	for i, addr := range join {
		cfg := testConfig(t, fmt.Sprint("n", i))
		cfg.PeerAddr, cfg.Join = addr, join
		adjust(&cfg)
		nodes = append(nodes, openNode(t, cfg))
	}
	testcluster.Eventually(t, "init", nodes[0].Init)
	return nodes
}

// leaderFirst waits for a node to serve, and moves it to the front.
func leaderFirst(t *testing.T, nodes []*Node) *Node {
	t.Helper()
	testcluster.Eventually(t, "a leader", func() error {
		for i, n := range nodes {
			if n.View().serving != nil {
				nodes[0], nodes[i] = n, nodes[0]
				return nil
			}
		}
		return ErrNoLeader
	})
	return nodes[0]
}

func increment(t *testing.T, n *Node) int64 {
	t.Helper()
	results := make([]fsm.Result, 1)
	testcluster.Eventually(t, "a commit", func() error {
		_, err := n.Do("", []fsm.Op{{Kind: fsm.OpIncr, Key: []byte("k"), N: 1}}, results)
		return err
	})
	return results[0].N
}

func TestTransportKeepsPreVoteAndDeclinesTheUnsafePaths(t *testing.T) {
	nodes := startCluster(t, func(*Config) {})
	leader := leaderFirst(t, nodes)
	var trans raft.Transport = nodes[1].raft().transport
	if _, ok := trans.(raft.WithPreVote); !ok {
		t.Error("raft would turn pre-vote off")
	}
	if _, err := trans.AppendEntriesPipeline(raft.ServerID(leader.self.ID), ""); !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
		t.Errorf("pipelining: %v", err)
	}
	trans.SetHeartbeatHandler(func(raft.RPC) { t.Error("a heartbeat took the fast path") })
	heartbeat := raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, Addr: []byte("x")}, Term: 1}
	if err := leader.raft().transport.AppendEntries(raft.ServerID(nodes[1].self.ID), "", &heartbeat, new(raft.AppendEntriesResponse)); err != nil {
		t.Error(err)
	}
}

// raft backs off after each failed call, so it must see none while a member is merely down.
func TestAnAbsentPeerIsRetriedBelowRaft(t *testing.T) {
	var failedDials atomic.Int64
	nodes := startCluster(t, func(cfg *Config) {
		cfg.ElectionTimeout = time.Second
		cfg.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
			conn, err := SystemEnv().Dial(ctx, addr)
			if err != nil {
				failedDials.Add(1)
			}
			return conn, err
		}
	})
	leader, absent := leaderFirst(t, nodes), nodes[1]
	failures := make(chan raft.Observation, 1)
	leader.raft().RegisterObserver(raft.NewObserver(failures, false, func(o *raft.Observation) bool {
		_, failed := o.Data.(raft.FailedHeartbeatObservation)
		return failed
	}))
	_ = absent.shutDown()
	testcluster.Eventually(t, "many failed dials", func() error {
		if failedDials.Load() < 50 {
			return errors.New("too few")
		}
		return nil
	})
	if len(failures) > 0 {
		t.Fatal("raft saw a failure")
	}
	openNode(t, absent.cfg)
	_ = nodes[2].shutDown()
	increment(t, leader)
}

func TestAStuckTransferIsRecoveredFrom(t *testing.T) {
	nodes := startCluster(t, func(*Config) {})
	// A transfer to a dead member blocks for good on the replication goroutine,
	// once that has a first transfer's request queued.
	leader, dead := leaderFirst(t, nodes), nodes[1]
	_ = dead.shutDown()
	before, stuck := increment(t, leader), leader.raft()
	testcluster.Eventually(t, "Raft to be restarted", func() error {
		for _, n := range []*Node{leader, nodes[2]} {
			if n.View().serving != nil {
				leader, stuck = n, n.raft()
				_ = stuck.LeadershipTransferToServer(raft.ServerID(dead.self.ID), "").Error()
				increment(t, n)
			}
		}
		if leader.raft() == stuck {
			return errors.New("it has not been")
		}
		return nil
	})
	if after := increment(t, leader); after <= before {
		t.Fatalf("%d follows %d", after, before)
	}
}

func TestTheLogIsCompactedAndAStartFindsEverything(t *testing.T) {
	cfg := testConfig(t, "alone")
	cfg.SnapshotEntries = 16
	var log LogStore
	cfg.WrapLog = func(s LogStore) LogStore {
		log = s
		return s
	}
	n := openNode(t, cfg)
	for range 40 {
		increment(t, n)
	}
	testcluster.Eventually(t, "compaction", func() error {
		if first, _ := log.FirstIndex(); first < 8 {
			return fmt.Errorf("the log begins at %d", first)
		}
		return nil
	})
	last := increment(t, n)
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	if next := increment(t, openNode(t, cfg)); next != last+1 {
		t.Fatalf("%d follows %d", next, last)
	}
}

type silentFuture chan struct{}

func (f silentFuture) Error() error { <-f; return nil }

func TestAFutureThatNeverAnswersEndsWithItsTerm(t *testing.T) {
	n := openNode(t, testConfig(t, "alone"))
	future := make(silentFuture)
	defer close(future)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := n.await(ctx, future); err == nil {
		t.Fatal("it was taken for a success")
	}
}

func TestMembersAreLimited(t *testing.T) {
	nodes := startCluster(t, func(*Config) {})
	absent := func(i int) peer.Member {
		return peer.Member{ID: fmt.Sprint("id", i), Name: fmt.Sprint("absent", i), Peer: testcluster.FreeAddr(t)}
	}
	for i := len(nodes); i < maxMembers; i++ {
		testcluster.Eventually(t, "an enrolment", func() error { return leaderFirst(t, nodes).enrol(absent(i)) })
	}
	testcluster.Eventually(t, "a refusal", func() error {
		if err := leaderFirst(t, nodes).enrol(absent(maxMembers)); !peer.IsRefusal(err) {
			return errors.Join(errors.New("one more member was not refused"), err)
		}
		return nil
	})
}
