package importer

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/incrd/incrd/internal/patterns"
)

// A table turns the rows of a file into a plan. A further header starts a new
// table, so exports can be joined with cat.
//
// An error about a row of tokens quotes no cell: in a damaged row, any cell
// could be the token.
type table struct {
	plan           *plan
	tabs           bool // backslashes may be mysql's escapes
	legacyEncoding bool // the file is not UTF-8

	header   *header
	rows     int   // of counters, under this header
	sum      int64 // of those rows; it may wrap
	trimmed  bool  // a key has lost spaces, and the user has been told
	rounding rounding
}

func (t *table) width() int {
	if t.header == nil {
		return 0
	}
	return t.header.width
}

func (t *table) add(cells []string, line int) error {
	if isBlank(cells) {
		return nil
	}
	switch h, err := parseHeader(cells); {
	case err != nil:
		return err
	case h != nil:
		t.header, t.rows, t.sum = h, 0, 0
		return nil
	case t.header == nil:
		return errNoHeader
	}
	if err := t.header.checkWidth(cells); err != nil {
		return err
	}
	keys, err := t.keys(cells, line)
	if err != nil {
		return err
	}
	if t.header.has(tokenRole) {
		return t.addGrant(keys, cells)
	}
	return t.addCounter(keys, cells, line)
}

// keys returns the keys that a cell may stand for. Accents can be stored apart
// from their letters, and nothing tells whether the application or an editor did
// that, so such a key is imported under both spellings.
func (t *table) keys(cells []string, line int) ([]string, error) {
	cell := t.header.cell(cells, keyRole)
	if digits := strings.TrimSpace(t.header.cell(cells, keyHexRole)); digits != "" {
		key, err := exportedKey(cell, digits)
		return []string{key}, err
	}
	key := strings.TrimSpace(cell)
	if err := t.checkName("key", key); err != nil {
		return nil, err
	}
	if key != cell && !t.trimmed {
		t.trimmed = true
		t.plan.warnf("line %d: spaces around keys are dropped, here and below", line)
	}
	if norm.NFC.IsNormalString(key) {
		return []string{key}, nil
	}
	t.plan.warnf("line %d: the key is not in Unicode's composed form (NFC), and is imported in both forms", line)
	composed := norm.NFC.String(key)
	return []string{composed, key}, t.checkName("key", composed)
}

func (t *table) addGrant(keys, cells []string) error {
	token := strings.TrimSpace(t.header.cell(cells, tokenRole))
	if err := t.checkName("token", token); err != nil {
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

func (t *table) addCounter(keys, cells []string, line int) error {
	value, err := t.number(cells, valueRole, "value")
	if err != nil {
		return err
	}
	if t.rows > 1 && value == t.sum && isTotalLabel(keys[0]) && t.header.cell(cells, keyHexRole) == "" {
		return fmt.Errorf("%q looks like a total of the rows above; delete it, or move it to the top if it is a counter", keys[0])
	}
	t.rows++
	t.sum += value
	if !strings.HasPrefix(t.header.cell(cells, valueRole), "0") { // A spreadsheet would have dropped it.
		t.rounding.observe(value, line)
	}
	lifetimeMS, err := t.lifetimeMS(cells)
	if err != nil {
		return err
	}

	s, err := t.stride(cells)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if s.increment > 1 && patterns.Stars(key) > 0 {
			return fmt.Errorf("%q has a *, so a rule for its delta would reach other keys; rename the key, or set its delta to 1", key)
		}
		if err := t.plan.addCounter(counter{key: key, value: value, stride: s, lifetimeMS: lifetimeMS}); err != nil {
			return err
		}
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

func (t *table) finish() (*plan, error) {
	if len(t.plan.counters)+len(t.plan.grants) == 0 {
		return nil, errors.New("the file has a header but no rows; check the query that exported it")
	}
	if err := t.rounding.check(t.plan.margin); err != nil {
		return nil, err
	}
	return t.plan, nil
}

func isTotalLabel(key string) bool {
	switch columnName(key) {
	case "total", "totals", "grandtotal", "sum", "合计", "总计":
		return true
	}
	return false
}
