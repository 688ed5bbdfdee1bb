package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/incrd/incrd/internal/backups"
	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/raftnode"
)

type restoreCommand struct {
	Source    string    `arg:"" help:"A backup, - for standard input, s3://BUCKET/KEY, or the data folder of a stopped member."`
	Data      string    `required:"" help:"The new data folder, which must be empty, or left by an unfinished restore." placeholder:"DIR"`
	Skip      string    `help:"How far every counter jumps: more than any has grown since the copy. Required." placeholder:"N"`
	NotBefore time.Time `help:"Resume Snowflakes and dates after this RFC 3339 time, if the old clocks were ahead of this one." placeholder:"TIME"`
}

const restoreConditions = `No ID repeats provided that:
  - the old nodes are stopped, for good, and their clocks had not passed %[3]s;
  - %[1]d exceeds each key's growth since the copy, raises and earlier restores included;
  - %[1]d exceeds the value of each key created since the copy;
  - changes to rules, generators and tokens since the copy are made again, before clients connect.
Keys that the copy does not know start above the floor until SEQ.FLOOR 0.
Start it with: incrd serve --data %[2]s
`

func (c *restoreCommand) Run(ctx context.Context) error {
	skip, err := parseDistance(c.Skip)
	if err != nil {
		return errors.New("--skip N is required, because IDs were issued after the copy was made; " +
			"give a decimal number above any counter's growth since then")
	}
	now := time.Now()
	if c.NotBefore.After(now) {
		now = c.NotBefore
	}
	defer context.AfterFunc(ctx, func() {
		server.Exit(fmt.Errorf("interrupted; restore again before starting a node on %s", c.Data))
	})()
	opts := raftnode.RestoreOptions{
		Source: c.Source, Dir: c.Data, Skip: skip, Now: now,
		Reading: newProgress("bytes"), Skipping: newProgress("counters"), Fail: server.Exit,
	}
	switch {
	case c.Source == standardStream && isatty.IsTerminal(os.Stdin.Fd()):
		return errors.New("standard input is a terminal; pipe a backup in, or name its file")
	case c.Source == standardStream:
		opts.Source, opts.Stream, opts.Reading = "standard input", os.Stdin, func(int64, int64) {}
	case backups.IsS3(c.Source):
		stored, err := backups.OpenStored(ctx, c.Source)
		if err != nil {
			return err
		}
		defer func() { _ = stored.Close() }()
		opts.Source, opts.Stream, opts.StreamBytes = stored.Location, stored, stored.Size
		fmt.Println("reading", stored.Location)
	}
	state, err := raftnode.Restore(opts)
	if err != nil {
		return err
	}
	fmt.Printf("restored %d counters into %s, as a new one-node cluster\n", state.Keys, c.Data)
	_, err = fmt.Printf(restoreConditions, skip, c.Data, now.UTC().Format(time.RFC3339))
	return err
}
