package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// Config describes a data folder.
type Config struct {
	Path string
	// Alone means that the node has no cluster to join, so the folder must already belong to one.
	Alone  bool
	Leases Leases
	Log    *slog.Logger
	// Fail ends the process after a storage error. Fail must not return.
	Fail func(error)
	// WrapLog and WrapSnapshots let tests inject faults between the checks and the files.
	WrapLog       func(LogStore) LogStore
	WrapSnapshots func(raft.SnapshotStore) raft.SnapshotStore
}

// Leases is told of every entry and snapshot in the folder, since any of them may carry a leader lease.
type Leases interface {
	// Stored is called for a command that has just been stored, or found by Open. term is the entry's Raft term.
	Stored(header op.Header, term, index uint64)
	// Inherited is called with the state of a snapshot that has just been loaded.
	Inherited(fsm.State)
}

// A Dir is the open data folder of a running node.
type Dir struct {
	cfg    Config
	folder *folder

	identity   atomic.Pointer[identity]
	identityMu sync.Mutex // held while identity and its file are replaced

	files     *raftFiles
	log       *checkedLog
	aligned   *alignedLog
	snapshots *checkedSnapshots
	store     *fsm.Store
	backups   *semaphore.Weighted // counts the open Backups

	compactMu    sync.Mutex // guards newest, and is held while the log is compacted or aligned
	newest       raft.SnapshotMeta
	snapshotKeys atomic.Int64
	// snapshotBytes is newest.Size, and snapshotGrownBytes the store's GrownBytes at the latest snapshot.
	snapshotBytes, snapshotGrownBytes atomic.Int64

	room   atomic.Pointer[room]
	roomMu sync.Mutex // held while room is measured
}

// Open locks a data folder and checks it. Unless the node is alone, an empty or missing folder becomes a blank node's.
func Open(cfg Config) (*Dir, error) {
	lock := createFolder
	if cfg.Alone {
		lock = lockFounded
	}
	f, err := lock(cfg.Path)
	if err != nil {
		return nil, err
	}
	d := &Dir{cfg: cfg, folder: f, backups: semaphore.NewWeighted(maxBackups)}
	d.room.Store(&unmeasured)
	if err := d.open(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dir) open() error {
	id, err := d.folder.identify()
	if err != nil {
		return err
	}
	d.identity.Store(&id)
	d.freeSpace()
	if id.Cluster == "" {
		if err := d.folder.createLog(id.Node); err != nil {
			return fmt.Errorf("cannot create %s: %w; check the disk and its free space", d.folder.path(logFile), err)
		}
	}
	if err := d.openRaftStores(); err != nil {
		return err
	}
	if err := d.openStore(); err != nil {
		return err
	}
	d.stampFormat()
	d.MeasureDisk()
	return nil
}

// freeSpace comes before a start's first write, since a full disk may be why the last process ended.
func (d *Dir) freeSpace() {
	leftovers, _ := fs.Glob(os.DirFS(d.folder.path(snapshotDir)), "*"+unfinishedSnapshot)
	for _, name := range leftovers {
		_ = os.RemoveAll(filepath.Join(d.folder.path(snapshotDir), name)) // only wasted space
	}
	for _, name := range []string{logFile, storeFile} {
		_ = os.Remove(d.folder.path(name + copySuffix)) // likewise
	}
	if d.folder.releaseReserve() {
		d.cfg.Log.Warn("the disk is nearly full, so the node starts on its reserve; enlarge the disk, or delete keys", "data", d.cfg.Path)
	}
}

func (d *Dir) openRaftStores() error {
	noteLease := func(entry *raft.Log, header op.Header) { d.cfg.Leases.Stored(header, entry.Term, entry.Index) }
	files, err := d.folder.openRaftFiles(d.NodeID(), false, noteLease)
	if err != nil {
		return err
	}
	d.files = files
	files.log.format = func() dataformat.Version { return dataformat.Version(d.identity.Load().Format) }
	// The last process may have died before syncing the WAL's last record. The checkpoint makes the record durable.
	if err := files.log.revise(files.log.endWAL); err != nil {
		return storageError(fmt.Errorf("%s: %w", files.log.path, err))
	}
	failIn := func(name string) func(error) {
		return func(err error) { d.failStorage(fmt.Errorf("%s: %w", d.folder.path(name), err)) }
	}
	d.log = &checkedLog{LogStore: d.cfg.WrapLog(files.log), stored: noteLease, fail: failIn(logFile)}
	d.aligned = &alignedLog{LogStore: &cachedLog{LogStore: d.log}}
	paced := &pacedSnapshots{SnapshotStore: files.snapshots, dir: d.folder.path(snapshotDir)}
	d.snapshots = &checkedSnapshots{SnapshotStore: d.cfg.WrapSnapshots(paced), saved: d.snapshotSaved, fail: failIn(snapshotDir)}
	d.log.highWater, err = createHighWaterMark(d.folder.path(highWaterMarkFile), files.reached)
	if err != nil {
		return storageError(err)
	}
	return d.snapshotSaved(files.snapshot)
}

// openStore opens the store's file. The snapshot and the log determine its content, so a damaged or obsolete file is
// rebuilt.
func (d *Dir) openStore() (err error) {
	path := d.folder.path(storeFile)
	lostEntries := unusable(d.folder.path(logFile), errors.New("it has lost entries that were applied"))
	d.store, err = fsm.Open(path, d.NodeID(), d.failStorage)
	switch {
	case errors.Is(err, fsm.ErrDamaged):
		d.cfg.Log.Warn("rebuilding a damaged file from the snapshot and the log", "file", path, "cause", err)
		err = d.emptyStore()
	case errors.Is(err, fsm.ErrObsolete):
		// Such a file still shows how far the log had come.
		if state, err := fsm.PeekState(path, d.NodeID()); err == nil && state.Applied > d.files.lastIndex() {
			return lostEntries
		}
		d.cfg.Log.Info("rebuilding a file from the snapshot and the log", "file", path, "cause", err)
		err = d.emptyStore()
	}
	if err != nil {
		return unusable(path, err)
	}
	if d.store.State().Applied > d.files.lastIndex() {
		return lostEntries
	}
	return nil
}

func (d *Dir) emptyStore() (err error) {
	path := d.folder.path(storeFile)
	if err = os.Remove(path); err == nil {
		d.store, err = fsm.Open(path, d.NodeID(), d.failStorage)
	}
	return err
}

func (d *Dir) failStorage(err error) { d.cfg.Fail(storageError(err)) }

func (d *Dir) snapshotSaved(meta raft.SnapshotMeta) error {
	if err := d.log.highWater.update(func(m *highWaterMark) { m.SnapshotIndex = max(m.SnapshotIndex, meta.Index) }); err != nil {
		return err
	}
	d.compactMu.Lock()
	defer d.compactMu.Unlock()
	d.newest = meta
	d.snapshotBytes.Store(meta.Size)
	return d.aligned.alignWith(meta.Index, meta.Term)
}

// Store is this node's copy of the state.
func (d *Dir) Store() *fsm.Store { return d.store }

// ActiveFormat is the cluster's data format, as far as this node has applied the log.
func (d *Dir) ActiveFormat() dataformat.Version { return d.store.State().Format }

// Epoch is the store's epoch.
func (d *Dir) Epoch() int64 { return d.store.Epoch() }

// ForRaft returns the storage for a new instance of raft. Any earlier instance must have stopped.
func (d *Dir) ForRaft() (raft.FSM, raft.LogStore, raft.StableStore, raft.SnapshotStore) {
	d.aligned.outdated.Store(false)
	return &raftFSM{Dir: d}, d.aligned, d.log, d.snapshots
}

// RaftOutdated reports whether raft remembers entries that a snapshot has replaced, and must therefore be restarted.
func (d *Dir) RaftOutdated() bool { return d.aligned.outdated.Load() }

// Close closes the files and unlocks the folder. Raft must have stopped.
func (d *Dir) Close() (err error) {
	if d.store != nil {
		err = d.store.Close()
	}
	if d.log != nil && d.log.highWater != nil {
		err = errors.Join(err, d.log.highWater.file.Close())
	}
	if d.files != nil {
		log := d.files.log
		err = errors.Join(err, log.revise(log.endWAL), log.Close())
	}
	return errors.Join(err, d.folder.lock.Close())
}
