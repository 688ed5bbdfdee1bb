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

func TestOnlyAPublishedDraftStays(t *testing.T) {
	for kind, create := range map[string]func(string) (*Draft, error){"default": NewDraft, "named": newNamedDraft} {
		t.Run(kind, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file")
			write := func(text string) *Draft {
				d, err := create(path)
				succeeds(t, err)
				_, err = d.Write([]byte(text))
				succeeds(t, err)
				return d
			}
			first, late, abandoned := write("first"), write("late"), write("abandoned")
			if _, err := os.Lstat(path); err == nil {
				t.Fatal("a draft has its name already")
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
		})
	}
}

func TestADraftHasNoNameWhereTheSystemAllows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	probe, err := createNameless(path)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this file system has no nameless files")
	}
	succeeds(t, errors.Join(err, probe.Close()))
	d, err := NewDraft(path)
	succeeds(t, err)
	defer func() { _ = d.Close() }()
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("a kill would leave %v", left)
	}
}
