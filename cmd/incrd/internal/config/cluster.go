package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm"
)

const (
	// partBytes keeps within the server's limit on an argument, and maxEditBytes within that on a command.
	partBytes    = 32 << 10
	maxEditBytes = 7 << 20
)

// Fetch reads a running cluster's configuration.
func Fetch(ctx context.Context, client *redis.Client) (*fsm.Configuration, error) {
	text, err := client.Do(ctx, "SEQ.CONFIG", "GET").Text()
	if redis.HasErrorPrefix(err, "unknown command") {
		return nil, fmt.Errorf("%s runs a release that has no configuration file; upgrade the cluster", client.Options().Addr)
	} else if err != nil {
		return nil, err
	}
	cluster, err := fsm.DecodeConfiguration(text)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration of %s; use the incrd of that node's release", client.Options().Addr)
	}
	return &cluster, nil
}

// Send makes the plan's edits or, in a dry run, asks whether the cluster would. A refusal comes as a Mistake.
func (p *Plan) Send(ctx context.Context, client *redis.Client, dryRun bool) error {
	edits := p.Edits.Encode()
	if len(edits) > maxEditBytes {
		return mistakeAt(0, "the changes exceed the limit of %d MiB; apply some of them first, without --prune", maxEditBytes>>20)
	}
	command := []any{"SEQ.CONFIG", "APPLY"}
	if dryRun {
		command[1] = "TRY"
	}
	for part := range slices.Chunk(edits, partBytes) {
		command = append(command, part)
	}
	err := client.Do(ctx, command...).Err()
	if redis.HasErrorPrefix(err, "REFUSED") {
		return p.locate(err)
	}
	return err
}
