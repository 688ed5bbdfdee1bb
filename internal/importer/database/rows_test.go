package database

import (
	"database/sql"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/importer/sequence"
)

// A transcript is a Sink that writes down what it gets.
type transcript struct{ strings.Builder }

func (*transcript) Wants(string) bool { return true }

func (tr *transcript) Counter(c Counter) error {
	_, err := fmt.Fprintf(tr, "%s=%d %%%d+%d", c.Key, c.Value, c.Increment, c.Offset)
	return err
}

func (tr *transcript) Token(token, key string) error {
	_, err := fmt.Fprintf(tr, "%s reaches %s", token, key)
	return err
}

func (tr *transcript) Skip(name, _ string) error {
	_, err := fmt.Fprintf(tr, "skip %s", name)
	return err
}

func (*transcript) Warnf(string, ...any) {}

func TestColumnsOfAQuery(t *testing.T) {
	for _, c := range []struct{ columns, cells, keyColumn, valueColumn, want string }{
		{columns: "name last", cells: "7 41", want: "7=41 "},
		{columns: "MAX_ID tag", cells: "41 7", want: "7=41 "},
		{columns: "n biz_tag", cells: "41 7", want: "7=41 "},
		{columns: "n name", cells: "41 7", keyColumn: "name", want: "7=41 "},
		{columns: "key value safe", cells: "a 1 41.00", valueColumn: "safe", want: "a=41 "},
		{columns: "biz_type max_id delta remainder", cells: "a 41 2 1", want: "a=41 %2+1"},
		{columns: "biz_type max_id delta remainder", cells: "a 41 1 5", want: "a=41 %1+0"},
		{columns: "token biz_type", cells: "t a", want: "t reaches a"},
		{columns: "biz_type max_id delta remainder", cells: "a 41 2 2", want: "no ID has the remainder"},
		{columns: "key value delta", cells: "a 41 2", want: "only one of"},
		{columns: "key value max_id", cells: "a 1 2", want: "means the same"},
		{columns: "key value", cells: "a 1", valueColumn: "last", want: `no column is named "last"`},
		{columns: "max", cells: "41", want: "select a key"},
		{columns: "key value", cells: "a 9.0072e+15", want: "not a whole number"},
		{columns: "key value", cells: "a 9223372036854775808", want: "does not fit"},
	} {
		r := row{columns: strings.Fields(c.columns)}
		for cell := range strings.FieldsSeq(c.cells) {
			r.cells = append(r.cells, sql.NullString{String: cell, Valid: true})
		}
		got := new(transcript)
		if err := (&rowReader{sink: got, keyColumn: c.keyColumn, valueColumn: c.valueColumn}).read(r); err != nil {
			got.WriteString(err.Error())
		}
		if !strings.Contains(got.String(), c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestSequencesAtTheEndsOfTheirRange(t *testing.T) {
	for want, q := range map[string]sequence.State{
		"=9223372036854775807 %50+7": {Position: math.MaxInt64, Increment: 50, Used: true},
		"=9223372036854775807 %0+0":  {Position: math.MaxInt64, Increment: 1, Used: true},
		"=-9223372036854775808 %0+0": {Position: math.MinInt64, Increment: 1},
		"=-8 %3+2":                   {Position: -7, Increment: 3},
	} {
		got := new(transcript)
		if err := (liveSequence{State: q}).passTo(got); err != nil || got.String() != want {
			t.Errorf("%+v: got %s and %v, want %s", q, got, err, want)
		}
	}
}
