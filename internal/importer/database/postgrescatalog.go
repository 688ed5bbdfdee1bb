package database

import (
	"context"
	"fmt"
)

const postgresDefaultSchema = "public"

// postgresScope keeps the user's own lasting relations c, in their schemas n.
const postgresScope = `c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema')
	AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = 'pg_class'::regclass AND e.objid = c.oid AND e.deptype = 'e')`

// The catalogs show everything to every user, which information_schema does not.
const (
	postgresColumns = `SELECT n.nspname, c.relname, a.attname
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped AND ` + postgresScope + `
		ORDER BY 1, 2`

	// The last column names the serial or identity column that a sequence fills,
	// if its highest value is an index look-up which the user may make.
	postgresSequences = `SELECT n.nspname, c.relname, has_schema_privilege(n.oid, 'USAGE') AND has_sequence_privilege(c.oid, 'SELECT'),
			s.seqincrement, s.seqmax, s.seqcache, s.seqcycle, t.relname,
			CASE WHEN a.atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
				AND has_column_privilege(t.oid, a.attnum, 'SELECT') AND NOT row_security_active(t.oid)
				AND EXISTS (SELECT FROM pg_index i WHERE i.indrelid = t.oid AND i.indkey[0] = a.attnum AND i.indisunique AND i.indpred IS NULL)
			THEN a.attname END
		FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = c.oid
			AND d.refclassid = 'pg_class'::regclass AND d.deptype IN ('a', 'i')
		LEFT JOIN pg_class t ON t.oid = d.refobjid
		LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = d.refobjsubid
		WHERE ` + postgresScope + `
		ORDER BY 1, 2`
)

func (s *postgresSession) tables(ctx context.Context) ([]table, error) {
	var list tableList
	err := s.query(ctx, postgresColumns, func(r row) error {
		n := name{r.text(0), r.text(1)}
		return list.add(n, n.key(postgresDefaultSchema), r.text(2))
	})
	return list, err
}

// A postgresSequence is what the catalogs have of one, and the statement for the rest.
type postgresSequence struct {
	liveSequence
	statement string
}

func (s *postgresSession) readSequences(ctx context.Context, except map[name]bool, sink Sink) error {
	sequences, err := s.listSequences(ctx, except, sink)
	if err != nil {
		return err
	}
	for _, q := range sequences {
		err := s.query(ctx, q.statement, func(r row) (err error) {
			q.Used = r.text(1) == "t"
			q.Cached = q.Cached && q.Used
			if q.Position, err = r.integer(0); err == nil {
				q.HighestRow, err = r.optionalInteger(2)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", q.origin, err)
		}
		if err := q.passTo(sink); err != nil {
			return err
		}
	}
	return nil
}

func (s *postgresSession) listSequences(ctx context.Context, except map[name]bool, sink Sink) (sequences []postgresSequence, err error) {
	err = s.query(ctx, postgresSequences, func(r row) error {
		// A sequence is always in the schema of its table.
		n, owner := name{r.text(0), r.text(1)}, name{r.text(0), r.text(7)}
		q := liveSequence{origin: fmt.Sprintf("the sequence %q", n)}
		q.Key, q.Cycles = n.key(postgresDefaultSchema), r.text(6) == "t"
		if except[owner] || !sink.Wants(q.Key) {
			return nil
		}
		if r.text(2) != "t" {
			return fmt.Errorf("the URL's user may not read %s; GRANT it USAGE ON SCHEMA %[2]s and SELECT ON ALL SEQUENCES IN SCHEMA %[2]s, "+
				"or choose other keys with --match", q.origin, s.quote(n.schema))
		}
		var cache int64
		if err := r.integers(3, &q.Increment, &q.Highest, &cache); err != nil {
			return err
		}
		q.Cached = cache > 1
		highestRow := "NULL"
		if column := r.text(8); column != "" {
			highestRow = "(SELECT max(" + s.quote(column) + ") FROM " + owner.in(s) + ")"
		}
		// The view pg_sequences has no value for one that has been set but not called since.
		sequences = append(sequences, postgresSequence{q, "SELECT last_value, is_called, " + highestRow + " FROM " + n.in(s)})
		return checkListed(len(sequences))
	})
	return sequences, err
}
