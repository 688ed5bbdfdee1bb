package main

import (
	"context"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/importer"
)

type exportCommand struct {
	Match      string `help:"Write only the keys that match this glob, such as 'orders:*'." placeholder:"PATTERN"`
	connection `embed:""`
}

func (c *exportCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(client *redis.Client) error {
		return importer.Export(ctx, client, c.Match, os.Stdout, os.Stderr)
	})
}
