package rule

import (
	"math"
	"time"
)

// A counter needs attention once it runs out within Soon, or has no more than one in nearlyParts of its IDs left.
const (
	Soon        = 30 * 24 * time.Hour
	nearlyParts = 10
)

// A Width says how near a counter is to outgrowing {n:width}. The counter would then go on with longer IDs, which may
// not fit the user's column.
type Width struct {
	// Last is the highest number that fits, and Left is how many IDs remain up to Last.
	Last, Left int64
	// Nearly means that nine tenths of the numbers are spent.
	Nearly bool
}

// Width describes a counter at a value. The bool is false unless the rule has a width that a counter can outgrow.
func (r *Rule) Width(value int64) (Width, bool) {
	last, ok := r.lastOfWidth()
	if !ok {
		return Width{}, false
	}
	_, left := r.FollowingUpTo(value, last)
	return Width{last, left, value >= last-last/nearlyParts}, true
}

func (r *Rule) lastOfWidth() (int64, bool) {
	last := r.Template.Widest()
	return last, last != 0 && last < r.Max && last != r.widthLimit()
}

// A Pace is how a counter moves towards its end.
type Pace struct {
	// Rate is in IDs per second.
	Rate float64
	// RestartsIn is the seconds until the counter begins a new period or expires, or +Inf.
	RestartsIn float64
}

// Lasts is the seconds until some IDs are spent. It is +Inf if the counter is idle, or restarts sooner.
func (p Pace) Lasts(ids int64) float64 {
	if ids == 0 {
		return 0
	}
	if seconds := float64(ids) / p.Rate; seconds < p.RestartsIn {
		return seconds
	}
	return math.Inf(1)
}

// WholeSeconds rounds a result of Pace.Lasts up, so that only a counter that has run out shows 0.
func WholeSeconds(lasts float64) (seconds int64, finite bool) {
	return int64(min(math.Ceil(lasts), 1<<62)), !math.IsInf(lasts, 1)
}

// An Outlook says when a counter runs out, at whichever comes first of its last ID and its width. The rankings, the
// metrics, the log and the status page all go by it.
type Outlook struct {
	// Remaining is how many IDs are left within that limit, and Seconds is how long they last, as by Pace.Lasts.
	Remaining int64
	Seconds   float64
	// OfWidth means that the limit is the width of {n:width}.
	OfWidth bool
	// NearlySpent and ShareLeft are as by Rule.NearlySpent.
	NearlySpent bool
	ShareLeft   float64
}

// Outlook describes a counter that counts on from a value.
func (r *Rule) Outlook(value int64, pace Pace) Outlook {
	last, ofWidth := r.limit(value)
	o := Outlook{Seconds: math.Inf(1), OfWidth: ofWidth}
	_, o.Remaining = r.FollowingUpTo(value, last)
	if r.MeantToIssue() {
		o.Seconds = pace.Lasts(o.Remaining)
		o.ShareLeft, o.NearlySpent = r.NearlySpent(value)
	}
	return o
}

// Leeway is lowest for the counter that needs attention first: those that run out within Soon, then those that are
// nearly spent, and then the others. It is +Inf for a counter with no end in sight.
func (o Outlook) Leeway() float64 {
	switch soon := Soon.Seconds(); {
	case o.Seconds < soon:
		return o.Seconds
	case o.NearlySpent:
		return soon * (1 + o.ShareLeft)
	default:
		return soon + o.Seconds
	}
}

// NearlySpent reports whether a counter at a value has spent nine tenths of the IDs from its start to its limit, and
// if so, what share is left.
func (r *Rule) NearlySpent(value int64) (shareLeft float64, nearly bool) {
	last, _ := r.limit(value)
	origin := r.Origin()
	// Most counters have an ID left and are not half way, which takes no division to see.
	if room := uint64(last - value); value < last && room >= uint64(r.Increment) && room > uint64(last-origin)/2 || !r.MeantToIssue() {
		return 0, false
	}
	_, left := r.FollowingUpTo(value, last)
	_, all := r.FollowingUpTo(origin, last)
	if left > all/nearlyParts {
		return 0, false
	}
	return float64(left) / float64(max(all, 1)), true
}

// limit ignores a width that the counter has already outgrown, since the counter goes on issuing.
func (r *Rule) limit(value int64) (last int64, ofWidth bool) {
	last = r.Last()
	if widest, ok := r.lastOfWidth(); ok && value <= widest && widest < last {
		return widest, true
	}
	return last, false
}

// MeantToIssue is false for a tally, a paused key and another site's key. None of those raises an alarm, so a pause
// retires a spent key that cannot be deleted.
func (r *Rule) MeantToIssue() bool { return !r.tally && !r.pause.on && !r.Foreign() }
