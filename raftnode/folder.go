package raftnode

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// The contents of a data folder.
const (
	identityFile = "identity"
	logFile      = "raft.db"
	markFile     = "raft.mark"
	storeFile    = "counters.db"
	snapshotDir  = "snapshots"
)

// An identity says whose data a folder holds.
type identity struct {
	Format uint64 `json:"format"`
	Node   string `json:"node"`
	// Cluster is empty while the node is blank: it has never voted or stored an entry.
	Cluster string `json:"cluster,omitempty"`
	// Founders is set on the members that the cluster began with.
	Founders []peer.Member `json:"founders,omitempty"`
}

func randomID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// A folder is a locked data folder.
type folder struct {
	dir  string
	lock *os.File
}

func lockFolder(dir string) (*folder, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the data folder: %w", err)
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

// A damageError reports a file whose content cannot be trusted.
type damageError struct {
	path  string
	cause error
}

func (e damageError) Unwrap() error { return e.cause }

func (e damageError) Error() string {
	return fmt.Sprintf("%s is damaged (%v); in a cluster, empty the data folder and restart with --join; "+
		"otherwise run incrd restore with a backup", e.path, e.cause)
}

// unusable explains why the node cannot start from a file, and what to do.
func unusable(path string, cause error) error {
	if newer := new(fsm.NewerFormatError); errors.As(cause, newer) {
		return fmt.Errorf("cannot read %s: %w", path, *newer)
	}
	if errors.Is(cause, fs.ErrPermission) {
		return fmt.Errorf("cannot open %s: %w; run incrd as the owner of the data folder", path, cause)
	}
	// These say nothing against the data, which nobody must be told to throw away.
	for _, shortage := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE} {
		if errors.Is(cause, shortage) {
			return fmt.Errorf("cannot open %s: %w; keep the data, and check the disk and the limits on memory and files", path, cause)
		}
	}
	return damageError{path, cause}
}

// The identity file is one line of JSON, then its checksum.
func (id identity) encode() []byte {
	line, _ := json.Marshal(id) // strings and numbers always encode
	return fmt.Appendf(line, "\n%08x\n", codec.Sum(0, line))
}

func (f *folder) writeIdentity(id identity) error {
	return durable.WriteFile(f.path(identityFile), id.encode())
}

func (f *folder) readIdentity() (id identity, err error) {
	path := f.path(identityFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return id, unusable(path, err)
	}
	line, sum, _ := bytes.Cut(data, []byte("\n"))
	if string(bytes.TrimSpace(sum)) != fmt.Sprintf("%08x", codec.Sum(0, line)) {
		return id, unusable(path, codec.ErrChecksum)
	}
	// A later format may change the other fields, so its error comes first.
	if err = json.Unmarshal(line, &id); id.Format > uint64(fsm.Newest()) {
		err = fsm.NewerFormatError{Format: id.Format}
	}
	if err != nil {
		return id, unusable(path, err)
	}
	return id, nil
}

// identify reads the folder's identity, or gives a folder without data a new one.
func (f *folder) identify() (identity, error) {
	for _, name := range []string{identityFile, logFile, markFile, storeFile, snapshotDir} {
		if _, err := os.Lstat(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return f.readIdentity()
		}
	}
	id := identity{Format: uint64(fsm.Format1), Node: randomID()}
	if err := f.writeIdentity(id); err != nil {
		return id, fmt.Errorf("cannot write to the data folder: %w; choose a writable one with --data", err)
	}
	return id, nil
}
