package main

import (
	"context"
	"os"

	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/raftnode"
)

type serveCommand struct {
	server.Flags `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	return server.Run(ctx, c.Flags, currentVersion(), raftnode.SystemEnv(), os.Stderr)
}
