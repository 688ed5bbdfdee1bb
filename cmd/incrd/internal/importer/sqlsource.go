package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/database"
	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
	"github.com/incrd/incrd/cmd/incrd/internal/importer/sqldump"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// An sqlSource turns a dump or a live database into a plan. It is their schema.Sink.
type sqlSource struct {
	*table
	// live means that names come from a server, and so are exact.
	live bool
	// generators are the tables of Leaf, Tinyid and Hibernate. The IDs of their rows mean nothing.
	generators map[*schema.Table]bool
	// pending has what waits for the end of the source.
	pending []func() error
	flags   columnFlags
}

func newSQLSource(p *plan, opts Options) *sqlSource {
	flags := opts.columnFlags()
	return &sqlSource{table: newTable(p, flags.forHeader(true)), flags: flags, generators: make(map[*schema.Table]bool)}
}

func readDump(in io.Reader, opts Options, p *plan) error {
	s := newSQLSource(p, opts)
	if err := sqldump.Read(in, s); err != nil {
		return err
	}
	return s.finish("the dump has no auto-increment, no sequence and no rows of a known table of counters; " +
		"dump both schema and data, check any --match, or name a table's columns with --key-column and --value-column")
}

// readDatabase adds the counters of a live SQL server. It only reads.
func readDatabase(ctx context.Context, url string, opts Options, p *plan) error {
	s := newSQLSource(p, opts)
	s.live = true
	if opts.Query != "" {
		if err := database.Query(ctx, url, opts.Query, s, s.result); err != nil {
			return err
		}
		p.flagsUsed = true
		return s.finish("the query gives no counter; check it, and any --match")
	}
	if err := database.Read(ctx, url, s); err != nil {
		return err
	}
	return s.finish("found no auto-increment, no sequence and no row of Leaf, Tinyid or Hibernate; " +
		"check the URL's /database and any --match, or read another table with --query")
}

func (s *sqlSource) finish(ifEmpty string) error {
	for _, step := range s.pending {
		if err := step(); err != nil {
			return err
		}
	}
	if s.plan.sourceIsEmpty() {
		return errors.New(ifEmpty)
	}
	return nil
}

func (s *sqlSource) LegacyCharset() { s.legacyEncoding = true }

func (s *sqlSource) Wants(name schema.Name) bool { return s.plan.wants(name.Key()) }

func (s *sqlSource) Doubt(about schema.Name, format string, args ...any) {
	switch {
	case strings.HasPrefix(about.Name, "@line") && s.plan.source > 1:
		s.plan.doubt(fmt.Sprint(about.Name, "-of-source", s.plan.source), format, args...)
	case strings.HasPrefix(about.Name, "@"):
		s.plan.doubt(about.Name, format, args...)
	default:
		s.plan.doubtKey(about.Key(), format, args...)
	}
}

func (s *sqlSource) Sequence(q schema.Sequence) error {
	key, p := q.Key(), s.plan
	if len(q.Fills) > 0 && !slices.ContainsFunc(q.Fills, func(t *schema.Table) bool { return !s.generators[t] }) || !p.admits(key) {
		return nil
	}
	if p.leavesToItsSite(key) {
		return nil
	}
	if err := s.checkName("name", key); err != nil {
		return err
	}
	c := counter{key: key, origin: q.Origin(), max: q.Max}
	c.value, c.stride.increment, c.stride.offset = q.Counter()
	s.preferRows(&q, &c)
	switch {
	case q.Increment < 0:
		p.doubtKey(key, countsDown)
		return nil
	case q.HighestRow == math.MaxInt64 || q.AutoIncrement && q.Position == math.MaxInt64 && c.value >= q.Position-1:
		p.doubtKey(key, "does not fit in a signed 64-bit integer, which is all that a counter holds")
		return nil
	case q.Increment > 1 && patterns.Stars(key) > 0:
		p.doubtKey(key, "has a *, so a rule for its increment would reach other keys; import it under another key with --query")
		return nil
	case q.Wrapped:
		p.warnf("%q has cycled, so it is imported at its MAXVALUE of %d; incrd never wraps", key, q.Highest)
	case q.Cycles:
		p.warnf("%q may cycle, and incrd never wraps; if it has completed any cycles, raise it to its MAXVALUE", key)
	}
	if q.ByRows {
		p.warnf("the dump does not say where %q stands, so its highest row counts; to cover deleted rows too, import from the database", key)
	}
	if q.Cached {
		p.warnf("%q has a CACHE, and goes on after the cached values; for gapless numbers, import the last one in use with --query instead", key)
	}
	if q.HighestRow > max(c.value, 0) {
		c.value = q.HighestRow
		p.warnf("%q is behind its table, and is imported at the highest ID there, %d", key, c.value)
	}
	if q.AutoIncrement {
		if err := p.placeBeside(q.Server, &c); err != nil {
			return fmt.Errorf("%s: %w", q.Origin(), err)
		}
	}
	return p.addCounter(c)
}

const countsDown = "counts down, and incrd only counts up"

// checkName judges a name's encoding by itself, since the binary columns of a dump are no text.
func (s *sqlSource) checkName(what, name string) error {
	if s.live {
		return checkLength(what, name)
	}
	n := s.nameReader
	n.legacyEncoding = n.legacyEncoding || !utf8.ValidString(name)
	return n.checkEncoding(what, name)
}
