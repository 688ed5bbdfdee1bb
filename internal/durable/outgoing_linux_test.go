package durable

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAFileWithoutANameIsEmptied(t *testing.T) {
	const size = 2*freeStepBytes + 1
	for name, c := range map[string]struct {
		change func(path string) error
		want   int64
	}{
		"deleted":  {os.Remove, 0},
		"replaced": {func(path string) error { return WriteFile(path, []byte("new")) }, 0},
		"kept":     {func(string) error { return nil }, size},
		"moved":    {func(path string) error { return os.Rename(path, path+"2") }, size},
		"linked":   {func(path string) error { return errors.Join(os.Link(path, path+"2"), os.Remove(path)) }, size},
		// Its deletion cannot be made durable.
		"without its folder": {func(path string) error { return os.RemoveAll(filepath.Dir(path)) }, size},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file, err := os.Create(filepath.Join(dir, "file"))
			succeeds(t, err)
			succeeds(t, file.Truncate(size))
			outgoing := OpenOutgoing(dir, "file")
			succeeds(t, c.change(file.Name()))
			outgoing.Free()
			info, err := file.Stat()
			succeeds(t, errors.Join(err, file.Close()))
			if info.Size() != c.want {
				t.Errorf("%d bytes are left, want %d", info.Size(), c.want)
			}
		})
	}
}
