package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/backups"
	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/raftnode"
)

type restoreCommand struct {
	Source    string    `arg:"" help:"A backup, - for standard input, s3://BUCKET/KEY, or the data folder of a stopped member."`
	Data      string    `required:"" help:"The new data folder, which must be empty, or left by an unfinished restore." placeholder:"DIR"`
	Skip      string    `help:"How far every counter that is not held jumps: more than any has grown since the copy. Required." placeholder:"N"`
	Hold      []string  `sep:"none" help:"Hold the keys that match, as gapless keys are: no skip, and no ID until each has been raised. May be repeated." placeholder:"PATTERN"`
	NotBefore time.Time `help:"Resume Snowflakes and dates after this RFC 3339 time, if the old clocks were ahead of this one." placeholder:"TIME"`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	skip, err := parseDistance(c.Skip)
	if err != nil {
		return errors.New("--skip N is required, because IDs were issued after the copy was made; " +
			"give a decimal number above any counter's growth since then")
	}
	if slices.Contains(c.Hold, "") {
		return errors.New("--hold is empty; give a key or a pattern, such as 'invoice:*'")
	}
	now := time.Now()
	if c.NotBefore.After(now) {
		now = c.NotBefore
	}
	defer context.AfterFunc(ctx, func() {
		server.Exit(fmt.Errorf("interrupted; restore again before starting a node on %s", c.Data))
	})()
	var copied fsm.State
	var recovered fsm.Recovered
	opts := raftnode.RestoreOptions{
		Source: c.Source, Dir: c.Data, Skip: skip, Hold: c.Hold, Now: now,
		Recovered: func(s fsm.State, r fsm.Recovered) { copied, recovered = s, r },
		Reading:   newProgress("bytes"), Skipping: newProgress("counters"), Fail: server.Exit,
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
	_, err = fmt.Print(restoreReport(&opts, copied, state, recovered))
	return err
}
