package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// scope is the condition for the URL's database, or for all of the user's own.
func (s *mysqlSession) scope() string {
	if s.schema != "" {
		return "table_schema = DATABASE()"
	}
	return "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
}

// mysqlCounters is what the listing of the tables has found out for readSequences.
type mysqlCounters struct {
	autoIncrements []filledColumn
	sequences      []name
	// defaults has the columns that each of MariaDB's sequences fills.
	defaults map[name][]filledColumn
}

var nextvalDefault = regexp.MustCompile("^nextval\\(`((?:[^`]|``)+)`\\.`((?:[^`]|``)+)`\\)$")

func (s *mysqlSession) tables(ctx context.Context, sink schema.Sink) (*catalog, error) {
	// MariaDB has no index with which to join these two lists.
	var listed []name
	kinds := make(map[name]string)
	err := s.query(ctx, "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE "+s.scope()+" ORDER BY 1, 2", func(r row) error {
		at := name{r.text(0), r.text(1)}
		kinds[at], listed = r.text(2), append(listed, at)
		return checkListed(len(listed))
	})
	if err != nil {
		return nil, err
	}
	tables := newCatalog(s.schema)
	s.counters.defaults = make(map[name][]filledColumn)
	err = s.query(ctx, "SELECT table_schema, table_name, column_name, column_type, extra, column_default FROM information_schema.columns WHERE "+
		s.scope()+" ORDER BY 1, 2, ordinal_position", func(r row) error {
		at, auto, sequence := name{r.text(0), r.text(1)}, strings.Contains(r.text(4), "auto_increment"), nextvalDefault.FindStringSubmatch(r.text(5))
		if kinds[at] == "VIEW" || kinds[at] == "SEQUENCE" {
			return nil
		}
		column := schema.Column{Name: r.text(2), Type: strings.ToLower(r.text(3)), Generated: auto || sequence != nil}
		err := tables.addColumn(at, column)
		if filled := (filledColumn{tables.byName[at], column}); auto && !column.Hidden() {
			s.counters.autoIncrements = append(s.counters.autoIncrements, filled)
		} else if sequence != nil && column.Number() {
			called := name{strings.ReplaceAll(sequence[1], "``", "`"), strings.ReplaceAll(sequence[2], "``", "`")}
			s.counters.defaults[called] = append(s.counters.defaults[called], filled)
		}
		return err
	})
	for _, at := range listed {
		if kinds[at] == "SEQUENCE" {
			s.counters.sequences = append(s.counters.sequences, at)
		} else if kinds[at] != "VIEW" && tables.byName[at] == nil {
			sink.Doubt(at.forSink(s.schema), "is a table whose columns the server does not show, as when its engine is not loaded; see SHOW CREATE TABLE")
		}
	}
	return tables, cmp.Or(err, s.doubtPrivileges(ctx, sink))
}

// doubtPrivileges is for tables that the user cannot see, which the server leaves out without a word.
func (s *mysqlSession) doubtPrivileges(ctx context.Context, sink schema.Sink) error {
	// Only a user who may read every table, by any grant or role, is told that one does not exist.
	absent := name{cmp.Or(s.schema, "incrd has no such database"), "incrd has no such table"}
	err := s.query(ctx, "SELECT 1 FROM "+absent.in(s), func(row) error { return nil })
	if _, replied := errors.AsType[*mysql.MySQLError](err); err != nil && !replied {
		return err
	}
	if isMySQLError(err, mysqlTableDenied, mysqlDatabaseDenied) {
		sink.Doubt(schema.Privileges, "of the URL's user at %s may hide tables; GRANT it SELECT ON %s.*", s.addr, cmp.Or(s.schema, "*"))
		return nil
	}
	if s.schema != "" {
		return nil
	}
	return s.query(ctx, "SHOW GRANTS", func(r row) error {
		if revoked := partialRevoke.FindStringSubmatch(r.text(0)); revoked != nil && !slices.Contains([]string{"mysql", "sys"}, revoked[1]) {
			sink.Doubt(schema.Privileges, "of the URL's user at %s hide the database %q, by a partial revoke; GRANT it SELECT there", s.addr, revoked[1])
		}
		return nil
	})
}

var partialRevoke = regexp.MustCompile("^REVOKE [^`\"]*\\b(?:SELECT|ALL)\\b[^`\"]* ON [`\"]?(.+?)[`\"]?\\.\\* FROM ")

const staleSessions = `SELECT 1 FROM performance_schema.variables_by_thread v JOIN performance_schema.threads t USING (thread_id)
	WHERE t.name = 'thread/sql/one_connection' AND (
		v.variable_name = 'auto_increment_increment' AND v.variable_value <> @@GLOBAL.auto_increment_increment OR
		v.variable_name = 'auto_increment_offset' AND v.variable_value <> @@GLOBAL.auto_increment_offset) LIMIT 1`

func (s *mysqlSession) readSequences(ctx context.Context, sink schema.Sink) error {
	server := schema.Server{Addr: s.addr}
	err := s.query(ctx, "SELECT @@GLOBAL.auto_increment_increment, @@GLOBAL.auto_increment_offset", func(r row) error {
		return r.integers(0, &server.Increment, &server.Offset)
	})
	if err != nil {
		return err
	}
	if server.Offset > server.Increment || server.Increment < 1 { // The server then keeps to no residue that it would tell.
		server.Increment = 1
	}
	server.Offset %= server.Increment
	if server.Increment > 1 {
		err := s.query(ctx, staleSessions, func(row) error { server.StaleSessions = true; return nil })
		if _, replied := errors.AsType[*mysql.MySQLError](err); err != nil && !replied { // Only MySQL shows them, and not to every user.
			return err
		}
	}
	for _, filled := range s.counters.autoIncrements {
		q := schema.Sequence{Name: filled.table.Name, AutoIncrement: true, Server: new(server)}
		if err := pass(sink, &q, func(ceiling int64) error { return s.readAutoIncrement(ctx, filled, &q, ceiling) }); err != nil {
			return err
		}
	}
	for _, at := range s.counters.sequences {
		q := schema.Sequence{Name: at.forSink(s.schema)}
		if err := pass(sink, &q, func(ceiling int64) error { return s.readSequence(ctx, at, &q, ceiling) }); err != nil {
			return err
		}
	}
	return nil
}

// readAutoIncrement also finds the highest row, which AUTO_INCREMENT does not pass
// once the column's type is used up, nor in every engine after an UPDATE.
//
// The row comes first: MySQL shows a value that is one too low until the table has been opened since its restart.
func (s *mysqlSession) readAutoIncrement(ctx context.Context, f filledColumn, q *schema.Sequence, ceiling int64) error {
	at := f.table.at
	err := fill(ctx, s, q, ceiling, f)
	if err != nil && !isMySQLError(err, mysqlTableDenied, mysqlColumnDenied) { // doubtPrivileges has seen to that
		return err
	}
	q.Server.HighestRow = func(increment, offset, above int64) (int64, error) {
		return highest(ctx, s, at, f.column.Name,
			fmt.Sprintf("AND %[1]s > %[2]d AND %[1]s <= %[3]d AND %[1]s %% %[4]d = %[5]d", s.quote(f.column.Name), above, ceiling, increment, offset))
	}
	q.Position, q.Increment = 1, 1
	return s.queryWith(ctx, "SELECT table_schema, table_name, auto_increment FROM information_schema.tables WHERE table_schema = ? AND table_name = ?",
		[]any{at.schema, at.name}, func(r row) error {
			next, err := r.integer(2)
			if at == (name{r.text(0), r.text(1)}) { // and not in another case
				q.Position = max(next, 1)
			}
			return err
		})
}

func (s *mysqlSession) readSequence(ctx context.Context, at name, q *schema.Sequence, ceiling int64) error {
	if err := fill(ctx, s, q, ceiling, s.counters.defaults[at]...); err != nil {
		return err
	}
	return s.query(ctx, "SELECT next_not_cached_value, increment, maximum_value, start_value, cache_size, cycle_option, cycle_count FROM "+at.in(s),
		func(r row) error {
			var start, cache, cycles, rounds int64
			err := r.integers(0, &q.Position, &q.Increment, &q.Highest, &start, &cache, &cycles, &rounds)
			q.Cached, q.Cycles, q.Wrapped = cache > 1 && q.Position != start, cycles != 0, rounds > 0
			return err
		})
}
