package datadir

import (
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/raftnode/tenure"
)

// A bench is a member's data folder without Raft on it.
type bench struct {
	*Dir
	t      *testing.T
	cfg    Config
	leases *tenure.Book
}

func newBench(t *testing.T, adjust func(*Config)) *bench {
	b := &bench{t: t, cfg: Config{
		Path: t.TempDir(), Log: slog.New(slog.DiscardHandler), Fail: func(err error) { panic(err) },
		WrapLog:       func(s LogStore) LogStore { return s },
		WrapSnapshots: func(s raft.SnapshotStore) raft.SnapshotStore { return s },
	}}
	adjust(&b.cfg)
	b.check(b.open())
	b.Bind("c", nil)
	t.Cleanup(func() {
		if b.Dir != nil {
			_ = b.Close()
		}
	})
	return b
}

// open starts with nothing in memory, as a new process does.
func (b *bench) open() (err error) {
	b.leases = &tenure.Book{Elapsed: func() time.Duration { return 0 }}
	b.cfg.Leases = b.leases
	b.Dir, err = Open(b.cfg)
	return err
}

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) append(index, term uint64, header op.Header) {
	b.t.Helper()
	b.check(b.aligned.StoreLog(&raft.Log{Index: index, Term: term, Data: (&op.Entry{Header: header}).Encode()}))
}

func TestAVoteIsOneWrite(t *testing.T) {
	b := newBench(t, func(*Config) {})
	b.check(b.log.SetUint64([]byte(keyVoteTerm), 5))
	b.check(b.log.Set([]byte(keyVoteCandidate), []byte("old")))
	b.check(b.log.SetUint64([]byte(keyVoteTerm), 6)) // and then a crash
	b.check(b.Close())
	b.check(b.open())
	term, _ := b.log.GetUint64([]byte(keyVoteTerm))
	if candidate, _ := b.log.Get([]byte(keyVoteCandidate)); term != 5 || string(candidate) != "old" {
		t.Fatalf("voted for %q in term %d", candidate, term)
	}
}

func TestAnOlderCopyOfTheLogIsRefused(t *testing.T) {
	b := newBench(t, func(*Config) {})
	b.append(1, 2, op.Header{Kind: op.Claim})
	older, err := os.ReadFile(b.folder.path(logFile))
	b.check(err)
	b.append(2, 2, op.Header{Kind: op.Claim})
	b.append(3, 2, op.Header{Kind: op.Claim})
	b.check(b.log.DeleteRange(3, 3))
	b.check(b.Close())
	b.check(b.open()) // raft's own truncation is no loss
	b.check(b.Close())
	b.check(os.WriteFile(b.folder.path(logFile), older, 0o600))
	if err := b.open(); err == nil || !strings.Contains(err.Error(), logFile) {
		t.Fatalf("got %v", err)
	}
}

func TestALogThatDoesNotLeadToTheSnapshotIsDropped(t *testing.T) {
	for _, c := range []struct{ index, term, wantLast uint64 }{{2, 2, 3}, {2, 3, 0}, {9, 3, 0}} {
		b := newBench(t, func(*Config) {})
		for index := range uint64(3) {
			b.append(index+1, 2, op.Header{Kind: op.Claim})
		}
		b.check(b.snapshotSaved(raft.SnapshotMeta{Index: c.index, Term: c.term}))
		if last, _ := b.log.LastIndex(); last != c.wantLast {
			t.Errorf("%+v: the log ends at %d", c, last)
		}
	}
}

func TestAnOvertakenSnapshotIsDropped(t *testing.T) {
	b := newBench(t, func(*Config) {})
	_, encoder := raft.NewInmemTransport("")
	begin := func(index uint64) raft.SnapshotSink {
		sink, err := b.snapshots.Create(raft.SnapshotVersionMax, index, 2, raft.Configuration{}, 1, encoder)
		b.check(err)
		return sink
	}
	own, installed := begin(5), begin(9)
	b.check(installed.Close())
	err := own.Close()
	if last, _ := b.aligned.LastIndex(); err == nil || last != 9 {
		t.Fatalf("raft would see a log that ends at %d (error: %v)", last, err)
	}
}

type fullDisk struct{ LogStore }

func (fullDisk) StoreLogs([]*raft.Log) error { return errors.New("no space") }

func TestAStorageErrorStopsTheNode(t *testing.T) {
	var failures []error
	b := newBench(t, func(cfg *Config) {
		cfg.WrapLog = func(s LogStore) LogStore { return fullDisk{s} }
		cfg.Fail = func(err error) { failures = append(failures, err) }
	})
	_ = b.log.StoreLog(&raft.Log{Index: 1, Type: raft.LogNoop})
	state, _, _, _ := b.ForRaft()
	state.Apply(&raft.Log{Index: 1, Data: []byte("not an entry")})
	if len(failures) != 2 || !strings.Contains(failures[0].Error(), logFile) {
		t.Fatalf("got %v", failures)
	}
}

func TestANewLeaderWaitsForTheLastRenewal(t *testing.T) {
	b := newBench(t, func(*Config) {})
	waits := func(want bool, when string) {
		t.Helper()
		if (b.leases.Remaining() > time.Hour) != want {
			t.Fatalf("%s: the wait is %v", when, b.leases.Remaining())
		}
	}
	b.append(1, 2, op.Header{Kind: op.Renew, Term: 2, Lease: time.Hour})
	b.append(2, 3, op.Header{Kind: op.Claim, Term: 3})
	waits(true, "after a claim")
	b.append(3, 3, op.Header{Kind: op.Release, Term: 2})
	waits(true, "after a release from another term")
	b.check(b.Close())
	b.check(b.open())
	waits(true, "after a restart")
	b.append(4, 3, op.Header{Kind: op.Release, Term: 3})
	waits(false, "after a release")
	b.leases.Inherited(fsm.State{Lease: time.Hour})
	waits(true, "after a snapshot")
}

func TestTheIdentityKeepsItsFirstClusterAndTakesTheActiveFormat(t *testing.T) {
	b := newBench(t, func(*Config) {})
	node := b.NodeID()
	if existing := b.Bind("other", nil); existing != "c" {
		t.Fatalf("it belonged to %q", existing)
	}
	state, _, _, _ := b.ForRaft()
	activation := op.Entry{Header: op.Header{Kind: op.Activate, Term: 2}, Format: dataformat.V2}
	state.Apply(&raft.Log{Index: 1, Term: 2, Data: activation.Encode()})
	if id, err := b.folder.readIdentity(); err != nil || id.Node != node || id.Cluster != "c" || id.Format != 2 {
		t.Fatalf("the file has %+v (error: %v)", id, err)
	}
}
