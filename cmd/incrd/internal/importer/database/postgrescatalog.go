package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

const postgresDefaultSchema = "public"

// postgresScope keeps the user's own lasting relations c, in their schemas n.
const postgresScope = `c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema')
	AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = 'pg_class'::regclass AND e.objid = c.oid AND e.deptype = 'e')`

// The catalogs show everything to every user, which information_schema does not.
const (
	// A partition's rows are read through its parent.
	postgresColumns = `SELECT n.nspname, c.relname, a.attname,
			CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod) WHEN t.typcategory = 'A' THEN 'array' ELSE format_type(t.oid, a.atttypmod) END
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
		WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped AND ` + postgresScope + `
		ORDER BY 1, 2, a.attnum`

	// A column is filled by a sequence that it owns, or that is all of its default. For a partition, this names the table at the top.
	postgresFills = `WITH RECURSIVE fills (sequence, relation, name) AS (
			SELECT d.objid, a.attrelid, a.attname FROM pg_depend d JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
			WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass AND d.deptype IN ('a', 'i')
			UNION SELECT d.refobjid, a.attrelid, a.attname FROM pg_depend d JOIN pg_attrdef f ON f.oid = d.objid
				JOIN pg_attribute a ON a.attrelid = f.adrelid AND a.attnum = f.adnum
			WHERE d.classid = 'pg_attrdef'::regclass AND d.refclassid = 'pg_class'::regclass
				AND pg_get_expr(f.adbin, f.adrelid) ~ '^[(]?nextval[(].*::regclass[)]([)]::[a-z ]+)?$'
			UNION SELECT f.sequence, i.inhparent, f.name FROM fills f JOIN pg_class p ON p.oid = f.relation AND p.relispartition
				JOIN pg_inherits i ON i.inhrelid = p.oid)
		SELECT sn.nspname, s.relname, n.nspname, c.relname, f.name,
			has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, f.name, 'SELECT') AND NOT row_security_active(c.oid)
		FROM fills f JOIN pg_class s ON s.oid = f.sequence AND s.relkind = 'S' JOIN pg_namespace sn ON sn.oid = s.relnamespace
			JOIN pg_class c ON c.oid = f.relation JOIN pg_namespace n ON n.oid = c.relnamespace`

	postgresSequences = `SELECT n.nspname, c.relname, has_schema_privilege(n.oid, 'USAGE') AND has_sequence_privilege(c.oid, 'SELECT'),
			s.seqincrement, s.seqmax, s.seqcache, s.seqcycle
		FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE ` + postgresScope + `
		ORDER BY 1, 2`
)

func (s *postgresSession) tables(ctx context.Context, sink schema.Sink) (*catalog, error) {
	tables := newCatalog(postgresDefaultSchema)
	err := s.query(ctx, postgresColumns, func(r row) error {
		return tables.addColumn(name{r.text(0), r.text(1)}, schema.Column{Name: r.text(2), Type: r.text(3)})
	})
	if err != nil {
		return nil, err
	}
	s.fills = make(map[name][]filledColumn)
	return tables, s.query(ctx, postgresFills, func(r row) error {
		sequence, t := name{r.text(0), r.text(1)}, tables.byName[name{r.text(2), r.text(3)}]
		if t == nil {
			return nil
		}
		i := slices.IndexFunc(t.Columns, func(c schema.Column) bool { return c.Name == r.text(4) })
		if i < 0 {
			return nil
		}
		switch t.Columns[i].Generated = true; {
		case !t.Columns[i].Number() || !sink.Wants(sequence.forSink(postgresDefaultSchema)):
		case r.text(5) == "t":
			s.fills[sequence] = append(s.fills[sequence], filledColumn{t, t.Columns[i]})
		default:
			sink.Doubt(schema.Privileges, "of the URL's user at %s hide rows of %s, which may be ahead of their sequence; "+
				"GRANT it SELECT there, and BYPASSRLS for row security", s.addr, t.Describe("table"))
		}
		return nil
	})
}

func (s *postgresSession) readSequences(ctx context.Context, sink schema.Sink) error {
	type listed struct {
		schema.Sequence
		at name
	}
	var sequences []listed
	err := s.query(ctx, postgresSequences, func(r row) error {
		q := listed{at: name{r.text(0), r.text(1)}}
		q.Name, q.Cycles = q.at.forSink(postgresDefaultSchema), r.text(6) == "t"
		if r.text(2) != "t" {
			sink.Doubt(q.Name, "is a sequence that the URL's user may not read; GRANT it USAGE ON SCHEMA %[1]s and SELECT ON ALL SEQUENCES IN SCHEMA %[1]s", s.quote(q.at.schema))
			return nil
		}
		var cache int64
		err := r.integers(3, &q.Increment, &q.Highest, &cache)
		q.Cached = cache > 1
		sequences = append(sequences, q)
		return cmp.Or(err, checkListed(len(sequences)))
	})
	if err != nil {
		return fmt.Errorf("listing the sequences: %w", err)
	}
	for _, q := range sequences {
		if err := pass(sink, &q.Sequence, func(ceiling int64) error { return s.readSequence(ctx, q.at, &q.Sequence, ceiling) }); err != nil {
			return err
		}
	}
	return nil
}

// readSequence does not use the view pg_sequences, which has no value for one that has been set but not called since.
func (s *postgresSession) readSequence(ctx context.Context, at name, q *schema.Sequence, ceiling int64) error {
	if err := fill(ctx, s, q, ceiling, s.fills[at]...); err != nil {
		return err
	}
	return s.query(ctx, "SELECT last_value, is_called FROM "+at.in(s), func(r row) (err error) {
		q.Used = r.text(1) == "t"
		q.Cached = q.Cached && q.Used
		q.Position, err = r.integer(0)
		return err
	})
}
