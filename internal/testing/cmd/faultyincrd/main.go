// Command faultyincrd is incrd serve with a clock, a network and a disk that
// the fault suite controls.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
)

func main() {
	server.CatchHangups()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var commands struct {
		Serve server.Flags `cmd:"" help:"Run a node."`
	}
	kong.Parse(&commands)
	world, err := faulty.FromEnviron()
	if err == nil {
		err = server.Run(ctx, commands.Serve, "faulty", world.Env(), os.Stderr)
	}
	if err != nil {
		server.Exit(err)
	}
}
