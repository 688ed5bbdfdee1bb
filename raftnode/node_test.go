package raftnode

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A plainLeader commits each call by itself.
type plainLeader struct {
	tenure *Tenure
	calls  chan *pipeline.Call
	done   chan struct{}
}

func newPlainLeader(tenure *Tenure) Leader {
	return &plainLeader{tenure, make(chan *pipeline.Call), make(chan struct{})}
}

func (l *plainLeader) Submit(call *pipeline.Call) bool {
	if call.Detach != nil {
		call.Detach()
	}
	go func() {
		select {
		case l.calls <- call:
		case <-l.done:
			call.Finish(pipeline.ErrNoLeader)
		}
	}()
	return false
}

func (l *plainLeader) Run() {
	defer close(l.done)
	for {
		select {
		case <-l.tenure.Resigning():
			return
		case call := <-l.calls:
			results, err := l.tenure.Commit(op.Batch{Requests: []op.Request{{Ops: call.Ops}}})
			if err != nil {
				call.Finish(pipeline.ErrUnknown)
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

// aloneConfig is that of a node that stands alone, on a folder that has just been founded.
func aloneConfig(t *testing.T) Config {
	t.Helper()
	cfg := testConfig(t, "alone")
	if _, err := Found(cfg.Dir, site.None); err != nil {
		t.Fatal(err)
	}
	return cfg
}

// openOn opens a node with a peer port.
func openOn(t *testing.T, network *testcluster.Pipes, cfg Config) *Node {
	t.Helper()
	cfg.Peers = network.Listen(cfg.PeerAddr)
	return openNode(t, cfg)
}

// openNode opens a node whose peer port, if any, is in cfg.
func openNode(t *testing.T, cfg Config) *Node {
	t.Helper()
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

// memberConfig is that of a node on a network in memory.
func memberConfig(t *testing.T, network *testcluster.Pipes, name string) Config {
	cfg := testConfig(t, name)
	cfg.PeerAddr, cfg.Join, cfg.Dial = name+":7379", []string{"n0:7379", "n1:7379", "n2:7379"}, network.Dial
	return cfg
}

func startCluster(t *testing.T, network *testcluster.Pipes, adjust func(*Config)) []*Node {
	t.Helper()
	var nodes []*Node
	for i := range 3 {
		cfg := memberConfig(t, network, fmt.Sprint("n", i))
		adjust(&cfg)
		nodes = append(nodes, openOn(t, network, cfg))
	}
	testcluster.Eventually(t, "init", func() error { return nodes[0].Init(site.None) })
	return nodes
}

// leaderFirst waits for a node to serve, and moves it to the front.
func leaderFirst(t *testing.T, nodes []*Node) *Node {
	t.Helper()
	testcluster.Eventually(t, "a leader", func() error {
		for i, n := range nodes {
			if n.views.Current().Service() != nil {
				nodes[0], nodes[i] = n, nodes[0]
				return nil
			}
		}
		return pipeline.ErrNoLeader
	})
	return nodes[0]
}

func do(t *testing.T, n *Node, o op.Op) *op.Result {
	t.Helper()
	results := make([]op.Result, 1)
	testcluster.Eventually(t, "a commit", func() error {
		_, err := n.Do("", []op.Op{o}, results)
		return err
	})
	return &results[0]
}

func increment(t *testing.T, n *Node) int64 {
	t.Helper()
	return do(t, n, op.Incr([]byte("k"), 1)).Value()
}

func TestTheLogIsCompactedAndAStartFindsEverything(t *testing.T) {
	cfg := aloneConfig(t)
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

func TestMembersAreLimited(t *testing.T) {
	t.Parallel()
	testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
		const maxMembers = 15
		nodes := startCluster(t, network, func(*Config) {})
		absent := func(i int) peer.Member {
			return peer.Member{ID: fmt.Sprint("id", i), Name: fmt.Sprint("absent", i), Peer: fmt.Sprintf("absent%d:7379", i)}
		}
		for i := len(nodes); i < maxMembers; i++ {
			testcluster.Eventually(t, "an enrolment", func() error { return askToJoin(t, nodes, absent(i)) })
		}
		testcluster.Eventually(t, "a refusal", func() error {
			if err := askToJoin(t, nodes, absent(maxMembers)); !peer.IsRefusal(err) {
				return errors.Join(errors.New("one more member was not refused"), err)
			}
			return nil
		})
	})
}

func TestANodeThatStoppedWhileJoiningCanJoinUnderAnotherName(t *testing.T) {
	t.Parallel()
	testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
		nodes := startCluster(t, network, func(*Config) {})
		cfg := memberConfig(t, network, "early")
		cfg.Join = []string{cfg.PeerAddr}
		blank := openOn(t, network, cfg)
		_ = blank.shutDown()
		testcluster.Eventually(t, "its enrolment", func() error { return askToJoin(t, nodes, blank.self) })
		cfg.Name, cfg.Join = "late", nodes[0].cfg.Join
		n := openOn(t, network, cfg)
		testcluster.Eventually(t, "its vote", func() error {
			if m, _ := n.raft.Members().Find("late"); !m.Voter || m.ID != blank.self.ID {
				return fmt.Errorf("it is listed as %+v", m)
			}
			return nil
		})
	})
}

// A restartCounter is a log that counts the restarts of Raft.
type restartCounter struct{ atomic.Int64 }

func (c *restartCounter) Write(line []byte) (int, error) {
	c.Add(int64(bytes.Count(line, []byte("restarting Raft"))))
	return len(line), nil
}

// It runs in real time, because a bubble cannot end while raft's stuck goroutine is in it.
func TestAStuckTransferIsRecoveredFrom(t *testing.T) {
	var restarts restartCounter
	nodes := startCluster(t, new(testcluster.Pipes), func(cfg *Config) { cfg.Log = slog.New(slog.NewTextHandler(&restarts, nil)) })
	// A transfer to a dead member blocks for good on the replication goroutine,
	// once that has a first transfer's request queued.
	leader, dead := leaderFirst(t, nodes), nodes[1]
	_ = dead.shutDown()
	before := increment(t, leader)
	testcluster.Eventually(t, "Raft to be restarted", func() error {
		for _, n := range []*Node{leader, nodes[2]} {
			if n.views.Current().Service() != nil && restarts.Load() == 0 {
				leader = n
				_ = n.raft.TransferTo(t.Context(), dead.self)
				increment(t, n)
			}
		}
		if restarts.Load() == 0 {
			return errors.New("it has not been")
		}
		return nil
	})
	if after := increment(t, leader); after <= before {
		t.Fatalf("%d follows %d", after, before)
	}
}

func TestAFewLargeEntriesLeadToASnapshot(t *testing.T) {
	n := openNode(t, aloneConfig(t))
	padded := op.Incr([]byte("k"), 1)
	padded.Arg = make([]byte, 4<<20) // the store ignores it, but the log keeps it
	for range 17 {
		do(t, n, padded)
	}
	testcluster.Eventually(t, "a snapshot", func() error {
		if taken, _ := os.ReadDir(filepath.Join(n.cfg.Dir, "snapshots")); len(taken) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
}

// askToJoin has the leader handle a node's request to join.
func askToJoin(t *testing.T, nodes []*Node, from peer.Member) error {
	leader, hello := leaderFirst(t, nodes), peer.Hello{From: from, Reads: uint64(dataformat.Newest())}
	_, err := leader.manager.HandleControl(t.Context(), hello, peer.Request{
		Verb: peer.VerbJoin, Cluster: leader.dir.Cluster(), Process: peer.Process{Stage: peer.Running},
	})
	return err
}
