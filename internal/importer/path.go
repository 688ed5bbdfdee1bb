package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

func readPath(opts Options) (*plan, error) {
	name, in := "standard input", opts.Stdin
	if opts.Source != "-" {
		f, err := os.Open(opts.Source)
		if err != nil {
			return nil, openError(opts.Source, err)
		}
		defer func() { _ = f.Close() }()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; for one from pg_dump, run pg_restore -f - FOLDER | incrd import -, and for SQL files, cat FOLDER/*.sql | incrd import -", opts.Source)
		}
		name, in = opts.Source, f
	}
	p, err := readFile(in, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p, nil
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
