package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

func readPath(path string, opts Options, p *plan) error {
	name, in := "standard input", opts.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return openError(path, err)
		}
		defer func() { _ = f.Close() }()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder; for one from pg_dump, run pg_restore -f - FOLDER | incrd import -, and for SQL files, cat FOLDER/*.sql | incrd import -", path)
		}
		name, in = path, f
	}
	if err := readFile(in, opts, p); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func openError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if strings.ContainsAny(path, "@=") {
		path = "the source" // It may be a mistyped URL or a connection string, with a password.
	}
	return fmt.Errorf("cannot open %s: %w; give a file, - for standard input, or a redis://, mysql:// or postgres:// URL", path, err)
}
