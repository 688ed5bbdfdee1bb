package datadir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
)

// largeBytes is more than is written or freed in one step.
const largeBytes = 17 << 20

func (b *bench) beginSnapshot(index uint64) raft.SnapshotSink {
	b.t.Helper()
	_, encoder := raft.NewInmemTransport("")
	sink, err := b.snapshots.SnapshotStore.Create(raft.SnapshotVersionMax, index, 2, raft.Configuration{}, 1, encoder)
	b.check(err)
	return sink
}

func (b *bench) largeSnapshot(index uint64) (id string) {
	b.t.Helper()
	sink := b.beginSnapshot(index)
	_, err := sink.Write(make([]byte, largeBytes))
	b.check(errors.Join(err, sink.Close()))
	return sink.ID()
}

// isEmptiedBy reports whether some work truncates a file, where a deletion would leave it whole for its readers.
func (b *bench) isEmptiedBy(path string, work func()) bool {
	b.t.Helper()
	file, err := os.Open(path)
	b.check(err)
	work()
	info, err := file.Stat()
	b.check(errors.Join(err, file.Close()))
	return info.Size() == 0
}

func TestALargeSnapshotIsSyncedBeforeItsEnd(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	sink := b.beginSnapshot(1)
	// A sync goes by the file's name, and a write does not.
	b.check(os.Remove(filepath.Join(b.folder.path(snapshotDir), sink.ID()+unfinishedSnapshot, snapshotStateFile)))
	if _, err := sink.Write(make([]byte, largeBytes)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no sync was tried: %v", err)
	}
	b.check(sink.Cancel())
}

func TestAFormerSnapshotIsFreedInStepsUnlessItIsBeingRead(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	_, body, err := b.snapshots.SnapshotStore.Open(b.largeSnapshot(1))
	b.check(err)
	second := b.largeSnapshot(2)
	if size, err := io.Copy(io.Discard, body); size != largeBytes {
		t.Errorf("a reader got %d bytes (error: %v)", size, err)
	}
	b.check(body.Close())
	if !b.isEmptiedBy(filepath.Join(b.folder.path(snapshotDir), second, snapshotStateFile), func() { b.largeSnapshot(3) }) {
		t.Error("it was freed at once")
	}
	if left, err := os.ReadDir(b.folder.path(snapshotDir)); len(left) != 1 {
		t.Errorf("want only the last snapshot, got %v (error: %v)", left, err)
	}
}

func TestASnapshotThatStaysIsLeftWhole(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	if b.isEmptiedBy(filepath.Join(b.folder.path(snapshotDir), b.largeSnapshot(2), snapshotStateFile), func() { b.largeSnapshot(1) }) {
		t.Error("an earlier snapshot has emptied it")
	}
}

func TestTheCopyForABackupIsFreedInSteps(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	content, release, err := b.BackupIfRoom(t.Context())
	b.check(err)
	outer, _, _ := content.Outer()
	file, _ := outer.(*os.File)
	b.check(file.Truncate(largeBytes))
	if !b.isEmptiedBy(fmt.Sprintf("/proc/self/fd/%d", file.Fd()), release) {
		t.Error("it was freed at once")
	}
}

func TestAFormerLogIsFreedInSteps(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(*Config) {})
	b.vote(2)
	b.fill(1, 17, 2, largeBytes/17)
	if !b.isEmptiedBy(b.folder.path(logFile), func() { b.ShrinkLog(t.Context()) }) {
		t.Error("it was freed at once")
	}
	b.expectAfterStart(1, 17, 2, 2)
}
