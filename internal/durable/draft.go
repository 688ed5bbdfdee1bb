package durable

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Draft is a private file that gets its name only once it is whole. Until then
// it has none, so a process that is killed leaves nothing. Where the system cannot
// do that, it is called NAME.DIGITS.partial, in plain sight.
type Draft struct {
	io.Writer // it is Paced
	io.ReaderAt
	file *os.File
	path string
	// partial is its name for now, or "".
	partial string
}

// NewDraft begins a file that is to be called path. It must be closed.
func NewDraft(path string) (*Draft, error) {
	if file, err := createNameless(path); err == nil {
		return draftOf(file, path, ""), nil
	}
	return newNamedDraft(path)
}

func newNamedDraft(path string) (*Draft, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return nil, err
	}
	return draftOf(file, path, file.Name()), nil
}

func draftOf(file *os.File, path, partial string) *Draft {
	return &Draft{Writer: Paced(file, file.Sync), ReaderAt: file, file: file, path: path, partial: partial}
}

// Publish flushes the file and names it. It fails if the name has been taken.
func (d *Draft) Publish() error {
	if err := d.file.Sync(); err != nil {
		return err
	}
	if err := d.takeName(); err != nil {
		return err
	}
	return Sync(filepath.Dir(d.path))
}

func (d *Draft) takeName() error {
	if d.partial == "" {
		return linkNameless(d.file, d.path)
	}
	// A link would check this in the same step, but not every file system has links.
	if _, err := os.Lstat(d.path); err == nil {
		return fs.ErrExist
	}
	return os.Rename(d.partial, d.path)
}

// Close discards the file, unless it was published.
func (d *Draft) Close() error {
	if d.partial != "" {
		_ = os.Remove(d.partial) // gone if it was published
	}
	return d.file.Close()
}
