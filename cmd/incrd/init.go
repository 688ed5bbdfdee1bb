package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

type initCommand struct {
	connection `embed:""`
}

func (c *initCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(client *redis.Client) error {
		if err := client.Do(ctx, "RAFT.INIT").Err(); err != nil {
			return err
		}
		status, err := fetchStatus(ctx, client)
		if err == nil {
			_, err = fmt.Printf("cluster %s is ready; voters: %d\n", status.Cluster, status.Voters)
		}
		return err
	})
}
