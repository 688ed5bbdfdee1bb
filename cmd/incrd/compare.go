package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/config"
	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/credentials"
)

type compareCommand struct {
	Addrs         []string `arg:"" name:"addr" help:"HOST:PORT of one node of each cluster; at least two."`
	PasswordFiles []string `help:"Where the clusters' passwords differ: a file for each address, in the same order." placeholder:"FILE"`
	TLS           bool     `name:"tls" help:"Use TLS, trusting the system's authorities or --tls-ca. Any other --tls flag implies it."`

	credentials.Flags `embed:""`
}

func (c *compareCommand) Run(ctx context.Context) error {
	clusters, err := c.fetchAll(ctx)
	if err != nil {
		return err
	}
	for i, other := range clusters[1:] {
		if found := config.Differences(clusters[0], other); len(found) > 0 {
			fmt.Printf("\nfrom %s to %s:\n", c.Addrs[0], c.Addrs[1+i])
			for _, d := range found {
				fmt.Println(d)
			}
		}
	}
	fmt.Println()
	collide := false
	for i, a := range clusters {
		for j, b := range clusters[:i] {
			for _, reason := range config.Collisions(b, a) {
				collide = true
				fmt.Printf("%s and %s could issue the same ID: %s\n", c.Addrs[j], c.Addrs[i], reason)
			}
		}
	}
	if collide {
		return errors.New("these clusters could issue the same ID")
	}
	fmt.Println("these clusters cannot issue the same ID")
	return nil
}

func (c *compareCommand) fetchAll(ctx context.Context) ([]*fsm.Configuration, error) {
	switch {
	case len(c.Addrs) < 2:
		return nil, errors.New("give the addresses of at least two clusters")
	case len(c.PasswordFiles) > 0 && len(c.PasswordFiles) != len(c.Addrs):
		return nil, fmt.Errorf("--password-files has %d files for %d addresses; give one for each", len(c.PasswordFiles), len(c.Addrs))
	}
	clusters, addrs := make([]*fsm.Configuration, len(c.Addrs)), map[string]string{}
	for i, addr := range c.Addrs {
		node := connection{Addr: addr, TLS: c.TLS, Flags: c.Flags}
		if len(c.PasswordFiles) > 0 {
			node.Password, node.PasswordFile = "", c.PasswordFiles[i]
		}
		err := node.with(ctx, func(client *redis.Client) (err error) {
			if clusters[i], err = config.Fetch(ctx, client); err != nil {
				return err
			}
			status, err := fetchStatus(ctx, client)
			if err != nil {
				return err
			} else if first, same := addrs[status.Cluster]; same {
				return fmt.Errorf("%s and %s are of one cluster; give one address of each", first, addr)
			}
			addrs[status.Cluster] = addr
			fmt.Printf("%s: cluster %s, site %s\n", addr, status.Cluster, clusters[i].Site)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return clusters, nil
}
