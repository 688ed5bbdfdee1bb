package datadir

import (
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/durable"
)

// formerSnapshot is a temporary name for a replaced snapshot's content. The suffix makes a start delete it.
const formerSnapshot = "former" + unfinishedSnapshot

// pacedSnapshots keeps raft's file store from stalling the log's syncs. Left alone, the store syncs a whole snapshot in
// one go, and then frees the former snapshot in one go.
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
	// A hard link keeps the former snapshot's content while raft deletes its folder. An open file would do the same,
	// but keeps some network file systems from deleting the folder.
	kept := filepath.Join(s.store.dir, formerSnapshot)
	older, _ := s.store.List() // the store's Close meets the same error
	if len(older) == 0 || os.Link(filepath.Join(s.store.dir, older[0].ID, snapshotStateFile), kept) != nil {
		return s.SnapshotSink.Close()
	}
	err := s.SnapshotSink.Close()
	former := durable.OpenOutgoing(s.store.dir, formerSnapshot)
	_ = os.Remove(kept) // only wasted space
	// A member may still be receiving the former snapshot, which must then stay whole. No new reader can open it.
	if s.store.readers.Load() > 0 {
		former.Close()
	} else {
		former.Free()
	}
	return err
}
