package database

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The columns of Leaf, Tinyid and Hibernate, and the plain ones.
var (
	keyColumns   = []string{"key", "biz_tag", "biz_type", "sequence_name"}
	valueColumns = []string{"value", "max_id", "next_val"}
)

// A rowReader passes the rows of one result to a sink. Keys stay just as the
// server sends them.
type rowReader struct {
	sink                   Sink
	origin                 string
	keyColumn, valueColumn string // may be empty

	at *places // set by the first row
}

// places has the index of each column, or -1.
type places struct{ key, value, delta, remainder, token int }

func (rr *rowReader) read(r row) error {
	if rr.at == nil {
		var err error
		if rr.at, err = rr.locate(r.columns); err != nil {
			return err
		}
	}
	key := r.text(rr.at.key)
	switch {
	case !rr.sink.Wants(key):
		return nil
	case key == "":
		return errors.New("a row's key is empty or NULL; leave that row out with a WHERE in --query")
	case rr.at.token >= 0:
		return rr.sink.Token(r.text(rr.at.token), key)
	case !r.cells[rr.at.value].Valid:
		return rr.sink.Skip(key, "its value is NULL")
	}
	c := Counter{Key: key, Origin: rr.origin}
	var err error
	if c.Value, err = r.integer(rr.at.value); err == nil && rr.at.delta >= 0 {
		c.Increment, c.Offset, err = r.stride(rr.at.delta, rr.at.remainder)
	}
	if err != nil {
		return fmt.Errorf("%.200q: %w", key, err)
	}
	return rr.sink.Counter(c)
}

func (rr *rowReader) locate(columns []string) (*places, error) {
	var problem error
	find := func(chosen string, usual ...string) int {
		if chosen != "" {
			usual = []string{chosen}
		}
		matches := func(column string) bool {
			return slices.ContainsFunc(usual, func(name string) bool { return strings.EqualFold(name, column) })
		}
		i := slices.IndexFunc(columns, matches)
		switch {
		case i < 0 && chosen != "":
			problem = fmt.Errorf("no column is named %q; the result has %q", chosen, columns)
		case i >= 0 && slices.ContainsFunc(columns[i+1:], matches):
			problem = fmt.Errorf("of the columns %q, another means the same as %q; leave one out", columns, columns[i])
		}
		return i
	}
	at := &places{
		key: find(rr.keyColumn, keyColumns...), value: find(rr.valueColumn, valueColumns...),
		delta: find("", "delta"), remainder: find("", "remainder"), token: -1,
	}
	if at.value < 0 && at.key >= 0 && strings.EqualFold(columns[at.key], "biz_type") {
		at.token = find("", "token")
	}
	if len(columns) == 2 && at.token < 0 {
		if at.key < 0 && at.value < 0 {
			at.key = 0
		}
		if at.key < 0 {
			at.key = 1 - at.value
		} else if at.value < 0 {
			at.value = 1 - at.key
		}
	}
	switch {
	case problem != nil:
		return nil, problem
	case at.key < 0 || at.value < 0 && at.token < 0 || at.key == at.value:
		return nil, fmt.Errorf("the result has the columns %q; select a key and then its last ID, or name them with --key-column and --value-column", columns)
	case (at.delta < 0) != (at.remainder < 0):
		return nil, errors.New("the result has only one of the columns delta and remainder; select both, or neither if every ID may be issued")
	}
	return at, nil
}

// stride reads Tinyid's delta and remainder.
func (r row) stride(deltaAt, remainderAt int) (delta, remainder int64, err error) {
	if delta, err = r.integer(deltaAt); err != nil || delta == 1 {
		return delta, 0, err // Tinyid then issues every ID, whatever the remainder.
	}
	if remainder, err = r.integer(remainderAt); err == nil && (remainder < 0 || remainder >= delta) {
		err = fmt.Errorf("no ID has the remainder %d with the delta %d; correct the row", remainder, delta)
	}
	return delta, remainder, err
}

// integer takes a DECIMAL too, but no exponent, with which digits may be lost.
func (r row) integer(i int) (int64, error) {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(r.text(i)), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40s does not fit in a signed 64-bit integer, which is all that a counter holds; "+
			"leave the key out with --match or --query", whole)
	case err != nil || strings.Trim(fraction, "0") != "":
		return 0, fmt.Errorf("the %s %.40q is not a whole number in plain digits; select it as an integer", r.columns[i], r.text(i))
	}
	return n, nil
}
