package schema

import (
	"math"
	"testing"
)

func TestSequencesAtTheEndsOfTheirRange(t *testing.T) {
	for want, q := range map[[3]int64]Sequence{
		{math.MaxInt64, 50, 7}: {Position: math.MaxInt64, Increment: 50, Used: true},
		{math.MaxInt64, 0, 0}:  {Position: math.MaxInt64, Increment: 1, Used: true},
		{math.MinInt64, 0, 0}:  {Position: math.MinInt64, Increment: 1},
		{-8, 3, 2}:             {Position: -7, Increment: 3},
	} {
		if value, increment, offset := q.Counter(); [3]int64{value, increment, offset} != want {
			t.Errorf("%+v: got %d, %d and %d, want %v", q, value, increment, offset, want)
		}
	}
}

func TestWhereAColumnEnds(t *testing.T) {
	for columnType, want := range map[string]int64{
		"int(11)": math.MaxInt32, "int unsigned": math.MaxUint32, "smallint": math.MaxInt16, "serial": math.MaxInt32, "bigint unsigned": 0,
		"numeric(6,0)": 999_999, "decimal(18)": 999_999_999_999_999_999, "numeric(19)": 0, "numeric": 0, "numeric(9,2)": 0, "interval": 0, "": 0,
	} {
		if got := (Column{Type: columnType}).Max(); got != want {
			t.Errorf("%s ends at %d, want %d", columnType, got, want)
		}
	}
}
