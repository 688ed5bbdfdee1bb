package durable

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// PartialSuffix ends the temporary name of a PendingFile. A killed process leaves such a file behind.
const PartialSuffix = ".partial"

// A PendingFile is called NAME.DIGITS.partial until it is complete. Only the owner can read the file.
type PendingFile struct {
	io.Writer // Paced
	io.ReaderAt
	file *os.File
	path string
}

// NewPendingFile begins a file that is to be called path. The caller must close it.
func NewPendingFile(path string) (*PendingFile, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*"+PartialSuffix)
	if err != nil {
		return nil, err
	}
	return &PendingFile{Writer: Paced(file, file.Sync), ReaderAt: file, file: file, path: path}, nil
}

// Publish syncs the file and renames it to the final name, unless the name is taken.
func (p *PendingFile) Publish() error {
	if err := p.file.Sync(); err != nil {
		return err
	}
	// A hard link would make this check atomic, but not every file system has links.
	if _, err := os.Lstat(p.path); err == nil {
		return fs.ErrExist
	}
	if err := os.Rename(p.file.Name(), p.path); err != nil {
		return err
	}
	return Sync(filepath.Dir(p.path))
}

// Close discards the file, unless it was published.
func (p *PendingFile) Close() error {
	_ = os.Remove(p.file.Name()) // gone if it was published
	return p.file.Close()
}
