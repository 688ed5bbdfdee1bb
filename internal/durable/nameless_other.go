//go:build !linux

package durable

import (
	"errors"
	"io/fs"
	"os"
)

func createNameless(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func isNameless(fs.FileInfo) bool { return false }

func linkNameless(*os.File, string) error { return errors.ErrUnsupported }
