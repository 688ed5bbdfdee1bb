package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/incrd/incrd/internal/backups"
	"github.com/incrd/incrd/internal/backups/bucket"
	"github.com/incrd/incrd/raftnode"
)

// A storedBackup is a backup in a store, open for reading.
type storedBackup struct {
	io.ReadCloser
	location string
	size     int64
}

// openIfStored opens the backup that a bucket's URL or a --backup-to folder stands for. It returns nil for any other
// source, which raftnode.Restore reads or refuses.
func openIfStored(ctx context.Context, source string) (*storedBackup, error) {
	if bucket.IsURL(source) {
		return openInBucket(ctx, source)
	}
	if info, err := os.Stat(source); err == nil && info.IsDir() && !raftnode.IsDataFolder(source) {
		if newest, err := openNewest(ctx, backups.Folder(source)); errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w; restore as the user who owns %s", err, source)
		} else if !errors.Is(err, backups.ErrNone) {
			return newest, err
		}
	}
	return nil, nil
}

func openStored(ctx context.Context, store backups.Store, name string) (*storedBackup, error) {
	file, size, err := store.Open(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s%s: %w", store, name, err)
	}
	return &storedBackup{file, store.String() + name, size}, nil
}

func openNewest(ctx context.Context, store backups.Store) (*storedBackup, error) {
	name, err := backups.Choose(ctx, store)
	if err != nil {
		return nil, err
	}
	return openStored(ctx, store, name)
}

// openInBucket opens the object at s3://BUCKET/KEY, or else the newest scheduled backup under KEY as a prefix.
func openInBucket(ctx context.Context, location string) (*storedBackup, error) {
	under, err := bucket.New(location)
	if err != nil {
		return nil, err
	}
	var objectErr error
	if parent, name := under.Split(); name != "" && !strings.HasSuffix(location, "/") {
		// S3 tells a key that is limited to a prefix "denied" for a missing object.
		object, err := openStored(ctx, parent, name)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return object, err
		}
		objectErr = err
	}
	newest, err := openNewest(ctx, under)
	switch {
	case !errors.Is(err, backups.ErrNone):
		return newest, err
	case errors.Is(objectErr, fs.ErrPermission):
		return nil, objectErr
	default:
		return nil, fmt.Errorf("%s is no object, and has no scheduled backup under it; give a backup's whole name, or what --backup-to was", location)
	}
}
