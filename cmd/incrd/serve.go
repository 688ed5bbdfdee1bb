package main

import (
	"context"
	"net"
	"os"

	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/raftnode"
)

type serveCommand struct {
	server.Flags `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	env := raftnode.SystemEnv()
	env.LookUp = net.DefaultResolver.LookupHost
	return server.Run(ctx, c.Flags, currentVersion(), env, os.Stderr)
}
