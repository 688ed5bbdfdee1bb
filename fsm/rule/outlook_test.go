package rule

import (
	"math"
	"testing"
)

func TestOnlyASpentCounterLastsZeroSeconds(t *testing.T) {
	pace := Pace{Rate: 5, RestartsIn: math.Inf(1)}
	for ids, want := range map[int64]int64{0: 0, 1: 1, 5: 1, 6: 2} {
		if got, finite := WholeSeconds(pace.Lasts(ids)); got != want || !finite {
			t.Errorf("%d IDs last %d s (finite: %t), want %d", ids, got, finite, want)
		}
	}
	if _, finite := WholeSeconds(Pace{RestartsIn: math.Inf(1)}.Lasts(1)); finite {
		t.Error("an idle counter has an end")
	}
}
