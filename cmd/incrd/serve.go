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

func (*serveCommand) Help() string {
	return `A node issues nothing until incrd init has founded its cluster. It logs to standard error, and stops at SIGTERM.
SIGHUP rereads the files of passwords, secrets and certificates.

ADDR is HOST:PORT. A time has a unit, as in 150ms or 1h. A flag wins over its variable.
--tls-cert and --tls-key turn on TLS for the Redis, Sentinel and HTTP ports; --tls-ca then requires client certificates.`
}

func (c *serveCommand) Run(ctx context.Context) error {
	env := raftnode.SystemEnv()
	env.LookUp = net.DefaultResolver.LookupHost
	return server.Run(ctx, c.Flags, currentVersion(), env, os.Stderr)
}
