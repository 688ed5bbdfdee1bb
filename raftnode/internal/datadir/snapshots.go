package datadir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/codec"
)

// checkedSnapshots begins each snapshot with a checksum of its metadata, which raft's file store leaves unprotected. A
// storage error ends the process.
type checkedSnapshots struct {
	raft.SnapshotStore
	// saved is called once a snapshot is durable.
	saved func(raft.SnapshotMeta) error
	fail  failFunc

	mu     sync.Mutex // guards newest, and is held while a snapshot is completed
	newest uint64
}

func metaSum(m *raft.SnapshotMeta) []byte {
	b := raft.EncodeConfiguration(m.Configuration)
	for _, n := range []uint64{uint64(m.Version), m.Index, m.Term, m.ConfigurationIndex} {
		b = codec.AppendUint(b, n)
	}
	return binary.LittleEndian.AppendUint32(nil, codec.Sum(0, b))
}

func (s *checkedSnapshots) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, trans raft.Transport,
) (raft.SnapshotSink, error) {
	inner, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, trans)
	if s.fail.on(err) != nil {
		return nil, err
	}
	sink := &checkedSink{inner, s, raft.SnapshotMeta{Index: index, Term: term}}
	_, err = sink.Write(metaSum(&raft.SnapshotMeta{
		Version: version, Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex,
	}))
	return sink, err
}

func (s *checkedSnapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, body, err := openSnapshot(s.SnapshotStore, id)
	if !errors.Is(err, fs.ErrNotExist) { // a newer snapshot may just have replaced it
		err = s.fail.on(err)
	}
	return meta, body, err
}

func openSnapshot(store raft.SnapshotStore, id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, body, err := store.Open(id)
	if err != nil {
		return nil, nil, err
	}
	sum := make([]byte, codec.SealSize)
	if _, err := io.ReadFull(body, sum); err != nil || !bytes.Equal(sum, metaSum(meta)) {
		return nil, nil, errors.Join(codec.ErrChecksum, body.Close())
	}
	meta.Size -= codec.SealSize
	return meta, body, nil
}

type checkedSink struct {
	raft.SnapshotSink
	store *checkedSnapshots
	meta  raft.SnapshotMeta // only its index, term and size
}

func (s *checkedSink) Write(p []byte) (int, error) {
	n, err := s.SnapshotSink.Write(p)
	s.meta.Size += int64(n)
	return n, s.store.fail.on(err)
}

// Close discards this node's own snapshot if a later one has meanwhile come from the leader. raft would take whichever
// was completed last for the newest.
func (s *checkedSink) Close() error {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	if s.meta.Index < s.store.newest {
		return errors.Join(errors.New("a later snapshot has arrived"), s.Cancel())
	}
	s.store.newest = s.meta.Index
	err := s.SnapshotSink.Close()
	if err == nil {
		err = s.store.saved(s.meta)
	}
	return s.store.fail.on(err)
}

// newestSnapshot checks the newest snapshot in dir, and returns its metadata, or zero if there is none. raft would
// silently skip a damaged snapshot.
func newestSnapshot(dir string, store raft.SnapshotStore) (raft.SnapshotMeta, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return raft.SnapshotMeta{}, unusable(dir, err)
	}
	var id string
	var newest [3]uint64
	for _, entry := range entries {
		var at [3]uint64 // term, index, time: raft's own order
		_, err := fmt.Sscanf(entry.Name(), "%d-%d-%d", &at[0], &at[1], &at[2])
		if err == nil && !strings.HasSuffix(entry.Name(), unfinishedSnapshot) && slices.Compare(at[:], newest[:]) > 0 {
			id, newest = entry.Name(), at
		}
	}
	if id == "" {
		return raft.SnapshotMeta{}, nil
	}
	metaPath, statePath := filepath.Join(dir, id, "meta.json"), filepath.Join(dir, id, snapshotStateFile)
	if list, err := store.List(); err != nil || len(list) == 0 || list[0].ID != id {
		return raft.SnapshotMeta{}, unusable(metaPath, codec.ErrMalformed)
	}
	meta, body, err := openSnapshot(store, id) // which has raft read it all, for its checksum
	if err == nil {
		var info fs.FileInfo
		info, err = os.Stat(statePath)
		if err == nil && info.Size() != codec.SealSize+meta.Size {
			err = errors.New("their sizes disagree")
		}
		err = errors.Join(err, body.Close())
	}
	if err != nil {
		return raft.SnapshotMeta{}, unusable(statePath+" or "+metaPath, err)
	}
	return *meta, nil
}
