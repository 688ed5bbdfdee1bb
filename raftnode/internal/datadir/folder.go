package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/incrd/incrd/internal/durable"
)

// The contents of a data folder.
const (
	identityFile      = "identity"
	logFile           = "raft.db"
	walFile           = "raft.tail"
	highWaterMarkFile = "raft.mark"
	storeFile         = "counters.db"
	snapshotDir       = "snapshots"
)

// raft's file store gives each snapshot a folder with this file. The folder's name has the suffix until it is complete.
const (
	snapshotStateFile  = "state.bin"
	unfinishedSnapshot = ".tmp"
)

// A folder is a locked data folder.
type folder struct {
	dir  string
	lock *os.File
}

func lockFolder(dir string) (*folder, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the data folder: %w; check --data and the folder's owner", err)
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("the data folder %s is locked by another incrd; stop that one, or choose another folder with --data", dir)
		}
		return nil, fmt.Errorf("cannot lock the data folder %s: %w; put it on a local file system", dir, err)
	}
	return &folder{dir, lock}, nil
}

func createFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder: %w; choose a writable one with --data", err)
	}
	_ = durable.Sync(filepath.Dir(filepath.Clean(dir))) // the parent need not be readable
	return lockFolder(dir)
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// checkEmpty refuses a folder with anything in it but leftovers of an earlier attempt.
func (f *folder) checkEmpty(isLeftover func(name string) bool) error {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return fmt.Errorf("cannot read the data folder: %w; choose another with --data", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name != "lost+found" && !isLeftover(name) {
			return fmt.Errorf("%s is not empty, for it has %q; give --data a new or empty folder", f.dir, name)
		}
	}
	return nil
}
