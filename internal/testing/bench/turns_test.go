package bench

import (
	"fmt"
	"slices"
	"testing"
)

// A contender is a server, and what it is asked in a case.
type contender struct {
	target target
	load   load
}

// ratios has one contender's rate over another's, for each round. The runs of one round are close in
// time, so their ratio is spared the machine's drift.
type ratios []float64

func ratiosOf(ours, theirs []measurement) (r ratios) {
	for round, m := range ours {
		r = append(r, m.perSecond/theirs[round].perSecond)
	}
	return r
}

// cells fills the columns "Ratio" and "Least and most" of a table.
func (r ratios) cells() string {
	return fmt.Sprintf("%.2f | %.2f to %.2f", median(r), slices.Min(r), slices.Max(r))
}

// inTurns measures each contender once in every round, and returns the runs of
// each. Every round begins with the next contender, so that none gains by its place.
func inTurns(b *testing.B, c throughputCase, start func(*scope) []contender) map[int][]measurement {
	runs := map[int][]measurement{}
	play := func(first, last int) {
		within(b, func(s *scope) {
			all := start(s)
			before := make([]int64, len(all))
			for i, c := range all {
				c.load.activate(b, c.target)
				before[i] = c.load.issued(b, c.target.addr)
			}
			for round := first; round <= last; round++ {
				for turn := range all {
					i := (round + turn) % len(all)
					if m := all[i].load.measure(b, all[i].target); round > 0 {
						runs[i] = append(runs[i], m)
					}
				}
			}
			for i, c := range all {
				c.load.checkMoved(b, c.target, before[i], last-first+1)
			}
		})
	}
	// New keys need empty servers for every run. The other cases start with a round that does not count.
	if c.keys != anyKey {
		play(0, *rounds)
		return runs
	}
	for round := 1; round <= *rounds; round++ {
		play(round, round)
	}
	return runs
}
