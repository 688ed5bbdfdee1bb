package raftnode

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
)

// A bench is a data folder without a node on it.
type bench struct {
	*disk
	t      *testing.T
	cfg    Config
	folder *folder
	id     identity
	leases leaseBook
}

func newBench(t *testing.T, adjust func(*Config)) *bench {
	b := &bench{t: t, cfg: testConfig(t, "n"), id: identity{Node: "n"}}
	b.leases.elapsed = func() time.Duration { return 0 }
	adjust(&b.cfg)
	b.folder = &folder{dir: b.cfg.Dir}
	b.check(b.open())
	b.id.Cluster = "c"
	t.Cleanup(func() {
		if b.disk != nil {
			_ = b.close()
		}
	})
	return b
}

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) open() (err error) {
	b.disk, err = b.folder.openDisk(b.id, &b.cfg, &b.leases)
	return err
}

func (b *bench) append(index, term uint64, header fsm.Header) {
	b.t.Helper()
	b.check(b.anchored.StoreLog(&raft.Log{Index: index, Term: term, Data: (&fsm.Entry{Header: header}).Encode()}))
}

func TestAVoteIsOneWrite(t *testing.T) {
	b := newBench(t, func(*Config) {})
	b.check(b.log.SetUint64([]byte(keyVoteTerm), 5))
	b.check(b.log.Set([]byte(keyVoteCandidate), []byte("old")))
	b.check(b.log.SetUint64([]byte(keyVoteTerm), 6)) // and then a crash
	b.check(b.close())
	b.check(b.open())
	term, _ := b.log.GetUint64([]byte(keyVoteTerm))
	if candidate, _ := b.log.Get([]byte(keyVoteCandidate)); term != 5 || string(candidate) != "old" {
		t.Fatalf("voted for %q in term %d", candidate, term)
	}
}

func TestAnOlderCopyOfTheLogIsRefused(t *testing.T) {
	b := newBench(t, func(*Config) {})
	b.append(1, 2, fsm.Header{Kind: fsm.Claim})
	older, err := os.ReadFile(b.folder.path(logFile))
	b.check(err)
	b.append(2, 2, fsm.Header{Kind: fsm.Claim})
	b.append(3, 2, fsm.Header{Kind: fsm.Claim})
	b.check(b.log.DeleteRange(3, 3))
	b.check(b.close())
	b.check(b.open()) // raft's own truncation is no loss
	b.check(b.close())
	b.check(os.WriteFile(b.folder.path(logFile), older, 0o600))
	if err := b.open(); err == nil || !strings.Contains(err.Error(), logFile) {
		t.Fatalf("got %v", err)
	}
}

func TestALogThatDoesNotLeadToTheSnapshotIsDropped(t *testing.T) {
	for _, c := range []struct{ index, term, wantLast uint64 }{{2, 2, 3}, {2, 3, 0}, {9, 3, 0}} {
		b := newBench(t, func(*Config) {})
		for index := range uint64(3) {
			b.append(index+1, 2, fsm.Header{Kind: fsm.Claim})
		}
		b.check(b.snapshotSaved(c.index, c.term))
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
	if last, _ := b.anchored.LastIndex(); err == nil || last != 9 {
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
	(&machine{b.store, &b.leases, func() {}, b.cfg.Fail}).Apply(&raft.Log{Index: 1, Data: []byte("not an entry")})
	if len(failures) != 2 || !strings.Contains(failures[0].Error(), logFile) {
		t.Fatalf("got %v", failures)
	}
}

func TestANewLeaderWaitsForTheLastRenewal(t *testing.T) {
	b := newBench(t, func(*Config) {})
	waits := func(want bool, when string) {
		t.Helper()
		if (b.leases.remaining() > time.Hour) != want {
			t.Fatalf("%s: the wait is %v", when, b.leases.remaining())
		}
	}
	b.append(1, 2, fsm.Header{Kind: fsm.Renew, Term: 2, Lease: time.Hour})
	b.append(2, 3, fsm.Header{Kind: fsm.Claim, Term: 3})
	waits(true, "after a claim")
	b.append(3, 3, fsm.Header{Kind: fsm.Release, Term: 2})
	waits(true, "after a release from another term")
	b.check(b.close())
	b.leases = leaseBook{elapsed: b.leases.elapsed}
	b.check(b.open())
	waits(true, "after a restart")
	b.append(4, 3, fsm.Header{Kind: fsm.Release, Term: 3})
	waits(false, "after a release")
	b.leases.inherited(fsm.State{Lease: time.Hour})
	waits(true, "after a snapshot")
}
