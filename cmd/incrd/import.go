package main

import (
	"context"
	"errors"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/importer"
)

type importCommand struct {
	Source     string `arg:"" help:"An export of counters or Tinyid tokens, - for standard input, or a redis:// or rediss:// URL."`
	Match      string `help:"Read only the Redis keys that match this SCAN pattern." placeholder:"PATTERN"`
	Margin     string `default:"0" help:"Add this to every value, to stay clear of a system that still issues IDs." placeholder:"N"`
	DryRun     bool   `help:"Show what would change, and write nothing."`
	connection `embed:""`
}

func (c *importCommand) Run(ctx context.Context) error {
	margin, err := parseDistance(c.Margin)
	if err != nil {
		return errors.New("--margin must be a decimal number; a negative one would repeat IDs")
	}
	return c.with(ctx, func(client *redis.Client) error {
		return importer.Run(ctx, client, importer.Options{
			Source: c.Source, Match: c.Match, Margin: margin, DryRun: c.DryRun,
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		})
	})
}
