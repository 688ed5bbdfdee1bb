package sqldump

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// This file works out each counter's position, once the whole dump has been read.

const loadItFirst = "load the file into a database, and import that"

func (r *reader) passCounters() error {
	r.tableList = slices.DeleteFunc(r.tableList, func(t *table) bool { return r.isSystem(t.Name) })
	fills := r.resolveDefaults()
	r.dropOnlyDatabase()
	for _, t := range r.tableList {
		if t.autoColumn == "" && (r.sqlite || r.dialect == unknownDialect) {
			t.autoColumn = t.rowID
		}
		if i := t.place(t.autoColumn); i >= 0 {
			t.Columns[i].Generated = true
		}
		r.open(t)
		t.RowsUnknown = r.whyRowsAreUnknown(t)
	}
	r.doubtDefinitions()
	for _, t := range r.tableList {
		if err := r.passAutoIncrement(t); err != nil {
			return fmt.Errorf("line %d: %w", t.line, err)
		}
	}
	for _, s := range r.sequenceList {
		if err := r.passSequence(s, fills[s]); err != nil {
			return fmt.Errorf("line %d: %w", s.line, err)
		}
	}
	return nil
}

// resolveDefaults returns the columns that each sequence fills.
func (r *reader) resolveDefaults() map[*sequence][]columnDefault {
	fills := make(map[*sequence][]columnDefault)
	for _, d := range r.defaults {
		// MariaDB names the database in a default, even if the dump does nowhere else.
		s := cmp.Or(r.sequences[d.sequence], r.sequences[schema.Name{Name: d.sequence.Name}])
		if s == nil {
			r.errorLine = d.table.line
			s = r.sequence(d.sequence)
		}
		fills[s] = append(fills[s], d)
		if i := d.table.place(d.column); i >= 0 {
			d.table.Columns[i].Generated = true
		}
	}
	// An application may call a sequence itself. Then only the names tell whose IDs it gives.
	for _, s := range r.sequenceList {
		if !s.positioned && fills[s] == nil {
			name := s.Name
			name.Name = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name.Name, "seq_"), "_seq"), "_id")
			plural := name
			plural.Name += "s"
			if t := cmp.Or(r.tables[name], r.tables[plural]); t != nil && t.place("id") >= 0 {
				fills[s] = []columnDefault{{t, "id", s.Name}}
			}
		}
	}
	return fills
}

// dropOnlyDatabase takes MySQL's database for the default if the dump has no other.
func (r *reader) dropOnlyDatabase() {
	var names []*schema.Name
	for _, t := range r.tableList {
		names = append(names, &t.Name)
	}
	for _, s := range r.sequenceList {
		names = append(names, &s.Name)
	}
	names = slices.DeleteFunc(names, func(n *schema.Name) bool { return n.Schema == "" })
	if r.dialect == mysql && !slices.ContainsFunc(names, func(n *schema.Name) bool { return n.Schema != names[0].Schema }) {
		for _, n := range names {
			n.Schema = ""
		}
	}
}

func (r *reader) whyRowsAreUnknown(t *table) string {
	switch line := cmp.Or(t.changedAt, t.updatedAt); {
	case line != 0:
		return fmt.Sprintf("line %d computes its rows; %s", line, loadItFirst)
	case !t.loaded && t.children == nil && (r.signed || !r.hasData):
		return "the dump leaves out its rows; dump both schema and data"
	}
	return ""
}

// doubtDefinitions is for a dump that leaves out what counts.
func (r *reader) doubtDefinitions() {
	const unseen = "so an auto-increment or counters in it would go unseen; dump both schema and data"
	hasSchema := slices.ContainsFunc(r.tableList, func(t *table) bool { return t.defined }) ||
		slices.ContainsFunc(r.sequenceList, func(s *sequence) bool { return s.defined })
	if hasSchema && r.signed && r.dialect == standard {
		return // pg_dump leaves out only the definitions of extensions.
	}
	for _, t := range r.tableList {
		switch undefined := !t.defined && t.reading == nil && (t.rows > 0 || t.changedAt != 0); {
		case undefined && hasSchema:
			r.sink.Doubt(t.Name, "has rows but no definition, "+unseen)
		case !r.sink.Wants(t.Name):
		case undefined:
			r.sink.Doubt(schema.Definitions, "is missing, as for %s, "+unseen, t.Describe("table"))
			return
		case t.defined && r.signed && r.dialect == mysql && !t.hasOptions:
			r.sink.Doubt(schema.Definitions, "lacks the tables' options, and so their AUTO_INCREMENT values; dump without --skip-opt, --skip-create-options and --compatible")
			return
		}
	}
	if r.signed && !hasSchema && len(r.sequenceList) > 0 {
		r.sink.Doubt(schema.Definitions, "is missing, and a sequence's increment may be above 1; dump both schema and data")
	}
}

// A filling is what the rows of some tables have taken of a sequence or an auto-increment.
type filling struct {
	ids
	rows int64
	seen map[*ids]bool
}

// count adds a column of a table and its children, each once.
func (r *reader) count(f *filling, t *table, column string) {
	own := r.idsOf(t, column)
	if f.seen[own] {
		return
	}
	f.seen[own] = true
	f.add(*own)
	f.rows, f.computedAt = f.rows+t.rows, cmp.Or(f.computedAt, t.changedAt)
	for _, child := range t.children {
		r.count(f, child, column)
	}
}

// fill moves a sequence past the rows of its columns. It reports false if it cannot know those.
func (r *reader) fill(s *schema.Sequence, columns []columnDefault) bool {
	f := filling{seen: make(map[*ids]bool)}
	for _, d := range columns {
		var column schema.Column
		if i := d.table.place(d.column); i >= 0 && !r.sqlite && r.dialect != unknownDialect { // SQLite's integers all have 64 bits.
			column = d.table.Columns[i]
		}
		if !column.Textual() && d.column != "" {
			r.count(&f, d.table, d.column)
		}
		highest := f.highest
		if highest > r.sink.Ceiling(s.Name) {
			highest, s.RowsAbove = f.highestInShare, true
		}
		s.Fill(d.table.Table, column, highest)
	}
	// At worst, the rows without an ID came after all the others.
	if generated, step := f.rows-f.given, max(s.Increment, 1); generated > 0 {
		s.RowsUnread = true
		from, _, _ := s.Counter()
		if s.AutoIncrement {
			from = max(from, s.HighestRow)
		}
		s.Position, s.Used = from+1+min(generated, (math.MaxInt64-max(from, 0)-1)/step)*step, false
	}
	if f.computedAt != 0 {
		r.sink.Doubt(s.Name, "fills a column whose values line %d computes; %s", f.computedAt, loadItFirst)
	}
	return f.computedAt == 0
}

func (r *reader) passAutoIncrement(t *table) error {
	if t.autoColumn == "" && t.autoIncrement == 0 || (schema.Column{Name: t.autoColumn}).Hidden() {
		return nil
	}
	// The stated value may be from cached statistics, or from before the last rows came.
	s := schema.Sequence{Name: t.Name, AutoIncrement: true, Position: max(t.autoIncrement, 1), Increment: 1}
	switch {
	case !r.fill(&s, []columnDefault{{table: t, column: t.autoColumn}}):
		return nil
	case t.autoIncrement != 0:
	case !r.hasData:
		r.sink.Doubt(t.Name, "has an auto-increment, but the dump has neither its value nor any rows; dump both schema and data")
		return nil
	default:
		s.ByRows = s.HighestRow > 0 && t.autoColumn != t.rowID // SQLite itself gives a deleted row's ID again.
	}
	s.Position = max(s.Position, min(s.HighestRow, math.MaxInt64-1)+1)
	return r.sink.Sequence(s)
}

func (r *reader) passSequence(s *sequence, columns []columnDefault) error {
	// Tools without setval write the present position as the START. One that is the least value may be only the first.
	started := s.start != nil && *s.start > s.minimum
	switch {
	case s.Increment < 0:
		return r.sink.Sequence(s.Sequence)
	case s.positioned && (s.Position < s.minimum && s.defined || s.Position == 0 && !s.Used && (s.start == nil || *s.start != 0)):
		r.sink.Doubt(s.Name, "is set to %d, where it cannot stand; pg_dump writes that for a sequence that it may not read, so dump as a user who may", s.Position)
		return nil
	case s.positioned:
	case r.signed || !r.hasData || columns == nil:
		r.sink.Doubt(s.Name, "is a sequence whose position is not in the dump; dump both schema and data with pg_dump, or import from the database")
		return nil
	case started:
		s.Position = *s.start
	default:
		s.Position = s.minimum
	}
	if !r.fill(&s.Sequence, columns) {
		return nil
	}
	if !s.positioned && s.HighestRow >= s.Position {
		step := max(s.Increment, 1)
		s.Position, s.Used, s.ByRows = s.HighestRow-(s.HighestRow-s.Position)%step, true, true
	}
	return r.sink.Sequence(s.Sequence)
}
