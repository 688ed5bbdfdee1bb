package main

import (
	"context"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/config"
)

type configCommand struct {
	connection `embed:""`
}

func (c *configCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(client *redis.Client) error {
		cluster, err := config.Fetch(ctx, client)
		if err != nil {
			return err
		}
		return config.Write(os.Stdout, cluster)
	})
}
