package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/durable"
)

type backupCommand struct {
	File       string `arg:"" help:"The file to create."`
	connection `embed:""`
}

// Run gives the file its name only once it is whole and checked.
func (c *backupCommand) Run(ctx context.Context) error {
	if _, err := os.Lstat(c.File); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists or cannot be created; choose another name", c.File)
	}
	draft, err := durable.NewDraft(c.File)
	if err != nil {
		return fmt.Errorf("cannot create %s: %w; choose a writable folder", c.File, err)
	}
	defer func() { _ = draft.Close() }()
	var size int64
	if err := c.with(ctx, func(client *redis.Client) (err error) {
		size, err = download(ctx, client, draft)
		return err
	}); err != nil {
		return err
	}
	state, err := fsm.VerifySnapshot(io.NewSectionReader(draft, 0, size))
	if err != nil {
		return fmt.Errorf("the backup did not arrive whole: %w; try again", err)
	}
	if err := draft.Publish(); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("something else has created %s meanwhile; choose another name", c.File)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w; check the disk and its free space", c.File, err)
	}
	_, err = fmt.Printf("wrote %s: %d counters, %d bytes\n", c.File, state.Keys, size)
	return err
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
