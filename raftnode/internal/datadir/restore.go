package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// RestoreOptions describe a restore.
type RestoreOptions struct {
	// Source is a backup file, or the data folder of a stopped node.
	Source string
	// Stream, if set, is read as a backup of StreamBytes. Source then only names it in messages.
	Stream      io.Reader
	StreamBytes int64
	// Dir is the new data folder, and must be empty, missing, or left by an unfinished restore.
	Dir string
	// Skip is how far every counter jumps.
	Skip int64
	// Hold has patterns of further keys to hold. Like gapless keys, they get no skip and wait for a raise.
	Hold []string
	// Now is a time by which the old cluster had stopped.
	Now time.Time
	// Reading reports how many bytes of the source are loaded, and then Skipping how many counters have jumped.
	Reading, Skipping func(done, total int64)
	// Recovered, if set, is given the source's state before the skip, and the keys that need an operator.
	Recovered func(copied fsm.State, keys fsm.Recovered)
	// Fail ends the process after a storage error. Fail must not return.
	Fail func(error)
}

// Restore makes a data folder for a new one-node cluster from a copy of an old cluster, and returns the new state.
// raft's RecoverCluster and Restore will not do: they keep the copy's values, although IDs have been issued since. A
// copy dated more than clockTolerance after opts.Now is refused.
func Restore(opts RestoreOptions, clockTolerance time.Duration) (state fsm.State, err error) {
	var info fs.FileInfo
	if opts.Stream == nil {
		info, err = os.Stat(opts.Source)
	}
	if err != nil {
		return state, fmt.Errorf("cannot read the source: %w; give a backup file or a stopped node's data folder", err)
	}
	missing, inside := inspectTarget(opts.Dir, info)
	if inside {
		return state, fmt.Errorf("%s is the source or lies inside it; give --data a new folder elsewhere", opts.Dir)
	}
	defer func() {
		for _, dir := range missing {
			if err != nil {
				_ = os.Remove(dir) // only if it is empty
			}
		}
	}()
	f, err := createFolder(opts.Dir)
	if err != nil {
		return state, err
	}
	defer func() { err = errors.Join(err, f.lock.Close()) }()
	rerun := f.restoreUnfinished()
	if err := f.beginRestore(); err != nil {
		return state, err
	}
	defer func() {
		// After a failed rerun the marker stays, so the folder still refuses to start. An empty one would count from 1.
		if err != nil && f.discardRestored() == nil && !rerun {
			_ = os.Remove(f.path(restoringFile))
		}
	}()

	self := peer.Member{ID: randomID()}
	store, err := fsm.Open(f.path(storeFile), self.ID, func(err error) { opts.Fail(restoreStorageError(err)) })
	if err != nil {
		return state, restoreStorageError(err)
	}
	err = load(store, &opts, info, clockTolerance)
	if err == nil {
		err = skipAhead(store, &opts)
	}
	if err == nil {
		err = cmp.Or(f.createLog(self.ID), f.writeFirstSnapshot(store, self))
	}
	err = errors.Join(err, store.Close())
	if err != nil {
		return state, err
	}
	state = store.State()
	return state, f.finishRestore(identity{Format: uint64(state.Format), Node: self.ID, Cluster: peer.ClusterID([]peer.Member{self}, site.None)})
}

// skipAhead moves a loaded copy past every ID that the old cluster may have issued since.
func skipAhead(store *fsm.Store, opts *RestoreOptions) error {
	copied := store.State()
	recovered, err := store.Recover(fsm.Recovery{
		Skip: opts.Skip, Now: latestTime(copied, opts.Now), Hold: opts.Hold, Seed: op.NewSeed(),
		Progress: func(done int64) { opts.Skipping(done, copied.Keys) },
	})
	if err == nil && opts.Recovered != nil {
		opts.Recovered(copied, recovered)
	}
	return err
}

// latestTime bounds the old store's time at the moment when the cluster stopped. A store whose time was ahead of the
// clocks kept advancing at half speed until they caught up. A moment in the future is the operator's own bound.
func latestTime(copied fsm.State, stopped time.Time) time.Time {
	sinceMs := stopped.UnixMilli() - (copied.NowMs - copied.LeadMs)
	if stopped.After(time.Now()) || sinceMs >= 2*copied.LeadMs {
		return stopped
	}
	return time.UnixMilli(copied.NowMs + sinceMs/2)
}

// inspectTarget lists the missing folders on the path to dir, deepest first. inside reports whether dir is source or
// lies within source. source may be nil.
func inspectTarget(dir string, source fs.FileInfo) (missing []string, inside bool) {
	dir, _ = filepath.Abs(dir) // if this fails, so does creating dir
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, dir)
		} else if info, err := os.Stat(dir); err == nil && os.SameFile(info, source) {
			return nil, true
		}
	}
	return missing, false
}

func load(store *fsm.Store, opts *RestoreOptions, source fs.FileInfo, clockTolerance time.Duration) (err error) {
	if opts.Stream == nil && source.IsDir() {
		err = loadSurvivor(store, opts.Source, opts.Hold, opts.Reading)
	} else {
		err = loadBackup(store, opts, source)
	}
	if damage, ok := errors.AsType[damageError](err); ok {
		return fmt.Errorf("%s is damaged (%w); restore from another survivor's folder or a backup", damage.path, damage.cause)
	}
	// A clock that is behind the copy cannot tell how far Snowflakes and dates have moved since.
	if copied := time.UnixMilli(store.State().NowMs); err == nil && copied.After(opts.Now.Add(clockTolerance)) {
		return fmt.Errorf("the copy dates from %s, which is ahead of this clock; correct the clock, "+
			"or give --not-before that time plus the time since the copy was made", copied.UTC().Format(time.RFC3339))
	}
	return err
}

type meteredReader struct {
	in          io.Reader
	done, total int64
	progress    func(done, total int64)
}

func (r *meteredReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	r.done += int64(n)
	r.progress(r.done, r.total)
	return n, err
}

func loadBackup(store *fsm.Store, opts *RestoreOptions, source fs.FileInfo) error {
	path, in, size := opts.Source, opts.Stream, opts.StreamBytes
	if in == nil {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("cannot restore from %s: %w; use another backup", path, err)
		}
		defer func() { _ = file.Close() }()
		in, size = file, source.Size()
	}
	_, err := store.Restore(&meteredReader{in: in, total: size, progress: opts.Reading})
	switch {
	case errors.As(err, new(dataformat.NewerError)):
		return unusable(path, err)
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("cannot load %s: %w; give --data a folder with more room", path, err)
	case err != nil:
		return fmt.Errorf("cannot restore from %s: %w; use another backup", path, err)
	}
	return nil
}

func (f *folder) writeFirstSnapshot(store *fsm.Store, self peer.Member) error {
	files, err := raft.NewFileSnapshotStore(f.dir, 1, io.Discard)
	if err != nil {
		return err
	}
	snapshots := checkedSnapshots{SnapshotStore: files, saved: func(raft.SnapshotMeta) error { return nil }, fail: func(error) {}}
	members := raft.Configuration{Servers: []raft.Server{{Suffrage: raft.Voter, ID: raft.ServerID(self.ID), Address: raft.ServerAddress(self.Encode())}}}
	_, encoder := raft.NewInmemTransport("")
	// Term 0 is before every term of the new cluster, and 2 is the lowest index for which alignedLog has a dummy entry.
	sink, err := snapshots.Create(raft.SnapshotVersionMax, 2, 0, members, 2, encoder)
	if err != nil {
		return err
	}
	if err := (fsmSnapshot{store.Snapshot(), store}).Persist(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
