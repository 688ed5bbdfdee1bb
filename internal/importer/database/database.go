// Package database reads the counters of a live MySQL, MariaDB or PostgreSQL.
//
// Every statement runs in a read-only transaction, and every wait has a bound.
// No error holds the password.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	connectTimeout   = 10 * time.Second
	lockTimeout      = 10 * time.Second
	statementTimeout = 5 * time.Minute
)

const replicaWarning = "this is a replica, whose counters may lag; make the last import from the primary"

// Options says what to read.
type Options struct {
	URL string
	// Query replaces the search for auto-increments, sequences and known tables.
	Query string
	// KeyColumn and ValueColumn name columns of its result.
	KeyColumn, ValueColumn string
}

// A Counter says that IDs up to and including Value may have been issued.
type Counter struct {
	Key   string
	Value int64
	// If Increment is above 1, then only IDs with id % Increment == Offset are issued.
	// If it is 0, the source does not say.
	Increment, Offset int64
	// Origin is a phrase such as "the table shop.orders".
	Origin string
}

// A Sink takes what is found.
type Sink interface {
	// Wants reports whether a key is to be read at all.
	Wants(key string) bool
	Counter(Counter) error
	// Token lets a token of Tinyid take the IDs of a key.
	Token(token, key string) error
	// Skip is told of what looks like a counter, but cannot become one.
	Skip(name, reason string) error
	Warnf(format string, args ...any)
}

// A session is a connection to one kind of server.
type session interface {
	// query visits each row of one statement.
	query(ctx context.Context, statement string, visit func(row) error) error
	// quote makes an identifier of a name.
	quote(name string) string
	warnOfReplica(ctx context.Context, sink Sink) error
	// tables returns those that may hold counters.
	tables(ctx context.Context) ([]table, error)
	// readSequences reads the auto-increments and sequences, except those that
	// number the rows of the given tables.
	readSequences(ctx context.Context, except map[name]bool, sink Sink) error
	close()
}

// A row is valid only during its visit.
type row struct {
	columns []string
	cells   []sql.NullString
}

func (r row) text(i int) string { return r.cells[i].String }

// Read passes a database's counters to a sink.
func Read(ctx context.Context, opts Options, sink Sink) error {
	at, err := parseURL(opts.URL)
	if err != nil {
		return err
	}
	if err := read(ctx, at, opts, sink); err != nil {
		return fmt.Errorf("%s at %s: %w", at.product, at.addr, err)
	}
	return nil
}

func read(ctx context.Context, at *location, opts Options, sink Sink) error {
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

	if err := s.warnOfReplica(ctx, sink); err != nil {
		return fmt.Errorf("asking whether it is a replica: %w", err)
	}
	if opts.Query != "" {
		rows := rowReader{sink: sink, keyColumn: opts.KeyColumn, valueColumn: opts.ValueColumn}
		if err := s.query(ctx, opts.Query, rows.read); err != nil {
			return fmt.Errorf("--query: %w", err)
		}
		return nil
	}
	counterTables, err := readTables(ctx, s, sink)
	if err != nil {
		return err
	}
	return s.readSequences(ctx, counterTables, sink)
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
