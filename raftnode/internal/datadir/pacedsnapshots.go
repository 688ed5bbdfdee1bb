package datadir

import (
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/durable"
)

// pacedSnapshots keeps raft's file store from holding up the log's syncs. By itself
// that syncs a whole snapshot at once, and then deletes the former one at once.
type pacedSnapshots struct {
	raft.SnapshotStore
	dir string
	// readers counts the snapshots that are open, or being opened.
	readers atomic.Int64
}

func (s *pacedSnapshots) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, trans raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, trans)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.dir, sink.ID()+unfinishedSnapshot, snapshotStateFile)
	return &pacedSink{sink, s, durable.Paced(sink, func() error { return durable.Sync(path) })}, nil
}

func (s *pacedSnapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	s.readers.Add(1)
	meta, body, err := s.SnapshotStore.Open(id)
	if err != nil {
		s.readers.Add(-1)
		return nil, nil, err
	}
	return meta, countedReader{body, sync.OnceValue(func() error {
		defer s.readers.Add(-1)
		return body.Close()
	})}, nil
}

type countedReader struct {
	io.Reader
	close func() error
}

func (r countedReader) Close() error { return r.close() }

type pacedSink struct {
	raft.SnapshotSink
	store *pacedSnapshots
	paced io.Writer
}

func (s *pacedSink) Write(p []byte) (int, error) { return s.paced.Write(p) }

func (s *pacedSink) Close() error {
	older, _ := s.store.List() // the store's Close meets the same error
	if len(older) == 0 {
		return s.SnapshotSink.Close()
	}
	former := durable.HoldOutgoing(s.store.dir, filepath.Join(older[0].ID, snapshotStateFile))
	err := s.SnapshotSink.Close()
	// A member may still be receiving the former snapshot, but nobody can open it from here on.
	if s.store.readers.Load() > 0 {
		former.Close()
	} else {
		former.Free()
	}
	return err
}
