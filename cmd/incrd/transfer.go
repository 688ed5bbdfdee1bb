package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/raftnode"
)

type transferCommand struct {
	Member     string `arg:"" optional:"" help:"Name of the member to lead; by default any that is up to date."`
	connection `embed:""`
}

func (c *transferCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(client *redis.Client) error {
		if err := client.Do(ctx, "RAFT.TRANSFER", c.Member).Err(); err != nil {
			return err
		}
		status, err := fetchStatus(ctx, client)
		for _, m := range status.Members {
			if m.Role == raftnode.RoleLeader {
				_, err = fmt.Println(m.Name, "leads")
			}
		}
		return err
	})
}
