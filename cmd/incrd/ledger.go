package main

import (
	"context"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/ledger"
)

type ledgerCommand struct {
	Key        string `arg:"" help:"A key whose rule has LEDGER."`
	JSON       bool   `name:"json" help:"Write JSON, with every text as it is, instead of CSV."`
	connection `embed:""`
}

func (c *ledgerCommand) Run(ctx context.Context) error {
	write := ledger.WriteCSV
	if c.JSON {
		write = ledger.WriteJSON
	}
	return c.with(ctx, func(client *redis.Client) error { return write(ctx, client, c.Key, os.Stdout) })
}
