package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/raftnode"
)

type initCommand struct {
	// Data ignores INCRD_DATA, which is set on members' hosts, where incrd init for a running cluster is run too. The
	// pointer tells an absent flag from an empty value, as from an unset shell variable, which must found nothing.
	Data *string `env:"-" help:"Found a one-node cluster in this empty or missing folder, with no node running." placeholder:"DIR"`
	// Site is a pointer for the same reason.
	Site       *string `help:"Make the cluster site N, from 0 to 15, for good. Only for several clusters whose IDs must not collide." placeholder:"N"`
	connection `embed:""`
}

func (*initCommand) Help() string {
	return `For several nodes, start each with incrd serve --join, then run this against any of them, with their password.
It returns when all are voters, and does nothing if they already are:

	incrd init --addr HOST:6379 --password-file FILE

For one node, found its folder first:

	incrd init --data DIR
	incrd serve --data DIR`
}

func (c *initCommand) Run(ctx context.Context, parsed *kong.Context) error {
	home, err := c.site()
	if err != nil {
		return err
	}
	if c.Data == nil {
		return c.foundCluster(ctx, home)
	}
	// parsed.Path has only the flags on the command line, so environment variables meant for other commands do no harm.
	for _, step := range parsed.Path {
		if step.Flag != nil && step.Flag.Name != "data" && step.Flag.Name != "site" {
			return fmt.Errorf("--data founds a one-node cluster in a folder, and --%s is for founding one of running nodes; keep one of them", step.Flag.Name)
		}
	}
	return foundFolder(*c.Data, home)
}

func (c *initCommand) site() (site.Site, error) {
	if c.Site == nil {
		return site.None, nil
	}
	home, err := site.Parse(*c.Site)
	if err != nil {
		return home, fmt.Errorf("--site: %w", err)
	}
	return home, nil
}

func foundFolder(dir string, home site.Site) error {
	if dir == "" {
		return errors.New("--data is empty; give a folder")
	}
	cluster, err := raftnode.Found(dir, home)
	if err == nil {
		_, err = fmt.Printf("cluster %s is founded; start its node with incrd serve --data %s\n", cluster, dir)
	}
	return err
}

func found(ctx context.Context, client *redis.Client, home site.Site) error {
	if home == site.None {
		return client.Do(ctx, "RAFT.INIT").Err()
	}
	if err := client.Do(ctx, "RAFT.INIT", home.String()).Err(); err != nil {
		return err
	}
	// RAFT.INIT leaves a cluster that has already begun as it is. That cluster must have the site, or take it now.
	return client.Do(ctx, "SEQ.SITE", home.String()).Err()
}

func (c *initCommand) foundCluster(ctx context.Context, home site.Site) error {
	return c.with(ctx, func(client *redis.Client) error {
		if err := found(ctx, client, home); err != nil {
			return err
		}
		status, err := fetchStatus(ctx, client)
		if err == nil {
			_, err = fmt.Printf("cluster %s is ready; voters: %d\n", status.Cluster, status.Voters)
		}
		return err
	})
}
