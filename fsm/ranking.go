package fsm

import (
	"time"

	"github.com/incrd/incrd/internal/codec"
)

// A Ranking names the counters that an operator should look at. Only the leader knows them.
type Ranking struct {
	// Busiest have the highest rates, and Nearest run out soonest or have done so.
	Busiest, Nearest []string
}

// Ranking reads the result of an OpRanking.
func (r *Result) Ranking() Ranking {
	in := codec.NewReader([]byte(r.Text))
	return Ranking{in.Strings(), in.Strings()}
}

// Result is the inverse of Result.Ranking.
func (v Ranking) Result() Result {
	return Result{Code: OK, Text: string(codec.AppendStrings(codec.AppendStrings(nil, v.Busiest), v.Nearest))}
}

// rank names no counter, since the store has no rates. The planner answers in its place.
func (*txn) rank(*Op) Result { return Ranking{}.Result() }

// PeriodLength is about how long numbering runs before it restarts, or 0 if it never does.
func (r *Rule) PeriodLength() time.Duration { return r.template.PeriodLength() }
