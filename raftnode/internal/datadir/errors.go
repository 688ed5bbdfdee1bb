package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/incrd/incrd/fsm/dataformat"
)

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
	if newer := new(dataformat.NewerError); errors.As(cause, newer) {
		return fmt.Errorf("cannot read %s: %w", path, *newer)
	}
	if errors.Is(cause, fs.ErrPermission) {
		return fmt.Errorf("cannot open %s: %w; run incrd as the owner of the data folder", path, cause)
	}
	// A shortage says nothing against the data, so the message must not advise throwing the data away.
	for _, shortage := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE} {
		if errors.Is(cause, shortage) {
			return fmt.Errorf("cannot open %s: %w; keep the data, and check the disk and the limits on memory and files", path, cause)
		}
	}
	return damageError{path, cause}
}

// A failFunc ends the process after a storage error.
type failFunc func(error)

func (fail failFunc) on(err error) error {
	if err != nil {
		fail(err)
	}
	return err
}

func storageError(err error) error {
	return fmt.Errorf("storage error: %w; check the disk and its free space, then start the node again", err)
}

func restoreStorageError(err error) error {
	return fmt.Errorf("storage error: %w; check the disk and its free space, then restore again", err)
}
