package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"

	"github.com/incrd/incrd/internal/backups"
	"github.com/incrd/incrd/internal/backups/bucket"
)

// backupScheduler checks the backup flags, and returns the scheduler. The destination is not contacted, since a node
// must start while the destination is down.
func (f *Flags) backupScheduler(log *slog.Logger) (*backups.Scheduler, error) {
	cfg := backups.Config{Every: f.BackupEvery, Keep: f.BackupKeep, Log: log}
	switch {
	case f.BackupTo == "":
		return backups.NewScheduler(cfg), nil
	case f.BackupEvery < backups.MinEvery:
		return nil, fmt.Errorf("--backup-every must be %v or more", backups.MinEvery)
	case f.BackupKeep < 0 || f.BackupKeep > backups.MaxKeep:
		return nil, fmt.Errorf("--backup-keep must be from 1 to %d, or 0 to keep all", backups.MaxKeep)
	case !bucket.IsURL(f.BackupTo) && within(f.Data, f.BackupTo):
		return nil, errors.New("--backup-to lies in the data folder, and would be lost with it; give a folder on another disk, or s3://BUCKET/PREFIX")
	}
	var err error
	cfg.Store, err = newStore(f.BackupTo)
	if err != nil {
		return nil, fmt.Errorf("--backup-to: %w", err)
	}
	return backups.NewScheduler(cfg), nil
}

// newStore does not quote a location that it refuses, which may contain an access key.
func newStore(location string) (backups.Store, error) {
	switch {
	case bucket.IsURL(location):
		return bucket.New(location)
	case strings.Contains(location, "://"):
		return nil, errors.New("only a folder or s3://BUCKET/PREFIX will do; give an S3 server's address in AWS_ENDPOINT_URL")
	default:
		return backups.Folder(location), nil
	}
}

// within reports whether path lies in dir. Symbolic links are not followed.
func within(dir, path string) bool {
	// Abs fails only without a working directory, and then the data folder cannot be opened either.
	dir, _ = filepath.Abs(dir)
	path, _ = filepath.Abs(path)
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// startBackups runs the scheduler until ctx ends or stop is called. stop waits for the scheduler, so the node can then
// be closed.
func startBackups(ctx context.Context, scheduler *backups.Scheduler, node backups.Node) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { scheduler.Run(ctx, node) })
	return func() {
		cancel()
		running.Wait()
	}
}
