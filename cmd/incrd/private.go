package main

import (
	"errors"
	"io/fs"
)

// An openFile is the part of an *os.File that decides who may read it.
type openFile interface {
	Stat() (fs.FileInfo, error)
	Chmod(fs.FileMode) error
}

// makePrivate leaves a regular file to its owner alone. Pipes and devices stay as they are.
func makePrivate(file openFile) error {
	const groupAndOthers = 0o077
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Mode()&groupAndOthers == 0 {
		return err
	}
	if err := file.Chmod(info.Mode() &^ groupAndOthers); err != nil {
		return err
	}
	if info, err = file.Stat(); err == nil && info.Mode()&groupAndOthers != 0 {
		return errors.New("its file system ignores permissions")
	}
	return err
}
