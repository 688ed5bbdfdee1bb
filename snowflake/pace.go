package snowflake

import "time"

const (
	// MaxLead is how far a burst may run ahead of elapsed time.
	MaxLead = time.Second
	// MaxWait is the longest that a request may be made to wait for its IDs.
	MaxWait = 15 * time.Second
)

// A Pace keeps a generator from using up its time field faster than time passes. IDs taken ahead of time are a debt,
// which elapsed time pays off. A Pace reads no wall clock, so a clock that steps back blocks nothing.
type Pace struct {
	// paidUntil is when the IDs taken so far will have been earned.
	paidUntil time.Duration
}

// NewPace starts a pace with the debt that an earlier leader left.
func NewPace(elapsed, debt time.Duration) Pace { return Pace{elapsed + debt} }

// Debt is how long it will take to earn the IDs taken so far.
func (p *Pace) Debt(elapsed time.Duration) time.Duration { return max(p.paidUntil-elapsed, 0) }

// Charge accounts for IDs that take cost to earn, and returns how long to delay the reply. If the delay would exceed
// MaxWait, Charge charges nothing and reports false.
func (p *Pace) Charge(elapsed, cost time.Duration) (time.Duration, bool) {
	until := max(p.paidUntil, elapsed) + cost
	delay := max(until-elapsed-MaxLead, 0)
	if delay > MaxWait {
		return 0, false
	}
	p.paidUntil = until
	return delay, true
}
