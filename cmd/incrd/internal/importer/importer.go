// Package importer raises incrd's counters to those of another ID system.
//
// An import has two halves. Readers turn files and live servers into one plan, and refuse whatever they could misread
// or cannot account for, since a counter that is missing, too low or under the wrong key repeats IDs. The writer then
// compares the plan with the server, refuses whatever the server would, and only then writes. Every command that it
// sends is idempotent, so the cure for an interrupted import is to run it again.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/database"
)

// Options describes one import.
type Options struct {
	// Sources are paths of files, "-" for Stdin, and URLs of Redis or SQL servers. Each key gets its highest value.
	Sources []string
	// Match is a glob for the keys to read. Empty means every key.
	Match string
	// Ignore has globs for the keys, tables and doubts to leave out.
	Ignore []string
	// Query is the SQL that gives the counters, in place of those that a database is searched for.
	Query string
	// OneNode reads only the URL's node of a Redis Cluster.
	OneNode bool
	// KeyColumns and ValueColumns name the columns of a table whose header does not
	// tell. The value is the highest ID that may have been issued.
	KeyColumns, ValueColumns []string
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

// Run imports opts.Sources into the incrd cluster behind target. Neither the output nor an error ever contains a token
// or the password of a URL.
func Run(ctx context.Context, target *redis.Client, opts Options) error {
	out := newReport(opts.Stdout, opts.Stderr, opts.DryRun)
	err := run(ctx, target, opts, out)
	out.doubts(err)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx) // Whatever else failed is only its effect.
	}
	return err
}

func run(ctx context.Context, target *redis.Client, opts Options, out *report) error {
	s, p, err := readAll(ctx, target, opts, out)
	if err != nil {
		return untouched(err)
	}
	out.sourceRead(p)
	if opts.Check {
		return check(ctx, s, p, out)
	}
	w := writer{server: s, plan: p, out: out}
	if err := w.prepare(ctx); err != nil {
		return untouched(err)
	}
	if !opts.DryRun {
		if err := w.write(ctx); err != nil {
			return err
		}
	}
	out.summary(p)
	return w.verdict()
}

func untouched(err error) error {
	return fmt.Errorf("%w (nothing was imported)", err)
}

func readAll(ctx context.Context, target *redis.Client, opts Options, out *report) (*server, *plan, error) {
	if err := opts.validate(); err != nil {
		return nil, nil, err
	}
	s, err := openServer(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	p := newPlan(opts)
	p.rules = s.rules
	p.valueOf = func(key string) (int64, error) {
		value := redis.NewIntCmd(ctx, "GET", opts.Prefix+key)
		err := s.send(ctx, value)
		return value.Val(), err
	}
	for _, source := range opts.Sources {
		if err := read(ctx, source, opts, p, out); err != nil {
			return nil, nil, err
		}
	}
	if opts.columnFlags().given() && !p.flagsUsed {
		return nil, nil, errors.New("no table has the columns that --key-column and --value-column name; check both")
	}
	if slices.ContainsFunc(opts.Sources, func(source string) bool { return !isRedis(source) }) {
		p.warnOfCase()
	}
	out.flushWarnings(p)
	if err := s.doubtTokenSpellings(ctx, p, opts.Prefix); err != nil {
		return nil, nil, err
	}
	return s, p, cmp.Or(p.accounted(), p.finish(opts.Prefix))
}

func isRedis(source string) bool { return !database.IsURL(source) && strings.Contains(source, "://") }

func (o *Options) validate() error {
	firstStdin := slices.Index(o.Sources, "-")
	switch {
	case o.Margin < 0:
		return errors.New("a negative --margin would repeat IDs; give 0 or more")
	case o.Query != "" && !slices.ContainsFunc(o.Sources, database.IsURL):
		return errors.New("--query applies only to a mysql:// or postgres:// source")
	case o.OneNode && !slices.ContainsFunc(o.Sources, isRedis):
		return errors.New("--one-node applies only to a redis:// source")
	case o.columnFlags().given() && !slices.ContainsFunc(o.Sources, func(source string) bool { return !isRedis(source) }):
		return errors.New("--key-column and --value-column apply only to a file or a database")
	case firstStdin >= 0 && slices.Contains(o.Sources[firstStdin+1:], "-"):
		return errors.New("standard input can be read only once; give - once, or save the others as files")
	}
	return o.columnFlags().validate()
}

// read adds one source to a plan. After an error, the plan must not be used.
func read(ctx context.Context, source string, opts Options, p *plan, out *report) error {
	p.beginSource(opts.Match)
	switch {
	case database.IsURL(source):
		return readDatabase(ctx, source, opts, p)
	case isRedis(source):
		return readRedis(ctx, source, opts, p, out)
	}
	// A pipe or terminal can block for ever, and a read of one cannot be cancelled, so an interrupt abandons it.
	p.fromFile = true
	done := make(chan error, 1)
	go func() { done <- readPath(source, opts, p) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
