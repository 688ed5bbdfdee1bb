// Command faultyincrd is incrd serve with a clock, a network and a disk that
// the fault suite controls.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/raftnode"
)

func main() {
	server.CatchHangups()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var commands struct {
		Serve server.Flags `cmd:"" help:"Run a node."`
		Init  struct {
			Data string `required:"" help:"The new data folder."`
		} `cmd:"" help:"Found a one-node cluster."`
	}
	var err error
	if kong.Parse(&commands).Command() == "init" {
		_, err = raftnode.Found(commands.Init.Data, site.None)
	} else {
		err = serve(ctx, commands.Serve)
	}
	if err != nil {
		server.Exit(err)
	}
}

func serve(ctx context.Context, flags server.Flags) error {
	world, err := faulty.FromEnviron()
	if err != nil {
		return err
	}
	return server.Run(ctx, flags, "faulty", world.Env(raftnode.SystemEnv().Dial), os.Stderr)
}
