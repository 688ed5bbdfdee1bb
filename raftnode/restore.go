package raftnode

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
)

// RestoreOptions describe a restore.
type RestoreOptions struct {
	// Source is a backup file, or the data folder of a stopped node.
	Source string
	// Dir is the new data folder. It must be empty or missing.
	Dir string
	// Skip is how far every counter jumps.
	Skip int64
	// Now is a time by which the old cluster had stopped.
	Now time.Time
	// Progress is told how many of the counters are done.
	Progress func(done, total int64)
	// Fail ends the process after a storage error. It must not return.
	Fail func(error)
}

// Restore makes a data folder for a new one-node cluster from a copy of an old
// one, and returns its state. raft's own RecoverCluster and Restore will not do:
// they keep the copy's values, and IDs have been issued since.
func Restore(opts RestoreOptions) (state fsm.State, err error) {
	info, err := os.Stat(opts.Source)
	if err != nil {
		return state, fmt.Errorf("cannot read the source: %w; give a backup file or a stopped node's data folder", err)
	}
	f, err := createFolder(opts.Dir)
	if err != nil {
		return state, err
	}
	defer func() { err = errors.Join(err, f.lock.Close()) }()
	names, err := f.lock.Readdirnames(0)
	if err != nil || slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
		return state, fmt.Errorf("%s is not empty; give --data a new or empty folder", opts.Dir)
	}
	defer func() {
		if err != nil {
			for _, name := range []string{logFile, storeFile, snapshotDir} {
				_ = os.RemoveAll(f.path(name)) // what stays is refused, having no identity
			}
		}
	}()

	self := Member{ID: randomID()}
	store, err := fsm.Open(f.path(storeFile), self.ID, func(err error) { opts.Fail(storageError(err)) })
	if err != nil {
		return state, storageError(err)
	}
	if info.IsDir() {
		err = loadSurvivor(store, opts.Source)
	} else {
		err = loadBackup(store, opts.Source)
	}
	if err == nil {
		total := store.State().Keys
		store.Skip(opts.Skip, opts.Now, func(done int64) { opts.Progress(done, total) })
		err = cmp.Or(f.createLog(self.ID), f.writeFirstSnapshot(store, self))
	}
	if err = errors.Join(err, store.Close()); err != nil {
		return state, err
	}
	// The identity comes last, so a restore that is cut short leaves nothing that would start.
	return store.State(), f.writeIdentity(identity{Format: fsm.Format, Node: self.ID, Cluster: clusterID([]Member{self})})
}

func loadBackup(store *fsm.Store, path string) error {
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		_, err = store.Restore(file)
	}
	if errors.As(err, new(fsm.NewerFormatError)) {
		return unusable(path, err)
	} else if err != nil {
		return fmt.Errorf("cannot restore from %s: %w; use another backup", path, err)
	}
	return nil
}

// loadSurvivor replays a stopped node's snapshot and whole log. A leader has one
// batch in flight at a time, so only the last one may be uncommitted.
func loadSurvivor(store *fsm.Store, dir string) (err error) {
	f, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.lock.Close()) }()
	if _, err := os.Stat(f.path(identityFile)); err != nil {
		return fmt.Errorf("%s is not an incrd data folder; give a backup file or a stopped node's --data folder", dir)
	}
	id, err := f.readIdentity()
	if err != nil {
		return err
	}
	var lastRenewal uint64
	h, err := f.openHistory(id.Node, true, func(entry *raft.Log) error {
		if entry.Type != raft.LogCommand {
			return nil
		}
		header, err := fsm.DecodeHeader(entry.Data)
		if header.Kind == fsm.Renew || header.Kind == fsm.Release {
			lastRenewal = entry.Index
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.log.Close()) }()
	if h.lastIndex() == 0 {
		return fmt.Errorf("%s has never held a cluster's data; use a survivor's folder or a backup", dir)
	}
	if h.snapshot.ID != "" {
		var body io.ReadCloser
		if _, body, err = openSnapshot(h.snapshots, h.snapshot.ID); err == nil {
			_, err = store.Restore(body)
			err = errors.Join(err, body.Close())
		}
		if err != nil {
			return unusable(f.path(snapshotDir), err)
		}
	}
	if stale, err := divergent(h.log, h.snapshot.Index, h.snapshot.Term); err != nil || stale {
		return err
	}
	for index := h.snapshot.Index + 1; index <= h.reached.LastIndex && err == nil; index++ {
		var entry raft.Log
		switch err = readEntry(h.log, index, &entry); {
		case err != nil || entry.Type != raft.LogCommand:
		case index == lastRenewal:
			err = store.ApplyUncertain(index, entry.Term, entry.Data)
		default:
			_, err = store.Apply(index, entry.Term, entry.Data)
		}
	}
	return err
}

func (f *folder) writeFirstSnapshot(store *fsm.Store, self Member) error {
	files, err := raft.NewFileSnapshotStore(f.dir, 1, io.Discard)
	if err != nil {
		return err
	}
	snapshots := checkedSnapshots{files, func(uint64, uint64) error { return nil }, func(error) {}}
	members := raft.Configuration{Servers: []raft.Server{{Suffrage: raft.Voter, ID: raft.ServerID(self.ID), Address: self.encode()}}}
	_, encoder := raft.NewInmemTransport("")
	// Term 0 lies before any that the new cluster will have.
	sink, err := snapshots.Create(raft.SnapshotVersionMax, 1, 0, members, 1, encoder)
	if err != nil {
		return err
	}
	if err := (machineSnapshot{store.Snapshot(), store}).Persist(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
