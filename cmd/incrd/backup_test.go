package main

import (
	"io/fs"
	"testing"
	"testing/fstest"
)

// A fixedFile keeps its mode, and answers each Chmod with an error or nil.
type fixedFile struct {
	mode  fs.FileMode
	chmod error
}

func (f fixedFile) Stat() (fs.FileInfo, error) { return fstest.MapFS{"f": {Mode: f.mode}}.Stat("f") }
func (f fixedFile) Chmod(fs.FileMode) error    { return f.chmod }

func TestOnlyAFileThatStaysReadableIsRefused(t *testing.T) {
	for name, tc := range map[string]struct {
		file    fixedFile
		refused bool
	}{
		"another user's file":         {fixedFile{0o666, fs.ErrPermission}, true},
		"a file system without modes": {fixedFile{0o755, nil}, true},
		"a file that the group reads": {fixedFile{0o640, fs.ErrPermission}, true},
		"another user's private file": {fixedFile{0o600, fs.ErrPermission}, false},
		"a pipe":                      {fixedFile{fs.ModeNamedPipe | 0o666, fs.ErrPermission}, false},
		"a device":                    {fixedFile{fs.ModeDevice | 0o666, fs.ErrPermission}, false},
	} {
		if err := makePrivate(tc.file); (err != nil) != tc.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
