package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
)

// scope is the condition for the URL's database, or for all of the user's own.
func (s *mysqlSession) scope() string {
	if s.schema != "" {
		return "table_schema = DATABASE()"
	}
	return "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
}

// A mysqlObject is a table or, in MariaDB, a sequence.
type mysqlObject struct {
	name
	isSequence bool
	// column is the one with AUTO_INCREMENT.
	column string
	// next is its AUTO_INCREMENT, if the server shows one.
	next *int64
}

func (s *mysqlSession) tables(ctx context.Context) ([]table, error) {
	// MariaDB has no index with which to join these two lists.
	views := make(map[name]bool)
	err := s.query(ctx, "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'VIEW' AND "+s.scope(), func(r row) error {
		views[name{r.text(0), r.text(1)}] = true
		return checkListed(len(views))
	})
	if err != nil {
		return nil, err
	}
	var list tableList
	err = s.query(ctx, "SELECT table_schema, table_name, column_name FROM information_schema.columns WHERE "+s.scope()+
		" ORDER BY CAST(table_schema AS BINARY), CAST(table_name AS BINARY)", func(r row) error {
		if n := (name{r.text(0), r.text(1)}); !views[n] {
			return list.add(n, n.key(s.schema), r.text(2))
		}
		return nil
	})
	return list, err
}

func (s *mysqlSession) readSequences(ctx context.Context, except map[name]bool, sink Sink) error {
	if err := s.warnOfUnseenIDs(ctx, sink); err != nil {
		return err
	}
	columns := make(map[name]string)
	err := s.query(ctx, "SELECT table_schema, table_name, column_name FROM information_schema.columns WHERE extra LIKE '%auto_increment%' AND "+s.scope(),
		func(r row) error {
			columns[name{r.text(0), r.text(1)}] = r.text(2)
			return checkListed(len(columns))
		})
	if err != nil {
		return fmt.Errorf("listing the columns: %w", err)
	}

	var objects []mysqlObject
	err = s.query(ctx, "SELECT table_schema, table_name, table_type, auto_increment FROM information_schema.tables WHERE table_type <> 'VIEW' AND "+s.scope(),
		func(r row) error {
			o := mysqlObject{name: name{r.text(0), r.text(1)}, isSequence: r.text(2) == "SEQUENCE"}
			o.column = columns[o.name]
			if except[o.name] || !sink.Wants(o.key(s.schema)) || !o.isSequence && o.column == "" && !r.cells[3].Valid {
				return nil
			}
			var err error
			if o.next, err = r.optionalInteger(3); err != nil {
				return fmt.Errorf("%q: %w", o.name, err)
			}
			objects = append(objects, o)
			return checkListed(len(objects))
		})
	if err != nil {
		return fmt.Errorf("listing the auto-increments: %w", err)
	}
	for _, o := range objects {
		q, read := liveSequence{origin: fmt.Sprintf("the table %q", o.name)}, s.readAutoIncrement
		q.Key = o.key(s.schema)
		if o.isSequence {
			q.origin, read = fmt.Sprintf("the sequence %q", o.name), s.readSequence
		}
		if err := read(ctx, o, &q); err != nil {
			return fmt.Errorf("%s: %w", q.origin, err)
		}
		if err := q.passTo(sink); err != nil {
			return err
		}
	}
	return nil
}

// readAutoIncrement also finds the highest row, which AUTO_INCREMENT does not pass
// once the column's type is used up, nor in every engine after an UPDATE.
func (s *mysqlSession) readAutoIncrement(ctx context.Context, o mysqlObject, q *liveSequence) error {
	q.Position, q.Increment = 1, 1
	if o.next != nil {
		q.Position = max(*o.next, 1)
	}
	if o.column == "" { // hidden from the user
		return nil
	}
	err := s.query(ctx, "SELECT MAX("+s.quote(o.column)+") FROM "+o.in(s), func(r row) (err error) {
		q.HighestRow, err = r.optionalInteger(0)
		return err
	})
	if o.next != nil && isMySQLError(err, mysqlTableDenied, mysqlColumnDenied) {
		return nil
	}
	return err
}

func (s *mysqlSession) readSequence(ctx context.Context, o mysqlObject, q *liveSequence) error {
	return s.query(ctx, "SELECT next_not_cached_value, increment, maximum_value, start_value, cache_size, cycle_option, cycle_count FROM "+o.in(s),
		func(r row) error {
			var start, cache, cycles, rounds int64
			err := r.integers(0, &q.Position, &q.Increment, &q.Highest, &start, &cache, &cycles, &rounds)
			q.Cached, q.Cycles, q.Wrapped = cache > 1 && q.Position != start, cycles != 0, rounds > 0
			return err
		})
}

// warnOfUnseenIDs tells of tables that the user cannot see, and of other servers that issue IDs.
func (s *mysqlSession) warnOfUnseenIDs(ctx context.Context, sink Sink) error {
	// Only a user who may read every table, by any grant or role, is told that one does not exist.
	absent := name{cmp.Or(s.schema, "incrd has no such database"), "incrd has no such table"}
	err := s.query(ctx, "SELECT 1 FROM "+absent.in(s), func(row) error { return nil })
	if _, replied := errors.AsType[*mysql.MySQLError](err); err != nil && !replied {
		return err
	}
	if isMySQLError(err, mysqlTableDenied, mysqlDatabaseDenied) {
		sink.Warnf("the URL's user may not read every table, and the counters of those that it cannot see are missing; GRANT it SELECT ON %s.*",
			cmp.Or(s.schema, "*"))
	}
	return s.query(ctx, "SELECT @@GLOBAL.auto_increment_increment", func(r row) error {
		if r.text(0) != "1" {
			sink.Warnf("auto_increment_increment is %s, so other servers may issue the IDs in between; "+
				"import from each, and give incrd an INCREMENT and OFFSET of its own if any stays in service", r.text(0))
		}
		return nil
	})
}
