// Package durable makes changes to files and folders survive a power cut.
package durable

import (
	"errors"
	"os"
	"path/filepath"
)

// Sync flushes a file, or the list of names in a folder, to the disk.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Rename flushes from and then moves it over to, in one step.
func Rename(from, to string) error {
	if err := Sync(from); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// WriteFile replaces a private file in one step.
func WriteFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return Rename(path+".new", path)
}
