// Package database describes a live MySQL, MariaDB or PostgreSQL to a schema.Sink.
//
// Every statement runs in a read-only transaction, and every wait has a bound. No error holds the password.
package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

const (
	connectTimeout   = 10 * time.Second
	lockTimeout      = 10 * time.Second
	statementTimeout = 5 * time.Minute
)

const replicaDoubt = "may be what %s is, since it %s, and then its counters may lag; import from the primary, unless this is it"

// A session is a connection to one kind of server.
type session interface {
	// query visits each row of one statement.
	query(ctx context.Context, statement string, visit func(row) error) error
	// quote makes an identifier of a name.
	quote(name string) string
	doubtReplica(ctx context.Context, sink schema.Sink) error
	// tables lists the tables outside the system schemas, and raises a doubt if privileges may hide some.
	tables(ctx context.Context, sink schema.Sink) (*catalog, error)
	// readSequences passes on the auto-increments and sequences, after tables.
	readSequences(ctx context.Context, sink schema.Sink) error
	close()
}

// A row is valid only during its visit.
type row struct {
	columns []string
	cells   []sql.NullString
}

func (r row) text(i int) string { return r.cells[i].String }

// integer takes a DECIMAL too, and NULL for 0. It stops at the largest integer.
func (r row) integer(i int) (int64, error) {
	whole, _, _ := strings.Cut(cmp.Or(r.text(i), "0"), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("its %s is %.40q, which is no whole number", r.columns[i], r.text(i))
	}
	return n, nil
}

// integers reads the cells from an index on.
func (r row) integers(from int, into ...*int64) (err error) {
	for i := 0; i < len(into) && err == nil; i++ {
		*into[i], err = r.integer(from + i)
	}
	return err
}

// value takes a cell just as the server has sent it.
func (r row) value(i int) schema.Value {
	if !r.cells[i].Valid {
		return schema.Value{Kind: schema.Null}
	}
	return schema.Value{Kind: schema.Bytes, Text: r.text(i)}
}

// table describes the result that the row is from.
func (r row) table() *schema.Table {
	t := new(schema.Table)
	for _, column := range r.columns {
		t.Columns = append(t.Columns, schema.Column{Name: column})
	}
	return t
}

// Read passes a whole database to a sink.
func Read(ctx context.Context, url string, sink schema.Sink) error {
	return visit(ctx, url, sink, func(s session) error {
		tables, err := s.tables(ctx, sink)
		if err != nil {
			return fmt.Errorf("listing the tables: %w", err)
		}
		for _, t := range tables.list {
			if err := t.read(ctx, s, sink.Table(&t.Table)); err != nil {
				return unread(t.Describe("table"), err)
			}
		}
		return s.readSequences(ctx, sink)
	})
}

func unread(origin string, err error) error {
	return fmt.Errorf("%s: %w; or leave it out with --ignore", origin, err)
}

// Query passes the result of one statement to a reading, which it asks for at the first row.
func Query(ctx context.Context, url, statement string, sink schema.Sink, open func(*schema.Table) (*schema.Reading, error)) error {
	return visit(ctx, url, sink, func(s session) error {
		var reading *schema.Reading
		err := s.query(ctx, statement, func(r row) (err error) {
			if reading == nil {
				if reading, err = open(r.table()); err != nil {
					return err
				}
			}
			values := make([]schema.Value, len(r.cells))
			for i := range values {
				values[i] = r.value(i)
			}
			return reading.Take(0, values)
		})
		if err != nil {
			return fmt.Errorf("--query: %w", err)
		}
		return nil
	})
}

// visit connects for the length of some work.
func visit(ctx context.Context, url string, sink schema.Sink, work func(session) error) error {
	at, err := parseURL(url)
	if err != nil {
		return err
	}
	if err := at.visit(ctx, sink, work); err != nil {
		return fmt.Errorf("%s at %s: %w", at.product, at.addr, err)
	}
	return nil
}

func (at *location) visit(ctx context.Context, sink schema.Sink, work func(session) error) error {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	s, err := at.connect(connecting)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %v; check the URL's host and port", connectTimeout)
	} else if err != nil {
		// Only a login sends the password, so only its error can echo it.
		text := strings.Join(strings.Fields(err.Error()), " ")
		if at.password != "" {
			text = strings.ReplaceAll(text, at.password, "***")
		}
		return fmt.Errorf("%s; check the URL, and the password in it or in %s", text, at.passwordVariable)
	}
	defer s.close()

	if err := s.doubtReplica(ctx, sink); err != nil {
		return fmt.Errorf("asking whether it is a replica: %w", err)
	}
	return work(s)
}

// bounded runs one statement's work within statementTimeout.
func bounded(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	err := work(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no result within %v; make the query faster, or import its output as a file", statementTimeout)
	}
	return err
}

var errLocked = fmt.Errorf("another session has held a lock for %v; end its LOCK TABLE or its change of the schema", lockTimeout)
