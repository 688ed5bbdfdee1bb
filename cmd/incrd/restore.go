package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/raftnode"
)

type restoreCommand struct {
	Source    string    `arg:"" help:"A backup, or the data folder of a stopped survivor."`
	Data      string    `required:"" help:"The new data folder, which must be empty." placeholder:"DIR"`
	Skip      *int64    `help:"How far every counter jumps: more than any has grown since the copy. Required." placeholder:"N"`
	NotBefore time.Time `help:"Resume Snowflakes and dates after this RFC 3339 time, if the old clocks were ahead of this one." placeholder:"TIME"`
}

const restoreConditions = `No ID repeats provided that:
  - the old nodes are stopped, for good;
  - %[1]d exceeds each key's growth since the copy, raises and earlier restores included;
  - %[1]d exceeds the value of each key created since the copy;
  - rules made since the copy are made again, before clients connect.
Keys that the copy does not know start above the floor until SEQ.FLOOR 0.
Start it with: incrd serve --data %[2]s
`

func (c *restoreCommand) Run(ctx context.Context) error {
	if c.Skip == nil || *c.Skip < 0 {
		return errors.New("--skip N is required, because IDs were issued after the copy was made; " +
			"give a number above any counter's growth since then")
	}
	now := time.Now()
	if c.NotBefore.After(now) {
		now = c.NotBefore
	}
	defer context.AfterFunc(ctx, func() {
		server.Exit(fmt.Errorf("interrupted; empty %s and restore again", c.Data))
	})()
	state, err := raftnode.Restore(raftnode.RestoreOptions{
		Source: c.Source, Dir: c.Data, Skip: *c.Skip, Now: now, Progress: newProgress("counters"), Fail: server.Exit,
	})
	if err != nil {
		return err
	}
	fmt.Printf("restored %d counters into %s, as a new one-node cluster\n", state.Keys, c.Data)
	_, err = fmt.Printf(restoreConditions, *c.Skip, c.Data)
	return err
}
