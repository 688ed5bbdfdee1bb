package consensus

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

// commit adds entries of about a size, which change nothing.
func (n *node) commit(t *testing.T, entries, bytes int) {
	t.Helper()
	entry := op.Entry{Header: op.Header{Kind: op.Retire}, Member: strings.Repeat("x", bytes)}
	for range entries {
		_, err := n.Apply(t.Context(), entry.Encode())
		check(t, err)
	}
}

func (n *node) awaitApplied(t *testing.T, index uint64) {
	t.Helper()
	testcluster.Eventually(t, "a member to catch up", func() error {
		if applied := n.dir.Progress().Applied; applied < index {
			return fmt.Errorf("it has applied %d of %d entries", applied, index)
		}
		return nil
	})
}

func (n *node) awaitCompaction(t *testing.T, past uint64) {
	t.Helper()
	testcluster.Eventually(t, "compaction", func() error {
		if first, _ := n.dir.EntrySizes().Bounds(); first <= past {
			return fmt.Errorf("the log begins at %d", first)
		}
		return nil
	})
}

// gatedSnapshots holds each snapshot up until it is opened.
type gatedSnapshots struct {
	raft.SnapshotStore
	begun *atomic.Int64
	open  chan struct{}
}

func (g gatedSnapshots) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, trans raft.Transport,
) (raft.SnapshotSink, error) {
	g.begun.Add(1)
	<-g.open
	return g.SnapshotStore.Create(version, index, term, members, membersIndex, trans)
}

func TestTheLogIsKeptForAMemberThatInstallsASnapshot(t *testing.T) {
	t.Parallel()
	onCluster(t, frequentSnapshots, func(t *testing.T, nodes []*node) {
		leader := nodes[0]
		leader.commit(t, 40, 1)
		check(t, leader.Snapshot())
		leader.awaitCompaction(t, 1)
		sent, term := leader.dir.NewestSnapshot().Index, leader.Term()

		gate := gatedSnapshots{begun: new(atomic.Int64), open: make(chan struct{})}
		s := leader.settings
		s.path, s.addr, s.snapshotEntries = t.TempDir(), "joiner:7379", math.MaxInt64
		s.wrapSnapshots = func(store raft.SnapshotStore) raft.SnapshotStore {
			gate.SnapshotStore = store
			return gate
		}
		joiner, open := startNode(t, s), sync.OnceFunc(func() { close(gate.open) })
		defer open()
		check(t, leader.AddNonvoter(t.Context(), joiner.cfg.Self))
		testcluster.Eventually(t, "the installation", func() error {
			if gate.begun.Load() == 0 {
				return errors.New("it has not begun")
			}
			return nil
		})
		for range 2 {
			leader.commit(t, 40, 1)
			check(t, leader.Snapshot())
		}
		open()
		joiner.awaitApplied(t, leader.CommitIndex())
		if gate.begun.Load() != 1 || leader.Term() != term {
			t.Fatalf("it installed %d snapshots, and the term went from %d to %d", gate.begun.Load(), term, leader.Term())
		}
		leader.awaitCompaction(t, sent)
	})
}

func TestTheLogIsNotKeptForAMemberThatIsDown(t *testing.T) {
	t.Parallel()
	onCluster(t, frequentSnapshots, func(t *testing.T, nodes []*node) {
		leader, down := nodes[0], nodes[1]
		down.awaitApplied(t, leader.CommitIndex())
		down.stop()
		reached, stoppedAt := leader.CommitIndex(), time.Now()
		leader.commit(t, 70, 1)
		leader.awaitCompaction(t, reached+1)
		// A member that is merely silent has half a minute. The time is virtual.
		if waited := time.Since(stoppedAt); waited > 15*time.Second {
			t.Fatalf("the log was kept for %v", waited)
		}
		startNode(t, down.settings).awaitApplied(t, leader.CommitIndex())
	})
}

func TestABurstOfLargeEntriesLeavesLittleOnAnyDisk(t *testing.T) {
	t.Parallel()
	onCluster(t, frequentSnapshots, func(t *testing.T, nodes []*node) {
		for _, n := range nodes {
			n.instance().compactor.stop() // the test takes its steps, by a clock of its own
		}
		nodes[2].stop()
		leader, nodes := nodes[0], nodes[:2]
		compactTo := func(maxLogBytes, maxFileBytes int64) {
			t.Helper()
			nodes[1].awaitApplied(t, leader.CommitIndex())
			for _, n := range nodes {
				u := &compactor{cfg: &n.cfg, raft: n.instance().Raft, needs: &n.instance().transport.needs, ctx: t.Context()}
				schedule := &retention.Schedule{Log: n.dir.EntrySizes(), SnapshotEntries: n.cfg.SnapshotEntries}
				u.step(schedule, time.Now())
				u.step(schedule, time.Now().Add(time.Minute))
				if log, file := n.dir.EntrySizes().Bytes(0, math.MaxUint64), n.dir.LogFile().Bytes; log > maxLogBytes || file > maxFileBytes {
					t.Fatalf("the log holds %d bytes, in a file of %d", log, file)
				}
			}
		}
		leader.commit(t, 12, 3<<20)
		compactTo(13<<20, math.MaxInt64)
		leader.commit(t, 64, 1)
		compactTo(1<<20, 17<<20)
		commitOnAny(t, nodes...)
	})
}

func TestASnapshotCanFollowAChangeOfMembers(t *testing.T) {
	t.Parallel()
	onCluster(t, frequentSnapshots, func(t *testing.T, nodes []*node) {
		check(t, nodes[0].Remove(t.Context(), nodes[2].id))
		changed := nodes[0].CommitIndex()
		for _, n := range nodes[:2] {
			testcluster.Eventually(t, "a snapshot with the change", func() error {
				check(t, n.Snapshot())
				if index := n.dir.NewestSnapshot().Index; index != changed {
					return fmt.Errorf("it ends at %d, not %d", index, changed)
				}
				return nil
			})
		}
		nodes[1].stop()
		restarted := startNode(t, nodes[1].settings)
		if members := restarted.Members(); len(members) != 2 {
			t.Fatalf("the members are %v", members)
		}
		commitOnAny(t, nodes[0], restarted)
	})
}

func TestTheRepeatOfAnAppendSucceedsAtAMemberWithFewerTrailingEntries(t *testing.T) {
	t.Parallel()
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
		leader, s := nodes[0], nodes[1].settings
		nodes[1].stop()
		before := leader.CommitIndex()
		leader.commit(t, 40, 1)
		s.snapshotEntries = 1
		member := startNode(t, s)
		member.awaitApplied(t, leader.CommitIndex())
		member.awaitCompaction(t, before)

		// The member has taken all that in one append. Suppose that its reply was lost.
		trans := leader.instance().transport
		repeat := func(term uint64) (last uint64, ok bool) {
			req := &raft.AppendEntriesRequest{
				RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(leader.id), Addr: []byte(addressOf(leader.cfg.Self))},
				Term:      leader.Term(), PrevLogEntry: before, PrevLogTerm: term,
			}
			for index := before + 1; index <= leader.CommitIndex(); index++ {
				entry := new(raft.Log)
				check(t, trans.log.GetLog(index, entry))
				entry.Term = term
				req.Entries = append(req.Entries, entry)
			}
			resp := new(raft.AppendEntriesResponse)
			check(t, trans.AppendEntries(raft.ServerID(member.id), addressOf(member.cfg.Self), req, resp))
			return req.PrevLogEntry + uint64(len(req.Entries)), resp.Success
		}
		if last, ok := repeat(leader.Term()); !ok || last != leader.CommitIndex() {
			t.Errorf("up to entry %d of %d, the member's answer is %v", last, leader.CommitIndex(), ok)
		}
		if _, ok := repeat(leader.Term() - 1); ok {
			t.Error("the member counts as having entries of another term")
		}
	})
}
