package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/raftnode"
)

type initCommand struct {
	// Data ignores INCRD_DATA, which is set on members' hosts, where incrd init for a running cluster is run too. The
	// pointer tells an absent flag from an empty value, as from an unset shell variable, which must found nothing.
	Data       *string `env:"-" help:"Found a one-node cluster in this empty or missing folder, with no node running." placeholder:"DIR"`
	connection `embed:""`
}

func (c *initCommand) Run(ctx context.Context, parsed *kong.Context) error {
	if c.Data == nil {
		return c.foundCluster(ctx)
	}
	// parsed.Path has only the flags on the command line, so environment variables meant for other commands do no harm.
	for _, step := range parsed.Path {
		if step.Flag != nil && step.Flag.Name != "data" {
			return fmt.Errorf("--data founds a one-node cluster in a folder, and --%s is for founding one of running nodes; keep one of them", step.Flag.Name)
		}
	}
	return foundFolder(*c.Data)
}

func foundFolder(dir string) error {
	if dir == "" {
		return errors.New("--data is empty; give a folder")
	}
	cluster, err := raftnode.Found(dir)
	if err == nil {
		_, err = fmt.Printf("cluster %s is founded; start its node with incrd serve --data %s\n", cluster, dir)
	}
	return err
}

func (c *initCommand) foundCluster(ctx context.Context) error {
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
