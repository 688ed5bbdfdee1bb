// Package importer raises incrd's counters to those of another ID system.
//
// An import has two halves. A reader turns a file or a live server into a plan,
// and refuses whatever it could misread, since a counter that comes out too low
// or under the wrong key repeats IDs. The writer then compares the plan with
// the server, refuses whatever the server would, and only then writes.
// Every command that it sends is idempotent, so the cure for an interrupted
// import is to run it again.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/importer/database"
)

// Options describes one import.
type Options struct {
	// Source is a file's path, "-" for Stdin, or the URL of a Redis or a SQL server.
	Source string
	// Match is a glob for the keys of a URL. Empty means every key.
	Match string
	// Query is the SQL that gives the counters, in place of those that a database is searched for.
	Query string
	// OneNode reads only the URL's node of a Redis Cluster.
	OneNode bool
	// KeyColumn and ValueColumn name the columns of a table whose header does not
	// tell. The value is the highest ID that may have been issued.
	KeyColumn, ValueColumn string
	// Prefix goes before every key.
	Prefix string
	// Margin is added to every value.
	Margin int64
	// DryRun compares the source with the server and writes nothing.
	DryRun bool
	// Check writes nothing, and fails if a counter could issue an ID at or below its source's value, or is held.
	Check bool

	Stdin  io.Reader
	Stdout io.Writer // the summary
	Stderr io.Writer // progress and warnings
}

// Run imports opts.Source into the incrd cluster behind target. Neither its
// output nor its errors hold a token or the password of a URL.
func Run(ctx context.Context, target *redis.Client, opts Options) error {
	err := run(ctx, target, opts)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx) // Whatever else failed is only its effect.
	}
	return err
}

func run(ctx context.Context, target *redis.Client, opts Options) error {
	out := newReport(opts.Stdout, opts.Stderr, opts.DryRun)
	p, err := read(ctx, opts, out)
	if err == nil {
		err = p.finish(opts.Prefix)
	}
	if err != nil {
		return untouched(err)
	}
	out.sourceRead(p)
	s, err := openServer(ctx, target)
	if err != nil {
		return untouched(err)
	}
	if opts.Check {
		return check(ctx, s, p, out)
	}
	w := writer{target: target, plan: p, out: out}
	if err := w.prepare(ctx, s); err != nil {
		return untouched(err)
	}
	if !opts.DryRun {
		if err := w.write(ctx); err != nil {
			return err
		}
	}
	out.summary(p)
	return nil
}

func untouched(err error) error {
	return fmt.Errorf("%w (nothing was imported)", err)
}

func read(ctx context.Context, opts Options, out *report) (*plan, error) {
	isDatabase := database.IsURL(opts.Source)
	isRedis := !isDatabase && strings.Contains(opts.Source, "://")
	switch {
	case opts.Margin < 0:
		return nil, errors.New("a negative --margin would repeat IDs; give 0 or more")
	case opts.Query != "" && !isDatabase:
		return nil, errors.New("--query applies only to a mysql:// or postgres:// source")
	case opts.OneNode && !isRedis:
		return nil, errors.New("--one-node applies only to a redis:// source")
	case opts.KeyColumn+opts.ValueColumn != "" && (isRedis || isDatabase && opts.Query == ""):
		return nil, errors.New("--key-column and --value-column apply only to a file, or to the result of --query")
	case isDatabase:
		return readDatabase(ctx, opts, out)
	case isRedis:
		return readRedis(ctx, opts, out)
	case opts.Match != "":
		return nil, errors.New("--match applies only to a URL; leave it out, and filter the file's rows instead")
	}

	// A pipe or terminal can block for ever, and a read of one cannot be
	// cancelled, so an interrupt abandons it.
	type result struct {
		plan *plan
		err  error
	}
	done := make(chan result, 1)
	go func() {
		p, err := readPath(opts)
		if err == nil {
			p.fromFile = true
			p.warnOfCase()
		}
		done <- result{p, err}
	}()
	select {
	case r := <-done:
		return r.plan, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
