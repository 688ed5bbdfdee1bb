package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAPublishedFileStays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	write := func(text string) *PendingFile {
		p, err := NewPendingFile(path)
		succeeds(t, err)
		_, err = p.Write([]byte(text))
		succeeds(t, err)
		return p
	}
	first, late, abandoned := write("first"), write("late"), write("abandoned")
	if _, err := os.Lstat(path); err == nil {
		t.Fatal("a pending file has its name already")
	}
	succeeds(t, first.Publish())
	if err := late.Publish(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("publishing under a name that is taken: %v", err)
	}
	succeeds(t, errors.Join(first.Close(), late.Close(), abandoned.Close()))

	left, _ := os.ReadDir(filepath.Dir(path))
	text, _ := os.ReadFile(path)
	info, err := os.Stat(path)
	succeeds(t, err)
	if len(left) != 1 || string(text) != "first" || info.Mode() != 0o600 {
		t.Errorf("the folder has %v, and the file %q with mode %v", left, text, info.Mode())
	}
}
