package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

type removeCommand struct {
	Member     string `arg:"" help:"Name of the member to remove."`
	connection `embed:""`
}

func (c *removeCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(client *redis.Client) error {
		if err := client.Do(ctx, "RAFT.REMOVE", c.Member).Err(); err != nil {
			return err
		}
		_, err := fmt.Printf("removed %s; take it out of every node's --join\n", c.Member)
		return err
	})
}
