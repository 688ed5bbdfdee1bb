package datadir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
)

// loadSurvivor replays the snapshot and the whole log of a stopped node into store. A leader has one batch in flight at
// a time, so only the log's last batch may be uncommitted. The batch is applied as uncertain, unless the node was the
// only voter or is known to have applied the batch.
func loadSurvivor(store *fsm.Store, dir string, hold []string, progress func(done, total int64)) (err error) {
	f, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.lock.Close()) }()
	if f.restoreUnfinished() {
		return fmt.Errorf("a restore into %s did not finish, so it holds no copy; give the source of that restore", dir)
	}
	if !IsDataFolder(dir) {
		return fmt.Errorf("%s is not an incrd data folder; give a backup file, a --backup-to folder that has backups, or a stopped node's --data folder", dir)
	}
	id, err := f.readIdentity()
	if err != nil {
		return err
	}
	var lastRenewal uint64
	files, err := f.openRaftFiles(id.Node, true, func(entry *raft.Log, header op.Header) {
		if header.Kind == op.Renew || header.Kind == op.Release {
			lastRenewal = entry.Index
		}
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, files.log.Close()) }()
	if files.lastIndex() == 0 {
		return fmt.Errorf("%s has never held a cluster's data; use a survivor's folder or a backup", dir)
	}
	if files.snapshot.ID != "" {
		var body io.ReadCloser
		_, body, err = openSnapshot(files.snapshots, files.snapshot.ID)
		if err == nil {
			_, err = store.Restore(&meteredReader{in: body, total: files.snapshot.Size, progress: progress})
			err = errors.Join(err, body.Close())
		}
		if err != nil {
			return unusable(f.path(snapshotDir), err)
		}
	}
	if stale, err := divergent(files.log, files.snapshot.Index, files.snapshot.Term); err != nil || stale {
		return err
	}
	members := files.snapshot.Configuration
	for index := files.snapshot.Index + 1; index <= files.reached.LastIndex && err == nil; index++ {
		var entry raft.Log
		err = readEntry(files.log, index, &entry)
		switch {
		case err == nil && entry.Type == raft.LogConfiguration:
			members = raft.DecodeConfiguration(entry.Data)
		case err != nil || entry.Type != raft.LogCommand:
		case index == lastRenewal && !isOnlyVoter(members, id.Node) && index > f.knownCommitted(id.Node):
			err = store.ApplyUncertain(index, entry.Term, entry.Data, hold)
		default:
			_, err = store.Apply(index, entry.Term, entry.Data)
		}
	}
	return err
}

// isOnlyVoter reports whether a node is a majority by itself, so that every stored entry is committed.
func isOnlyVoter(members raft.Configuration, node string) bool {
	voters := slices.DeleteFunc(slices.Clone(members.Servers), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
	return len(voters) == 1 && string(voters[0].ID) == node
}

// knownCommitted is the last entry that a stopped node is known to have applied. The high-water mark has the index at
// once, but may lose it in a power cut or a restart. The store's file lags, but keeps it. An unreadable file is
// ignored.
func (f *folder) knownCommitted(node string) (index uint64) {
	if m, err := readHighWaterMark(f.path(highWaterMarkFile)); err == nil {
		index = m.Committed
	}
	if state, err := fsm.PeekState(f.path(storeFile), node); err == nil {
		index = max(index, state.Applied)
	}
	return index
}

// readOnlySnapshots reads the folder of raft's file snapshot store. raft's own code writes a test file on opening, and
// a survivor's disk may be full, read-only or failing. raft's CRC goes unchecked, as incrd's checksums cover the same
// data.
type readOnlySnapshots string

func (readOnlySnapshots) Create(raft.SnapshotVersion, uint64, uint64, raft.Configuration, uint64, raft.Transport) (raft.SnapshotSink, error) {
	return nil, errors.ErrUnsupported
}

// List gives the snapshots whose metadata is readable, newest first.
func (dir readOnlySnapshots) List() (list []*raft.SnapshotMeta, err error) {
	entries, err := os.ReadDir(string(dir))
	for _, entry := range entries {
		if meta, err := dir.meta(entry.Name()); err == nil && !strings.HasSuffix(entry.Name(), unfinishedSnapshot) {
			list = append(list, meta)
		}
	}
	slices.SortFunc(list, func(a, b *raft.SnapshotMeta) int {
		return cmp.Or(cmp.Compare(b.Term, a.Term), cmp.Compare(b.Index, a.Index), cmp.Compare(b.ID, a.ID))
	})
	return list, err
}

func (dir readOnlySnapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, err := dir.meta(id)
	if err != nil {
		return nil, nil, err
	}
	body, err := os.Open(filepath.Join(string(dir), id, snapshotStateFile))
	if err != nil {
		return nil, nil, err
	}
	return meta, body, nil
}

func (dir readOnlySnapshots) meta(id string) (*raft.SnapshotMeta, error) {
	text, err := os.ReadFile(filepath.Join(string(dir), id, "meta.json"))
	if err != nil {
		return nil, err
	}
	meta := new(raft.SnapshotMeta)
	return meta, json.Unmarshal(text, meta)
}

// IsDataFolder reports whether a folder has a node's identity.
func IsDataFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, identityFile))
	return err == nil
}
