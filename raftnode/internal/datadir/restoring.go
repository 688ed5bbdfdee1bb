package datadir

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/incrd/incrd/internal/durable"
)

// restoringFile marks an unfinished restore. The file is written first, and renamed to identityFile as the last step.
// So a folder with this file and no identity must not start, and holds nothing that a rerun may not delete.
const restoringFile = "restoring"

func (f *folder) restoreUnfinished() bool {
	_, marker := os.Lstat(f.path(restoringFile))
	_, id := os.Lstat(f.path(identityFile))
	return marker == nil && errors.Is(id, fs.ErrNotExist)
}

// writtenByRestore includes the temporary forms of the files, such as counters.db.new.
func writtenByRestore(name string) bool {
	return slices.Contains([]string{logFile, storeFile, snapshotDir}, strings.TrimSuffix(name, ".new"))
}

// beginRestore marks an empty folder, or clears one that an unfinished restore has left.
func (f *folder) beginRestore() error {
	rerun := f.restoreUnfinished()
	err := f.checkEmpty(func(name string) bool { return rerun && (name == restoringFile || writtenByRestore(name)) })
	if err != nil {
		return err
	}
	if rerun {
		err = f.discardRestored()
	} else if err = os.WriteFile(f.path(restoringFile), nil, 0o600); err == nil {
		err = durable.Sync(f.dir)
	}
	if err != nil {
		return restoreStorageError(err)
	}
	return nil
}

// discardRestored removes all that a restore has written, except restoringFile.
func (f *folder) discardRestored() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if writtenByRestore(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(f.path(entry.Name())))
		}
	}
	return err
}

func (f *folder) finishRestore(id identity) error {
	if err := os.WriteFile(f.path(restoringFile), sealLine(id), 0o600); err != nil {
		return err
	}
	return durable.Rename(f.path(restoringFile), f.path(identityFile))
}
