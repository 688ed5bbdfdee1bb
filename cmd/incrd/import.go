package main

import (
	"context"
	"errors"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/importer"
)

type importCommand struct {
	Sources     []string `arg:"" name:"source" help:"Exports or dumps, - for standard input, or redis://, rediss://, mysql:// or postgres:// URLs. Each key gets its highest value."`
	Match       string   `help:"Read only the keys that match this glob, such as 'orders:*'." placeholder:"PATTERN"`
	Ignore      []string `sep:"none" help:"Leave out the keys and tables that match this glob, or a doubt that the import has named. May be repeated." placeholder:"PATTERN"`
	Query       string   `help:"Read only what this statement selects from a database: keys and their last IDs." placeholder:"SQL"`
	OneNode     bool     `help:"Of a Redis Cluster, read only the URL's node, as through a tunnel. Import from every master in turn."`
	KeyColumn   []string `sep:"none" help:"The column that holds the keys, if the header does not tell. As TABLE.COLUMN it may be repeated." placeholder:"NAME"`
	ValueColumn []string `sep:"none" help:"The column that holds the highest ID which may have been issued. Alone, it also reads a table that is one counter." placeholder:"NAME"`
	Prefix      string   `help:"Put this before every key, after --match has chosen them." placeholder:"TEXT"`
	Margin      string   `default:"0" help:"Add this to every value, to stay clear of a Redis, a sequence or a segment table that still issues IDs. Refused for auto-increments and gapless keys." placeholder:"N"`
	DryRun      bool     `help:"Show what would change, and write nothing."`
	Check       bool     `help:"Write nothing, and fail if any counter could still issue an ID at or below its source's value, or is held since a restore."`
	connection  `embed:""`
}

func (c *importCommand) Run(ctx context.Context) error {
	margin, err := parseDistance(c.Margin)
	if err != nil {
		return errors.New("--margin must be a decimal number; a negative one would repeat IDs")
	}
	return c.with(ctx, func(client *redis.Client) error {
		return importer.Run(ctx, client, importer.Options{
			Sources: c.Sources, Match: c.Match, Ignore: c.Ignore, Query: c.Query, OneNode: c.OneNode, Margin: margin, DryRun: c.DryRun, Check: c.Check,
			KeyColumns: c.KeyColumn, ValueColumns: c.ValueColumn, Prefix: c.Prefix,
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		})
	})
}
