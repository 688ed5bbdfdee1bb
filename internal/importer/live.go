package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/match"

	"github.com/incrd/incrd/internal/importer/database"
	"github.com/incrd/incrd/internal/patterns"
)

// readDatabase returns the plan for the counters of a live SQL server. It only reads.
func readDatabase(ctx context.Context, opts Options, out *report) (*plan, error) {
	sink := &databaseSink{plan: newPlan(opts.Margin), match: opts.Match, out: out}
	err := database.Read(ctx, database.Options{URL: opts.Source, Query: opts.Query, KeyColumn: opts.KeyColumn, ValueColumn: opts.ValueColumn}, sink)
	if err != nil {
		return nil, err
	}
	p := sink.plan
	p.warnOfCase()
	if len(p.counters)+len(p.grants) > 0 {
		return p, nil
	}
	out.warn(p.warnings...)
	if opts.Query != "" {
		return nil, errors.New("the query gives no counter; check it, and any --match")
	}
	return nil, errors.New("found no auto-increment, no sequence and no row of Leaf, Tinyid or Hibernate; " +
		"check the URL's /database and any --match, or read another table with --query")
}

// A databaseSink adds what a database has to a plan.
type databaseSink struct {
	plan  *plan
	match string
	out   *report
}

func (s *databaseSink) Wants(key string) bool { return s.match == "" || match.Match(key, s.match) }

func (s *databaseSink) Counter(c database.Counter) error {
	switch {
	case len(c.Key) > maxKeyBytes:
		return fmt.Errorf("the key %.200q is longer than 1 KiB; leave it out with --match or --query", c.Key)
	case c.Increment > 1 && patterns.Stars(c.Key) > 0:
		return fmt.Errorf("%q has a *, so a rule for its increment would reach other keys; import it under another key with --query", c.Key)
	}
	s.out.progressf("reading: %d counters so far", len(s.plan.counters))
	return s.plan.addCounter(counter{key: c.Key, value: c.Value, stride: stride{c.Increment, c.Offset}, origin: c.Origin})
}

func (s *databaseSink) Token(token, key string) error {
	switch {
	case token == "" || len(token) > maxKeyBytes || len(key) > maxKeyBytes:
		return fmt.Errorf("a token of %.200q is empty, or it or the key is longer than 1 KiB; correct that row", key)
	case patterns.Stars(key) > 0:
		return fmt.Errorf("%q has a *, which would open other keys to its token; leave it out with --match, and use SEQ.TOKEN ADD if that is meant", key)
	}
	return s.plan.addGrant(grant{token: token, key: key})
}

func (s *databaseSink) Skip(name, reason string) error { return s.plan.skip(name, reason) }

func (s *databaseSink) Warnf(format string, args ...any) { s.plan.warnf(format, args...) }
