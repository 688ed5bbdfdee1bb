package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// A table turns the rows of a file into a plan. A further header starts a new table, so exports can be joined with cat.
//
// An error about a row of tokens quotes no cell: in a damaged row, any cell could be the token.
type table struct {
	nameReader
	plan   *plan
	names  columnNames
	origin string // of the counters, where the file names its tables

	header  *header
	columns []string // the header's cells
	line    int      // of the present row
	seen    int      // rows under this header
	rows    int      // those of them that are counters
	sum     int64    // of those; it may wrap

	notes            exportNotes
	warned           map[string]bool
	rounding, floats rounding
}

func newTable(p *plan, names columnNames) *table {
	t := &table{plan: p, names: names, notes: make(exportNotes), warned: make(map[string]bool)}
	t.warn = func(warning string) {
		if !t.warned[warning] {
			t.warned[warning] = true
			t.plan.warnings.add(warning, func() string {
				return strings.TrimPrefix(fmt.Sprintf("line %d and below: %s", t.line, warning), "line 0 and below: ")
			})
		}
	}
	return t
}

func (t *table) width() int {
	if t.header == nil {
		return 0
	}
	return t.header.width
}

func (t *table) start(h *header, columns []string) {
	t.header, t.columns, t.seen, t.rows, t.sum = h, columns, 0, 0, 0
}

// add takes a header or a row.
func (t *table) add(cells []string, line int) error {
	if isBlank(cells) {
		return nil
	}
	switch h, err := t.names.parseHeader(cells); {
	case err != nil:
		return err
	case h != nil:
		t.start(h, cells)
		return nil
	case t.header == nil:
		return t.names.errNoHeader()
	}
	return t.addCells(cells, line)
}

// addRecord takes a row that names its own columns.
func (t *table) addRecord(r record, line int) error {
	if t.header == nil || !slices.Equal(r.names, t.columns) {
		h, err := t.names.parseHeader(r.names)
		if h == nil {
			return cmp.Or(err, t.names.errNoHeader())
		}
		t.start(h, r.names)
	}
	return t.addCells(r.values, line)
}

func (t *table) addCells(cells []string, line int) error {
	t.line = line
	t.seen++
	if err := t.header.checkWidth(cells); err != nil {
		return err
	}
	keys, err := t.rowKeys(cells)
	if err == nil && !t.header.has(tokenRole) && t.hasValue(cells) && slices.ContainsFunc(keys, t.plan.wants) {
		err = t.checkUnedited(keys[0], cells)
	}
	if err != nil {
		return err
	}
	return t.addRow(keys, cells)
}

func (t *table) hasValue(cells []string) bool {
	return strings.TrimSpace(t.header.cell(cells, valueRole)) != ""
}

// addRow takes a counter or a token under each of the spellings of its key.
func (t *table) addRow(keys, cells []string) error {
	if in := strings.TrimSpace(t.header.cell(cells, schemaRole)); in != "" && in != "public" {
		if err := t.check("schema", in); err != nil {
			return err
		}
		for i := range keys {
			keys[i] = in + "." + keys[i]
		}
	}
	switch keys = slices.DeleteFunc(keys, func(key string) bool { return !t.plan.admits(key) }); {
	case len(keys) == 0:
		return nil
	case t.header.has(tokenRole):
		return t.addGrant(keys, cells)
	case len(keys) == 1 && t.plan.leavesToItsSite(keys[0]):
		return nil
	case !t.hasValue(cells):
		t.plan.doubtKey(keys[0], "has no value; a sequence shows none until it is first called, or to a user who may not read it, so import from the database or fill it in")
		return nil
	}
	return t.addCounter(keys, cells)
}

func (t *table) rowKeys(cells []string) ([]string, error) {
	cell := t.header.cell(cells, keyRole)
	if digits := strings.TrimSpace(t.header.cell(cells, keyHexRole)); digits != "" {
		key, err := exportedKey(cell, digits)
		return []string{key}, err
	}
	return t.keys(cell)
}

// checkUnedited looks for what a spreadsheet does to a table: a row of totals, and rounding.
func (t *table) checkUnedited(key string, cells []string) error {
	value, err := t.number(cells, valueRole, "value")
	if err != nil {
		return err
	}
	switch {
	case t.rows == 0 || value != t.sum || !isTotalLabel(key) || t.header.cell(cells, keyHexRole) != "":
	case t.rows > 1:
		return fmt.Errorf("%q looks like a total of the rows above; delete it, or move it to the top if it is a counter", key)
	default:
		t.plan.warnf("line %d: %q may be the total of the row above, and is imported as a counter", t.line, key)
	}
	t.rows++
	t.sum += value
	// An export marks an exact value with a leading zero, which a spreadsheet would drop.
	if !t.header.has(keyHexRole) || !strings.HasPrefix(t.header.cell(cells, valueRole), "0") {
		t.rounding.observe(value, t.line)
	}
	if t.untrimmed {
		t.floats.observeFloat(value, t.line)
	}
	return nil
}

func (t *table) addGrant(keys, cells []string) error {
	token := strings.TrimSpace(t.header.cell(cells, tokenRole))
	if err := t.check("token", token); err != nil {
		return err
	}
	for _, key := range keys {
		if patterns.Stars(key) > 0 {
			return errors.New("the biz_type has a *, which would open other keys to the token; delete the row, and use SEQ.TOKEN ADD if that is meant")
		}
		if err := t.plan.addGrant(grant{token: token, key: key}); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) addCounter(keys, cells []string) error {
	value, err := t.number(cells, valueRole, "value")
	if err != nil {
		return err
	}
	lifetimeMS, err := t.lifetimeMS(cells)
	if err != nil {
		return err
	}
	s, err := t.stride(cells)
	if err != nil {
		return err
	}
	c := counter{value: value, stride: s, lifetimeMS: lifetimeMS, origin: t.origin}
	if err := t.readNote(&c, cells); err != nil {
		return err
	}
	if up, err := t.coverBlock(&c, cells); err != nil {
		return err
	} else if !up {
		t.plan.doubtKey(keys[0], countsDown)
		return nil
	}
	for _, key := range keys {
		if s.increment > 1 && patterns.Stars(key) > 0 {
			return fmt.Errorf("%q has a *, so a rule for its delta would reach other keys; rename the key, or set its delta to 1", key)
		}
		c.key = key
		if err := t.plan.addCounter(c); err != nil {
			return err
		}
	}
	return nil
}

// coverBlock moves a value to the end of the block that it may begin. It reports false if the counter goes down.
func (t *table) coverBlock(c *counter, cells []string) (up bool, err error) {
	first := c.value
	for i, place := range t.header.steps {
		step, err := parseNumber(cells[place])
		if err != nil {
			return false, fmt.Errorf("the increment %.40q %w", cells[place], err)
		} else if step < 0 {
			return false, nil
		}
		last, increment, offset := (&schema.Sequence{Position: first, Used: true, Increment: step}).Counter()
		if c.value = max(c.value, last); i == 0 && t.header.strides {
			c.stride = cmp.Or(c.stride, stride{increment, offset})
		} else if step > 1 {
			t.warn("a value beside a step or an increment may begin a block, so the whole block counts as issued")
		}
	}
	return true, nil
}

// readNote adds what only incrd's own exports say of a counter.
func (t *table) readNote(c *counter, cells []string) (err error) {
	switch cell := strings.TrimSpace(t.header.cell(cells, noteRole)); {
	case cell != "":
		if c.note, c.keySum, err = t.notes.read(cell); err != nil {
			return fmt.Errorf("cannot read the %s: %w; export again, and import with the same release of incrd or a later one", noteColumn, err)
		}
		c.stride = cmp.Or(c.stride, c.note.stride)
	case t.header.has(noteRole) || t.header.has(ttlRole):
		c.note = silentNote
		t.warn("the export does not say how its keys wrote their IDs; any that had a FORMAT need the same one here, so export again with this release")
	}
	return nil
}

func (t *table) lifetimeMS(cells []string) (int64, error) {
	if strings.TrimSpace(t.header.cell(cells, ttlRole)) == "" {
		return 0, nil
	}
	seconds, err := t.number(cells, ttlRole, "ttl_seconds")
	switch {
	case err != nil || seconds > foreverMS/1000:
		return 0, err
	case seconds < 1:
		return 0, fmt.Errorf("the ttl_seconds %d is not positive; leave the cell empty for a key that never expires", seconds)
	}
	return seconds * 1000, nil
}

func (t *table) stride(cells []string) (stride, error) {
	if !t.header.has(deltaRole) {
		return stride{}, nil
	}
	delta, err := t.number(cells, deltaRole, "delta")
	if err != nil {
		return stride{}, err
	}
	remainder, err := t.number(cells, remainderRole, "remainder")
	switch {
	case err != nil:
		return stride{}, err
	case delta == 1:
		return stride{increment: 1}, nil // Tinyid then issues every ID, whatever the remainder.
	case remainder < 0 || remainder >= delta:
		return stride{}, fmt.Errorf("no ID has the remainder %d with the delta %d; give a delta of 1 or more and a remainder from 0 to delta-1", remainder, delta)
	}
	return stride{increment: delta, offset: remainder}, nil
}

func (t *table) number(cells []string, r role, what string) (int64, error) {
	cell := t.header.cell(cells, r)
	n, err := parseNumber(cell)
	if err != nil {
		return 0, fmt.Errorf("the %s %.40q %w", what, cell, err)
	}
	return n, nil
}

func (t *table) finish() error {
	switch {
	case t.header == nil:
		return t.names.errNoHeader()
	case !t.plan.sourceIsEmpty():
	case t.seen > 0:
		return errors.New("no row is left to import; check --match and --ignore")
	default:
		return errors.New("the file has a header but no rows; check the query that exported it")
	}
	return cmp.Or(t.rounding.check(t.plan.margin, spreadsheetDigits), t.floats.check(t.plan.margin, floatDigits))
}

func isTotalLabel(key string) bool {
	switch columnName(key) {
	case "total", "totals", "grandtotal", "sum", "合计", "总计":
		return true
	}
	return false
}
