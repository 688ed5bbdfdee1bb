package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/config"
)

// errDiffers ends a dry run that has found differences, with the exit status 2.
var errDiffers = errors.New("the cluster differs from the file")

type applyCommand struct {
	File   string `arg:"" help:"A YAML file as incrd config prints it, or - for standard input."`
	DryRun bool   `help:"Change nothing. Show the differences, and exit with 2 if there are any, or with 1 if they would be refused."`
	Prune  bool   `help:"Also remove the rules, generators and tokens that the file lacks."`

	connection `embed:""`
}

func (c *applyCommand) Run(ctx context.Context) error {
	data, err := c.read()
	if err != nil {
		return err
	}
	written, misread := config.Read(data)
	if misread != nil && written == nil {
		return c.explain(misread)
	}
	return c.with(ctx, func(client *redis.Client) error {
		cluster, err := config.Fetch(ctx, client)
		if err != nil {
			return err
		}
		plan, err := config.NewPlan(cluster, written, c.Prune)
		if err = errors.Join(misread, err); err == nil {
			err = c.carryOut(ctx, client, plan)
		}
		return c.explain(err)
	})
}

func (c *applyCommand) read() ([]byte, error) {
	file := os.Stdin
	if c.File != standardStream {
		var err error
		if file, err = os.Open(c.File); err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
	}
	data, err := io.ReadAll(io.LimitReader(file, config.MaxFileBytes+1))
	if len(data) > config.MaxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; give a file as incrd config prints it", c.File, config.MaxFileBytes>>20)
	}
	return data, err
}

func (c *applyCommand) carryOut(ctx context.Context, client *redis.Client, plan *config.Plan) error {
	for _, d := range plan.Differences {
		fmt.Println(d)
	}
	for _, subject := range plan.Kept {
		fmt.Printf("  %s is not in the file, and stays without --prune\n", subject)
	}
	if len(plan.Differences) == 0 {
		fmt.Println("nothing to change")
		return nil
	}
	if err := plan.Send(ctx, client, c.DryRun); redis.HasErrorPrefix(err, "UNKNOWN") {
		return errors.New("the leader was lost or too slow, and either all of these changes or none have been made; run incrd apply again")
	} else if err != nil {
		return err
	}
	if c.DryRun {
		fmt.Printf("changes that would be made: %d\n", len(plan.Differences))
		return errDiffers
	}
	fmt.Printf("changes made: %d\n", len(plan.Differences))
	return nil
}

// explain prints each Mistake within an error, with its line. Any other error is returned as it is.
func (c *applyCommand) explain(err error) error {
	mistakes := mistakesIn(err)
	if mistakes == nil {
		return err
	}
	slices.SortStableFunc(mistakes, func(a, b config.Mistake) int { return cmp.Compare(a.Line, b.Line) })
	for _, m := range mistakes {
		if m.Line > 0 {
			fmt.Fprintf(os.Stderr, "%s, line %d: %s\n", c.File, m.Line, m.Reason)
		} else {
			fmt.Fprintf(os.Stderr, "%s: %s\n", c.File, m.Reason)
		}
	}
	if c.DryRun {
		return errors.New("the file would be refused")
	}
	return errors.New("the file is refused, and nothing has changed")
}

func mistakesIn(err error) (mistakes []config.Mistake) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			mistakes = append(mistakes, mistakesIn(part)...)
		}
	} else if m, ok := errors.AsType[config.Mistake](err); ok {
		mistakes = append(mistakes, m)
	}
	return mistakes
}
