package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/incrd/incrd/internal/boltfile"
	"github.com/incrd/incrd/internal/durable"
)

// raftFiles are a folder's log and newest snapshot, checked from end to end.
type raftFiles struct {
	log       *boltLog
	snapshots raft.SnapshotStore
	snapshot  raft.SnapshotMeta
	// firstIndex is the log's first entry, or 0. reached is how far the files had come when they were opened.
	firstIndex uint64
	reached    highWaterMark
}

// createLog gives a blank node an empty log.
func (f *folder) createLog(node string) error {
	if err := errors.Join(os.RemoveAll(f.path(logFile)), os.RemoveAll(f.path(highWaterMarkFile))); err != nil {
		return err
	}
	// raft would create this folder readable by all users.
	if err := os.MkdirAll(f.path(snapshotDir), 0o700); err != nil {
		return err
	}
	log, err := raftboltdb.New(raftboltdb.Options{Path: f.path(logFile), BoltOptions: boltfile.Options(0)})
	if err != nil {
		return err
	}
	return errors.Join(writeValue(log, keyOwner, []byte(node)), log.Close(), durable.Sync(f.dir))
}

// openRaftFiles checks the log and the snapshot, and passes each command to visit.
func (f *folder) openRaftFiles(node string, readOnly bool, visit commandVisitor) (*raftFiles, error) {
	r := new(raftFiles)
	var err error
	if readOnly {
		r.snapshots = readOnlySnapshots(f.path(snapshotDir))
	} else {
		r.snapshots, err = raft.NewFileSnapshotStore(f.dir, 1, io.Discard)
	}
	if err != nil {
		// raft has only tried to create a test file, so the error is no sign of damage.
		return nil, fmt.Errorf("cannot write to %s: %w; check the disk, its free space and the folder's owner", f.path(snapshotDir), err)
	}
	// A copy of the data folder may omit an empty snapshots folder. The high-water mark shows if a snapshot is missing.
	if _, err := os.Stat(f.path(snapshotDir)); !errors.Is(err, fs.ErrNotExist) {
		r.snapshot, err = newestSnapshot(f.path(snapshotDir), r.snapshots)
		if err != nil {
			return nil, err
		}
	}
	path := f.path(logFile)
	if err := boltfile.Check(path); err != nil {
		return nil, unusable(path, err)
	}
	r.log = &boltLog{path: path}
	r.log.file, err = openLogFile(path, readOnly)
	if err != nil {
		return nil, unusable(path, err)
	}
	// A damaged high-water mark reads as zero. Only a check is lost, and Open writes a new mark.
	highWater, _ := readHighWaterMark(f.path(highWaterMarkFile))
	err = r.scan(node, visit)
	switch {
	case errors.As(err, new(walError)):
		err = unusable(f.path(walFile), err)
	case err != nil:
		err = unusable(path, err)
	case r.snapshot.Index < highWater.SnapshotIndex || r.firstIndex > r.snapshot.Index+1:
		err = unusable(f.path(snapshotDir), errors.New("the latest snapshot is missing"))
	case r.lastIndex() < highWater.LastIndex && r.log.hasWALSalt():
		err = unusable(f.path(walFile), entryMissing(f.path(walFile), r.lastIndex()+1))
	case r.lastIndex() < highWater.LastIndex || r.reached.Term < highWater.Term || r.reached.VoteTerm < highWater.VoteTerm:
		err = unusable(path, errors.New("it has lost its latest writes"))
	}
	if err != nil {
		return nil, errors.Join(err, r.log.Close())
	}
	return r, nil
}

func (r *raftFiles) lastIndex() uint64 { return max(r.reached.LastIndex, r.snapshot.Index) }

func (r *raftFiles) scan(node string, visit commandVisitor) (err error) {
	// raft-boltdb panics on a missing bucket or a malformed key.
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.New("its buckets are not a Raft log's")
		}
	}()
	if owner, err := readValue(r.log, keyOwner); err != nil || string(owner) != node {
		return errors.New("it is not this node's log")
	}
	if err := r.log.loadWAL(); err != nil {
		return err
	}
	var errs [4]error
	r.firstIndex, errs[0] = r.log.FirstIndex()
	r.reached.LastIndex, errs[1] = r.log.LastIndex()
	r.reached.Term, _, errs[2] = readNumbered(r.log, keyTerm)
	r.reached.VoteTerm, _, errs[3] = readNumbered(r.log, keyVote)
	r.reached.SnapshotIndex = r.snapshot.Index
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	for index := r.firstIndex; r.reached.LastIndex > 0 && index <= r.reached.LastIndex; index++ {
		var entry raft.Log
		err = readEntry(r.log, index, &entry)
		if err == nil {
			err = visit.ifCommand(&entry)
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", index, err)
		}
		r.log.sizes.Append(index, len(entry.Data))
	}
	return nil
}
