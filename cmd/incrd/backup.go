package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/mattn/go-isatty"
	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/internal/server"
)

type backupCommand struct {
	File       string `arg:"" help:"The file to create, which must not exist, or - for standard output. It holds secrets, so keep it private."`
	connection `embed:""`
}

// standardStream stands for standard input or output in place of a file's name.
const standardStream = "-"

func (c *backupCommand) Run(ctx context.Context) error {
	if c.File == standardStream {
		return c.toStandardOutput(ctx)
	}
	return c.toFile(ctx)
}

// toStandardOutput verifies the backup while streaming, so only the exit status says whether the output is complete.
func (c *backupCommand) toStandardOutput(ctx context.Context) error {
	if isatty.IsTerminal(os.Stdout.Fd()) {
		return errors.New("standard output is a terminal; pipe the backup on, or name a file")
	}
	if err := makePrivate(os.Stdout); err != nil {
		return fmt.Errorf("a backup holds secrets, and the file on standard output cannot be made private: %w; "+
			"redirect to a file of your own, on a file system with permissions", err)
	}
	// A write to a stalled pipe would not notice the interrupt.
	defer context.AfterFunc(ctx, func() { server.Exit(errors.New("interrupted; the output is not a whole backup")) })()
	passed, passing := io.Pipe()
	var state fsm.State
	var damage error
	var checking sync.WaitGroup
	checking.Go(func() {
		state, damage = fsm.VerifySnapshot(passed)
		_, _ = io.Copy(io.Discard, passed)
	})
	size, err := c.fetch(ctx, io.MultiWriter(os.Stdout, passing))
	_ = passing.Close() // never fails
	checking.Wait()
	if err != nil {
		return err
	} else if damage != nil {
		return notWhole(damage)
	}
	_, err = fmt.Fprintf(os.Stderr, "wrote %d counters, %d bytes\n", state.Keys, size)
	return err
}

func notWhole(damage error) error {
	return fmt.Errorf("the backup did not arrive whole: %w; try again", damage)
}

// toFile gives the file its name only once it is whole and checked.
func (c *backupCommand) toFile(ctx context.Context) error {
	if _, err := os.Lstat(c.File); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists or cannot be created; choose another name", c.File)
	}
	pending, err := durable.NewPendingFile(c.File)
	if err != nil {
		return fmt.Errorf("cannot create %s: %w; choose a writable folder", c.File, err)
	}
	defer func() { _ = pending.Close() }()
	size, err := c.fetch(ctx, pending)
	if err != nil {
		return err
	}
	state, err := fsm.VerifySnapshot(io.NewSectionReader(pending, 0, size))
	if err != nil {
		return notWhole(err)
	}
	if err := pending.Publish(); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("something else has created %s meanwhile; choose another name", c.File)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w; check the disk and its free space", c.File, err)
	}
	_, err = fmt.Printf("wrote %s: %d counters, %d bytes\n", c.File, state.Keys, size)
	return err
}

func (c *backupCommand) fetch(ctx context.Context, to io.Writer) (size int64, err error) {
	err = c.with(ctx, func(client *redis.Client) (err error) {
		size, err = download(ctx, client, to)
		return err
	})
	return size, err
}

func download(ctx context.Context, client *redis.Client, to io.Writer) (int64, error) {
	conn := client.Conn()
	defer func() { _ = conn.Close() }()
	size, err := conn.Do(ctx, "RAFT.BACKUP", "START").Int64()
	progress := newProgress("bytes")
	for done := int64(0); err == nil; {
		var part string
		if part, err = conn.Do(ctx, "RAFT.BACKUP", "READ").Text(); errors.Is(err, redis.Nil) {
			return size, nil
		} else if err == nil {
			if _, err = io.WriteString(to, part); err != nil {
				err = fmt.Errorf("cannot write the backup: %w; check the disk and its free space", err)
			}
		}
		done += int64(len(part))
		progress(done, size)
	}
	return 0, err
}

// An openFile is the part of an *os.File that decides who may read it.
type openFile interface {
	Stat() (fs.FileInfo, error)
	Chmod(fs.FileMode) error
}

// makePrivate removes the permissions of group and others from a regular file. Pipes and devices stay as they are.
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
