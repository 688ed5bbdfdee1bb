package consensus

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A puppet speaks Raft, in the name of a member that has stopped, to the only one that still runs.
type puppet struct {
	*transport
	t          *testing.T
	self, peer *node
	// members is the list that the puppet's snapshots carry, and state their content.
	members raft.Configuration
	state   []byte
}

func withPuppet(t *testing.T, test func(t *testing.T, p *puppet)) {
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) { test(t, newPuppet(t, nodes)) })
}

func newPuppet(t *testing.T, nodes []*node) *puppet {
	self := nodes[0]
	var state bytes.Buffer
	snapshot := self.dir.Store().Snapshot()
	if err := snapshot.Encode(&state); err != nil {
		t.Fatal(err)
	}
	snapshot.Release()
	nodes[2].stop()
	self.stop()
	p := &puppet{self.newTransport(nil, hclog.NewNullLogger()), t, self, nodes[1], self.instance().GetConfiguration().Configuration(), state.Bytes()}
	p.raft.Store(self.instance().Raft)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func (p *puppet) header() raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(p.self.id), Addr: []byte(p.self.id)}
}

func (p *puppet) peerID() raft.ServerID { return raft.ServerID(p.peer.id) }

func (p *puppet) install(index, term uint64, data io.Reader) error {
	req := raft.InstallSnapshotRequest{
		RPCHeader: p.header(), SnapshotVersion: raft.SnapshotVersionMax, Term: term, LastLogIndex: index, LastLogTerm: term,
		Configuration: raft.EncodeConfiguration(p.members), ConfigurationIndex: index, Size: int64(len(p.state)),
	}
	return p.InstallSnapshot(p.peerID(), "", &req, new(raft.InstallSnapshotResponse), data)
}

func (p *puppet) mustInstall(index, term uint64) {
	p.t.Helper()
	// The answer is lost if the peer restarts Raft first; later appends show whether it has the snapshot.
	if err := p.install(index, term, bytes.NewReader(p.state)); err != nil {
		p.t.Log(err)
	}
}

// appendAfter builds a request for entries of a term that follow one of prevTerm.
func (p *puppet) appendAfter(index, prevTerm, term uint64, entries ...[]byte) *raft.AppendEntriesRequest {
	req := &raft.AppendEntriesRequest{RPCHeader: p.header(), Term: term, PrevLogEntry: index, PrevLogTerm: prevTerm}
	for i, data := range entries {
		req.Entries = append(req.Entries, &raft.Log{Index: index + 1 + uint64(i), Term: term, Type: raft.LogNoop, Data: data})
	}
	return req
}

func (p *puppet) deliver(req *raft.AppendEntriesRequest) {
	p.t.Helper()
	testcluster.Eventually(p.t, "an append", func() error {
		var resp raft.AppendEntriesResponse
		if err := p.AppendEntries(p.peerID(), "", req, &resp); err != nil || !resp.Success {
			return errors.Join(errors.New("refused"), err)
		}
		return nil
	})
}

// getElected asks for the peer's pre-vote and vote, with a log that is ahead of its own.
func (p *puppet) getElected() {
	p.t.Helper()
	const far = 1000
	testcluster.Eventually(p.t, "a vote", func() error {
		var pre raft.RequestPreVoteResponse
		var vote raft.RequestVoteResponse
		err := errors.Join(
			p.RequestPreVote(p.peerID(), "", &raft.RequestPreVoteRequest{RPCHeader: p.header(), Term: far, LastLogTerm: far}, &pre),
			p.RequestVote(p.peerID(), "", &raft.RequestVoteRequest{RPCHeader: p.header(), Term: far, LastLogTerm: far}, &vote))
		if !pre.Granted || !vote.Granted {
			return errors.Join(fmt.Errorf("pre-vote %v, vote %v", pre.Granted, vote.Granted), err)
		}
		return nil
	})
}

func TestTheFirstAppendAfterASnapshotCanBeRepeated(t *testing.T) {
	withPuppet(t, func(t *testing.T, p *puppet) {
		p.mustInstall(100, 50)
		req := p.appendAfter(100, 50, 50, nil, nil)
		p.deliver(req)
		p.deliver(req)
		p.peer.stop()
		p.peer = startNode(t, p.peer.settings)
		p.deliver(req)
	})
}

func TestASnapshotWhoseReplyWasLostIsNotSentAgain(t *testing.T) {
	withPuppet(t, func(t *testing.T, p *puppet) {
		p.mustInstall(100, 50)
		testcluster.Eventually(t, "the peer to say that it has the snapshot", func() error {
			return p.install(100, 50, iotest.ErrReader(errors.New("it was sent again")))
		})
	})
}

func TestASnapshotReplacesALongerLogOfAnotherTerm(t *testing.T) {
	withPuppet(t, func(_ *testing.T, p *puppet) {
		p.mustInstall(100, 50)
		p.deliver(p.appendAfter(100, 50, 50, nil, nil, nil))
		p.mustInstall(102, 51)
		p.deliver(p.appendAfter(102, 51, 51, nil))
	})
}

func TestAnAppendIsBoundedAndCommitsOnlyWhatItHasChecked(t *testing.T) {
	withPuppet(t, func(t *testing.T, p *puppet) {
		p.mustInstall(100, 50)
		p.deliver(p.appendAfter(100, 50, 50, nil, nil))
		req := p.appendAfter(101, 50, 51)
		req.LeaderCommitIndex = 200
		if p.deliver(req); p.peer.instance().CommitIndex() != 101 {
			t.Fatalf("it has committed up to %d", p.peer.instance().CommitIndex())
		}
		large := make([]byte, maxAppendBytes+1)
		req = p.appendAfter(101, 50, 51, large, large)
		if p.deliver(req); len(req.Entries) != 1 || p.peer.instance().LastIndex() != 102 {
			t.Fatalf("raft would go on after %d entries, and the peer's log ends at %d", len(req.Entries), p.peer.instance().LastIndex())
		}
	})
}

// A stalledReader gives nothing until its test ends.
type stalledReader struct{ t *testing.T }

func (r stalledReader) Read([]byte) (int, error) {
	<-r.t.Context().Done()
	return 0, io.EOF
}

func TestAStalledSnapshotDoesNotKeepItsReceiverFromVoting(t *testing.T) {
	withPuppet(t, func(t *testing.T, p *puppet) {
		p.state = make([]byte, 4<<20) // more than the sender buffers
		go func() { _ = p.install(100, 50, io.MultiReader(bytes.NewReader(p.state[1:]), stalledReader{t})) }()
		testcluster.Eventually(t, "the snapshot to begin", func() error {
			if begun, _ := filepath.Glob(filepath.Join(p.peer.settings.path, "snapshots", "*.tmp")); len(begun) == 0 {
				return errors.New("it has not")
			}
			return nil
		})
		p.getElected()
	})
}

func TestAVoterThatMissedAPromotionStillVotes(t *testing.T) {
	withPuppet(t, func(_ *testing.T, p *puppet) {
		// As far as the peer knows, it and the puppet are still catching up.
		p.members = p.members.Clone()
		for i, s := range p.members.Servers {
			if s.ID == p.peerID() || string(s.ID) == p.self.id {
				p.members.Servers[i].Suffrage = raft.Nonvoter
			}
		}
		p.mustInstall(100, 50)
		p.deliver(p.appendAfter(100, 50, 50))
		p.getElected()
	})
}

func TestTransportKeepsPreVoteAndDeclinesTheUnsafePaths(t *testing.T) {
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
		leader := nodes[0]
		var trans raft.Transport = nodes[1].instance().transport
		if _, ok := trans.(raft.WithPreVote); !ok {
			t.Error("raft would turn pre-vote off")
		}
		if _, err := trans.AppendEntriesPipeline(raft.ServerID(leader.id), ""); !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
			t.Errorf("pipelining: %v", err)
		}
		trans.SetHeartbeatHandler(func(raft.RPC) { t.Error("a heartbeat took the fast path") })
		heartbeat := raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, Addr: []byte("x")}, Term: 1}
		if err := leader.instance().transport.AppendEntries(raft.ServerID(nodes[1].id), "", &heartbeat, new(raft.AppendEntriesResponse)); err != nil {
			t.Error(err)
		}
	})
}

// raft backs off after each failed call, so it must see none while a member is merely down.
func TestAnAbsentPeerIsRetriedBelowRaft(t *testing.T) {
	onCluster(t, rareSnapshots, func(t *testing.T, nodes []*node) {
		leader, absent := nodes[0], nodes[1]
		failures := make(chan raft.Observation, 1)
		leader.instance().RegisterObserver(raft.NewObserver(failures, false, func(o *raft.Observation) bool {
			_, failed := o.Data.(raft.FailedHeartbeatObservation)
			return failed
		}))
		absent.stop()
		testcluster.Eventually(t, "many failed dials", func() error {
			var refused int
			if absent.withPort(func(p *port) { refused = p.refused }); refused < 50 {
				return errors.New("too few")
			}
			return nil
		})
		if len(failures) > 0 {
			t.Fatal("raft saw a failure")
		}
		startNode(t, absent.settings)
		nodes[2].stop()
		commitOnAny(t, leader)
	})
}

// A closeWatcher is a snapshot that tells when it is closed.
type closeWatcher struct {
	io.Reader
	closed chan struct{}
}

func (c closeWatcher) Close() error {
	close(c.closed)
	return nil
}

func TestASnapshotIsNotHeldOpenForAnAbsentPeer(t *testing.T) {
	t.Parallel()
	onCluster(t, frequentSnapshots, func(t *testing.T, nodes []*node) {
		leader, absent := nodes[0], nodes[1]
		absent.stop()
		data, failure := closeWatcher{bytes.NewReader(nil), make(chan struct{})}, make(chan error, 1)
		go func() {
			header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(leader.id), Addr: []byte(leader.id)}
			req := &raft.InstallSnapshotRequest{RPCHeader: header, Term: leader.Term()}
			failure <- leader.instance().transport.InstallSnapshot(raft.ServerID(absent.id), "", req, new(raft.InstallSnapshotResponse), data)
		}()
		select {
		case <-data.closed:
		case <-time.After(testcluster.Patience):
			t.Fatal("it is still open")
		}
		startNode(t, absent.settings)
		if err := <-failure; !errors.Is(err, errSnapshotOutdated) {
			t.Fatalf("raft would not open the latest snapshot: %v", err)
		}
	})
}
