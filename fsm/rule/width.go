package rule

import "time"

// A Width says how near a counter is to outgrowing {n:width}. The counter would then go on with longer IDs, which may
// not fit the user's column.
type Width struct {
	// Last is the highest number that fits, and Left is how many IDs remain up to Last.
	Last, Left int64
	// Nearly means that nine tenths of the numbers are spent.
	Nearly bool
	// period is about how long numbering runs before it restarts, or 0.
	period time.Duration
}

// Width describes a counter at a value. The bool is false unless the rule has a width that a counter can outgrow.
func (r *Rule) Width(value int64) (Width, bool) {
	last := r.Template.Widest()
	if last == 0 || last >= r.Max || last == r.widthLimit() {
		return Width{}, false
	}
	_, left := r.FollowingUpTo(value, last)
	return Width{last, left, value >= last-last/10, r.Template.PeriodLength()}, true
}

// SecondsLeft is how long the width lasts at a rate, and false if that is for ever or until numbering restarts.
func (w Width) SecondsLeft(rate float64) (float64, bool) {
	if w.Left == 0 {
		return 0, true
	}
	seconds := float64(w.Left) / rate
	return seconds, rate > 0 && (w.period == 0 || seconds < w.period.Seconds())
}
