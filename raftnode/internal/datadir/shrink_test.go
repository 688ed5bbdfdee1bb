package datadir

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm/op"
)

const lostWrite = "THE LOG HAS LOST A WRITE"

// fill appends entries of a size and a term.
func (b *bench) fill(first, last, term uint64, bytes int) {
	b.t.Helper()
	var entries []*raft.Log
	for index := first; index <= last; index++ {
		entries = append(entries, &raft.Log{Index: index, Term: term, Type: raft.LogNoop, Data: make([]byte, bytes)})
	}
	b.check(b.aligned.StoreLogs(entries))
}

func (b *bench) snapshot(index, term uint64) {
	b.t.Helper()
	_, encoder := raft.NewInmemTransport("")
	sink, err := b.snapshots.Create(raft.SnapshotVersionMax, index, term, raft.Configuration{}, 1, encoder)
	b.check(err)
	b.check(sink.Close())
}

func (b *bench) vote(term uint64) {
	b.t.Helper()
	b.check(errors.Join(b.log.SetUint64([]byte(keyTerm), term), b.log.SetUint64([]byte(keyVoteTerm), term)))
	b.check(b.log.Set([]byte(keyVoteCandidate), []byte("someone")))
}

// expectAfterStart checks the log that a new process finds, even without the high-water mark's second opinion.
func (b *bench) expectAfterStart(first, last, lastTerm, voteTerm uint64) {
	b.t.Helper()
	b.check(errors.Join(b.Close(), os.Remove(b.folder.path(highWaterMarkFile))))
	if err := b.open(); err != nil {
		b.t.Fatalf("%s: %v", lostWrite, err)
	}
	gotFirst, gotLast := b.EntrySizes().Bounds()
	var entry raft.Log
	b.check(b.log.GetLog(gotLast, &entry))
	term, _ := b.log.GetUint64([]byte(keyTerm))
	voted, _ := b.log.GetUint64([]byte(keyVoteTerm))
	if gotFirst != first || gotLast != last || entry.Term != lastTerm || term != voteTerm || voted != voteTerm {
		b.t.Fatalf("%s: it runs from %d to %d of term %d; the term is %d, and the vote's %d", lostWrite, gotFirst, gotLast, entry.Term, term, voted)
	}
	if _, err := os.Stat(b.folder.path(logFile + copySuffix)); !errors.Is(err, fs.ErrNotExist) {
		b.t.Fatalf("the copy is still there (error: %v)", err)
	}
}

func TestTheLogGivesItsSpaceBackWhileItIsUsed(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	b.vote(2)
	b.fill(1, 80, 2, 512<<10)
	b.snapshot(72, 2)
	b.Compact(t.Context(), 70)
	before := b.LogFile()
	var shrinking sync.WaitGroup
	shrinking.Go(func() { b.ShrinkLog(t.Context()) })
	for index := uint64(81); index <= 130; index++ {
		b.fill(index, index, 2, 10)
		b.check(b.log.GetLog(index-10, new(raft.Log)))
	}
	shrinking.Wait()
	if after := b.LogFile(); before.FreeBytes < 69*512<<10 || after.Bytes > before.Bytes/2 || after.FreeBytes > after.Bytes/2 {
		t.Fatalf("the file went from %+v to %+v", before, after)
	}
	b.fill(131, 131, 2, 10)
	b.expectAfterStart(70, 131, 2, 2)
}

func TestACopyOfTheLogLosesNoWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		write                    func(*bench)
		swaps                    bool
		last, lastTerm, voteTerm uint64
	}{
		"an append":      {func(b *bench) { b.fill(4, 4, 2, 10) }, true, 4, 2, 2},
		"a large append": {func(b *bench) { b.fill(4, 6, 2, copyStepBytes) }, false, 6, 2, 2},
		"a vote":         {func(b *bench) { b.vote(3) }, false, 3, 2, 3},
		"a new end":      {func(b *bench) { b.check(b.aligned.DeleteRange(3, 3)); b.fill(3, 3, 3, 10) }, false, 3, 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, func(*Config) {})
			b.vote(2)
			b.fill(1, 3, 2, 10)
			copied, err := b.files.log.beginCopy(b.cfg.Fail)
			b.check(err)
			b.check(copied.step())
			c.write(b)
			swapped, err := copied.swapIfNear()
			b.check(copied.file.Close()) // and then a crash
			b.expectAfterStart(1, c.last, c.lastTerm, c.voteTerm)
			if swapped != c.swaps {
				t.Fatalf("swapped: %v (error: %v)", swapped, err)
			}
		})
	}
}

func TestACopyThatFailsLeavesTheLogInUse(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	b.vote(2)
	b.fill(1, 3, 2, 10)
	b.files.log.path = filepath.Join(b.cfg.Path, "missing", logFile)
	b.ShrinkLog(t.Context())
	b.fill(4, 4, 2, 10)
	b.expectAfterStart(1, 4, 2, 2)
}

func TestCompactionStopsAtTheSnapshot(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	b.vote(2)
	b.fill(1, 3*compactionEntries, 2, 10)
	b.snapshot(2*compactionEntries+5, 2)
	b.Compact(t.Context(), math.MaxUint64)
	b.expectAfterStart(2*compactionEntries+5, 3*compactionEntries, 2, 2)
}

func TestNoSnapshotIsTakenDuringAReplay(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	claim := (&op.Entry{Header: op.Header{Kind: op.Claim, Term: 2}}).Encode()
	_, err := b.Store().Apply(2, 2, claim)
	b.check(err)
	state, _, _, _ := b.ForRaft()
	for index := uint64(1); index <= 2; index++ {
		state.Apply(&raft.Log{Index: index, Term: 2, Data: claim})
		snapshot, err := state.Snapshot()
		if err == nil {
			snapshot.Release()
		}
		if (err == nil) != (index == 2) {
			t.Errorf("after entry %d of 2: %v", index, err)
		}
	}
}
