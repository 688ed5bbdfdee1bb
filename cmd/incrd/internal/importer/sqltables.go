package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// maxSettings is how many rows of a table of names and values are read. A longer table is not a table of settings.
const maxSettings = 10_000

// Table decides by its names whether a table holds counters, may do so, or is harmless.
func (s *sqlSource) Table(t *schema.Table) *schema.Reading {
	if s.plan.ignores(t.Key()) || s.plan.ignores(t.Name.Name) {
		return nil
	}
	names, width := columnNamesOf(t), len(ownColumns(t))
	has := func(name string) int {
		return slices.IndexFunc(names, func(c string) bool { return columnName(c) == name })
	}
	isToken := has("token") >= 0 && strings.EqualFold(t.Name.Name, "tiny_id_token") // Tokens become passwords, so the columns are not enough.
	known, _ := columnNames{}.parseHeader(names)
	s.generators[t] = generatorNames[strings.ToLower(t.Name.Name)]

	if flags, forTable := s.flags.forTable(t.Name); flags != (columnNames{}) {
		h, _ := flags.parseHeader(names)
		value, suspects := has(columnName(flags.value)), suspectColumns(t)
		switch {
		case h != nil && (forTable || !h.has(valueRole) || !s.plan.ignores(t.Key()+"."+h.cell(names, valueRole))):
			return s.asked(t, h, s.counters(t, h))
		case flags.key == "" && value >= 0 && (forTable || width == 1 || slices.Contains(suspects, names[value])) && !t.Columns[value].Generated:
			h = headerOfOne(t, value)
			return s.asked(t, h, s.oneCounter(t, h, false))
		}
	}
	switch key, value := settingColumns(t); {
	case known != nil && (has("maxid") >= 0 || has("nextval") >= 0 || isToken) && known.has(tokenRole) == isToken:
		return s.counters(t, known)
	case width == 1 && has("nextval") >= 0: // Where a database has no sequences, Hibernate makes such a table for each.
		return s.oneCounter(t, headerOfOne(t, has("nextval")), true)
	case known != nil && has("value") >= 0 && t.Columns[has("value")].Whole():
		s.plan.warnf("%s is taken for counters, since it has keys and whole numbers as values", t.Describe("table"))
		return s.counters(t, known)
	case suspectColumns(t) != nil || s.generators[t]:
		return s.suspect(t)
	case key != "":
		return s.settings(t, slices.Index(names, key), slices.Index(names, value))
	}
	return nil
}

var generatorNames = map[string]bool{"leaf_alloc": true, "tiny_id_info": true, "tiny_id_token": true, "hibernate_sequence": true, "hibernate_sequences": true}

func columnNamesOf(t *schema.Table) (names []string) {
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return names
}

// asked wraps a reading that --key-column or --value-column has requested. The table's other likely counter columns
// still get a doubt.
func (s *sqlSource) asked(t *schema.Table, h *header, reading *schema.Reading) *schema.Reading {
	s.plan.flagsUsed = true
	s.pending = append(s.pending, func() error {
		for _, column := range tellingColumns(t) {
			if h.roleAt(slices.Index(columnNamesOf(t), column)) < 0 && s.Wants(t.Name) {
				s.plan.doubt(t.Key()+"."+column, readByQuery)
			}
		}
		return nil
	})
	return reading
}

const readByQuery = "may hold counters, as may another column of its table; read them with --query, under keys of their own"

func headerOfOne(t *schema.Table, column int) *header {
	h := new(header)
	h.columns[valueRole] = column + 1
	h.findSteps(columnNamesOf(t))
	return h
}

// later runs a step once the table is final, if its rows are known by then.
func (s *sqlSource) later(t *schema.Table, step func() error) {
	s.pending = append(s.pending, func() error {
		if t.RowsUnknown == "" {
			return step()
		}
		s.plan.doubt(t.Key(), "may hold counters, but %s", t.RowsUnknown)
		return nil
	})
}

// counters reads a table with a row for each counter or token.
func (s *sqlSource) counters(t *schema.Table, h *header) *schema.Reading {
	s.later(t, func() error { return nil })
	return s.rowsOf(t, h, t.Describe("table"))
}

func (s *sqlSource) rowsOf(t *schema.Table, h *header, origin string) *schema.Reading {
	return &schema.Reading{Columns: h.places(), Take: func(line int, row []schema.Value) error {
		s.header, s.line, s.origin = h, line, origin
		cells, err := cellsOf(t, h, row)
		if err != nil {
			return err
		}
		keys, err := s.keyOf(row, cells)
		if err != nil {
			return err
		}
		return s.addRow(keys, cells)
	}}
}

// cellsOf gives the text of the columns that mean something.
func cellsOf(t *schema.Table, h *header, row []schema.Value) ([]string, error) {
	cells := make([]string, len(row))
	for _, i := range h.places() {
		if cells[i] = row[i].Text; row[i].Kind == schema.Unreadable {
			return nil, fmt.Errorf("the %s %s", t.Columns[i].Name, row[i].Text)
		} else if r := h.roleAt(i); r != keyRole && r != tokenRole {
			cells[i] = zeroFraction.ReplaceAllString(cells[i], "$1")
		}
	}
	return cells, nil
}

// zeroFraction matches a DECIMAL that is whole. Unlike a spreadsheet's, its point never marks thousands.
var zeroFraction = regexp.MustCompile(`^(-?\d+)\.0*$`)

// keyOf takes a key as it is, since SQL can spell any.
func (s *sqlSource) keyOf(row []schema.Value, cells []string) ([]string, error) {
	if !s.header.has(keyRole) || s.header.cell(cells, keyHexRole) != "" {
		return s.rowKeys(cells)
	}
	switch key := row[s.header.columns[keyRole]-1]; key.Kind {
	case schema.Null:
		return nil, errors.New("a row's key is NULL; fill it in, or leave that row out")
	case schema.Bytes:
		return []string{key.Text}, checkLength("key", key.Text)
	default:
		if key.Text != strings.TrimSpace(key.Text) {
			s.warn("spaces around keys are kept, although the database may ignore those at the end")
		}
		return []string{key.Text}, s.checkName("key", key.Text)
	}
}

// result reads the result of --query. If there are exactly two columns, their names do not matter.
func (s *sqlSource) result(t *schema.Table) (*schema.Reading, error) {
	names := columnNamesOf(t)
	h, err := s.names.parseHeader(names)
	if h == nil && err == nil && len(names) == 2 {
		h = s.names.headerOfPair(names)
	}
	if h == nil {
		return nil, cmp.Or(err, fmt.Errorf("the result has the columns %q; select a key and then its last ID, "+
			"or name them with --key-column and --value-column", names))
	}
	return s.rowsOf(t, h, ""), nil
}

// oneCounter reads a table that is one counter, with the table's name. Hibernate may leave several rows in such a table.
func (s *sqlSource) oneCounter(t *schema.Table, h *header, manyRows bool) *schema.Reading {
	var rows [][]string
	reading := &schema.Reading{Columns: h.places(), Limit: 2, Take: func(_ int, row []schema.Value) error {
		cells, err := cellsOf(t, h, row)
		if rows = append(rows, cells); len(rows) > maxSettings {
			return fmt.Errorf("%s has too many rows for one counter; read it with --query", t.Describe("table"))
		}
		return err
	}}
	if s.generators[t] = manyRows; manyRows {
		reading.Limit = 0
	}
	s.later(t, func() error {
		switch {
		case t.Columns[h.columns[valueRole]-1].Generated:
			return nil
		case len(rows) > 1 && !manyRows:
			s.doubtColumn(t, h.cell(columnNamesOf(t), valueRole), len(rows))
			return nil
		}
		s.header, s.origin = h, t.Describe("table")
		for _, cells := range rows {
			if err := cmp.Or(s.checkName("name", t.Key()), s.addRow([]string{t.Key()}, cells)); err != nil {
				return fmt.Errorf("%s: %w", s.origin, err)
			}
		}
		return nil
	})
	return reading
}

// suspect only looks whether a table has rows.
func (s *sqlSource) suspect(t *schema.Table) *schema.Reading {
	rows := 0
	s.pending = append(s.pending, func() error {
		if rows > 0 || t.RowsUnknown != "" {
			s.doubtSuspect(t, rows)
		}
		return nil
	})
	return &schema.Reading{Limit: 2, Take: func(int, []schema.Value) error { rows++; return nil }}
}

func (s *sqlSource) doubtSuspect(t *schema.Table, rows int) {
	switch columns := suspectColumns(t); {
	case !s.Wants(t.Name):
	case len(columns) == 1:
		s.doubtColumn(t, columns[0], rows)
	case columns == nil && s.generators[t]:
		s.plan.doubt(t.Key(), "lacks the usual columns of such a table, or the dump does not name them; "+
			"dump with the schema or --complete-insert, or name them with --key-column and --value-column")
	default:
		for _, column := range columns {
			s.plan.doubt(t.Key()+"."+column, readByQuery)
		}
	}
}

// doubtColumn names the doubt after the column and not the table, so that ignoring the doubt still imports the table's
// auto-increment.
func (s *sqlSource) doubtColumn(t *schema.Table, value string, rows int) {
	switch key, name := likelyKeyColumn(t, value, rows), t.Key()+"."+value; {
	case !s.Wants(t.Name):
	case strings.Contains(columnName(value), "nexthi"):
		s.plan.doubt(name, "counts Hibernate's hi/lo blocks, whose size only the application knows; import the highest IDs with --query")
	case key == "" && rows > 1:
		s.plan.doubt(name, "may be a counter, but has several rows; read the highest with --query")
	case key == "":
		s.plan.doubt(name, "may be a counter; if it has the last ID that was issued, read it with --value-column %s", shellWord(name))
	default:
		s.plan.doubt(name, "may hold counters; if it has the last IDs that were issued, read it with --key-column %s --value-column %s",
			shellWord(t.Key()+"."+key), shellWord(name))
	}
}

// settings looks for counters among names and values.
func (s *sqlSource) settings(t *schema.Table, key, value int) *schema.Reading {
	var (
		rows, numbers int
		counters      []string
	)
	s.pending = append(s.pending, func() error {
		switch {
		case !s.Wants(t.Name):
		case rows > 0 && numbers == rows:
			s.plan.doubt(t.Key()+"."+t.Columns[value].Name, "has only whole numbers, and so may hold counters; read it with --key-column %s --value-column %s",
				shellWord(t.Key()+"."+t.Columns[key].Name), shellWord(t.Key()+"."+t.Columns[value].Name))
		default:
			for _, name := range counters {
				s.plan.doubt(t.Key()+"."+name, "is a setting that may be a counter; read that row with --query")
			}
		}
		return nil
	})
	return &schema.Reading{Columns: []int{key, value}, Limit: maxSettings, Take: func(_ int, row []schema.Value) error {
		if rows++; isDigits(row[value].Text) {
			numbers++
			if counterSetting.MatchString(words(row[key].Text)) {
				counters = append(counters, row[key].Text)
			}
		}
		return nil
	}}
}
