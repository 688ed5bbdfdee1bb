package importer

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/incrd/incrd/internal/importer/sequence"
	"github.com/incrd/incrd/internal/importer/sqldump"
	"github.com/incrd/incrd/internal/patterns"
)

// A dumpReader turns an SQL dump into a plan.
type dumpReader struct {
	dumpRows
	dump *sqldump.Dump
	// defaultSchema is left out of keys.
	defaultSchema string
}

func readDump(in io.Reader, t *table) (*plan, error) {
	d := dumpReader{dumpRows: newDumpRows(t)}
	var err error
	if d.dump, err = sqldump.Read(in, d.choose); err != nil {
		return nil, err
	}
	d.findDefaultSchema()
	d.table.legacyEncoding = d.dump.Charset != ""
	if err := d.finishRows(d.key); err != nil {
		return nil, err
	}
	for _, t := range d.dump.Tables {
		if err := d.addAutoIncrement(t); err != nil {
			return nil, atLine(t.Line, err)
		}
	}
	for _, s := range d.dump.Sequences {
		if err := d.addSequence(s); err != nil {
			return nil, atLine(s.Line, err)
		}
	}
	if len(t.plan.counters)+len(t.plan.grants) == 0 {
		return nil, errors.New("the dump has no AUTO_INCREMENT value, no setval and no rows of a known table of counters; " +
			"dump both schema and data, or name a table's columns with --key-column and --value-column")
	}
	d.warnOfMissingSchema()
	return t.plan, nil
}

// warnOfMissingSchema is for a dump tool whose flags have left out what counts.
func (d *dumpReader) warnOfMissingSchema() {
	showsOptions := func(t *sqldump.Table) bool { _, counts := t.HighestRow(); return counts || t.HasOptions }
	switch p := d.table.plan; {
	case !d.dump.Signed:
	case d.dump.MySQL && len(d.dump.Tables) > 0 && !slices.ContainsFunc(d.dump.Tables, showsOptions):
		p.warnf("the dump leaves out the tables' options, so any auto-increments are missing; " +
			"dump without --skip-opt, --skip-create-options, --compatible and --no-create-info")
	case slices.ContainsFunc(d.dump.Sequences, func(s *sqldump.Sequence) bool { return !s.Defined }):
		p.warnf("the dump has no schema for some sequences, so each counts by 1, which is too low if callers take blocks of IDs; dump the schema too")
	}
}

// findDefaultSchema takes MySQL's database for the default if the dump has only one.
func (d *dumpReader) findDefaultSchema() {
	if !d.dump.MySQL {
		return
	}
	schemas := make(map[string]bool)
	for _, t := range d.dump.Tables {
		schemas[t.Schema] = true
	}
	for _, s := range d.dump.Sequences {
		schemas[s.Schema] = true
	}
	delete(schemas, "")
	for schema := range schemas {
		if len(schemas) == 1 {
			d.defaultSchema = schema
		}
	}
}

// key is the same as an import from the live database gives.
func (d *dumpReader) key(name sqldump.Name) (string, error) {
	key := name.Name
	if name.Schema != "" && name.Schema != d.defaultSchema {
		key = name.Schema + "." + key
	}
	return key, d.table.checkText("name", key)
}

func originOf(kind string, name sqldump.Name) string {
	origin := name.Name
	if name.Schema != "" {
		origin = name.Schema + "." + origin
	}
	if name.Database != "" {
		origin += " of " + name.Database
	}
	return fmt.Sprintf("the %s %q", kind, origin)
}

func isSystemTable(dump *sqldump.Dump, name sqldump.Name) bool {
	return dump.MySQL && slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, name.Schema)
}

func (d *dumpReader) addAutoIncrement(t *sqldump.Table) error {
	highest, counts := t.HighestRow()
	if !counts || isSystemTable(d.dump, t.Name) || d.isGeneratorTable(t.Name) {
		return nil
	}
	d.table.line = t.Line
	key, err := d.key(t.Name)
	switch {
	case err != nil:
		return err
	case t.AutoIncrement != 0:
	case highest > 0:
		d.table.plan.warnf("the dump gives %q no AUTO_INCREMENT value, so its highest row counts; cover deleted rows with --margin", key)
	case !d.dump.Signed || !t.HasOptions:
		return d.table.plan.skip(key, "the dump gives the table no AUTO_INCREMENT value and no rows")
	}
	// The stated value may be from cached statistics, or from before the last rows came.
	return d.table.plan.addCounter(counter{key: key, value: max(t.AutoIncrement-1, highest), origin: originOf("table", t.Name)})
}

func (d *dumpReader) addSequence(s *sqldump.Sequence) error {
	if s.Owner != nil && d.isGeneratorTable(s.Owner.Name) {
		return nil
	}
	d.table.line = s.Line
	key, err := d.key(s.Name)
	p := d.table.plan
	switch {
	case err != nil:
		return err
	case !s.Positioned:
		return p.skip(key, "the dump has no setval for the sequence; dump the data too")
	case s.Increment < 0:
		return p.skip(key, sequence.CountsDown)
	case s.Increment > 1 && patterns.Stars(key) > 0:
		return fmt.Errorf("%q has a *, so a rule for its increment would reach other keys; dump without that sequence", key)
	case !s.Called && !d.dump.MySQL: // MariaDB's dumps always give the next value.
		p.warnf("the sequence %q has not been called since it was created or set, so its next value is %d", key, s.Value)
	}
	state := sequence.State{Key: key, Position: s.Value, Used: s.Called, Increment: s.Increment, Cycles: s.Cycles}
	if highest := s.HighestRow(); highest > 0 {
		state.HighestRow = &highest
	}
	c := counter{key: key, origin: originOf("sequence", s.Name)}
	c.value, c.stride.increment, c.stride.offset = state.Counter(p.warnf)
	return p.addCounter(c)
}
