package issuer

import "math"

// An Outlook says when a counter runs out, whichever of its limits comes first.
type Outlook struct {
	// Remaining is how many IDs are left within that limit.
	Remaining int64
	// Seconds is +Inf if the counter is not in use, or if its numbering restarts sooner.
	Seconds float64
	// OfWidth means that the limit is the width of its {n:width}, and not its MAX.
	OfWidth bool
}

// Outlook leaves out a width that the counter has already outgrown, since it goes on issuing.
func (d *Description) Outlook() Outlook {
	if width, padded := d.Rule.Width(d.Value); padded && d.Value <= width.Last {
		if seconds, ends := width.SecondsLeft(d.Rate); ends {
			return Outlook{width.Left, seconds, true}
		}
	}
	seconds := d.SecondsLeft()
	if period := d.Rule.PeriodLength(); period > 0 && seconds > period.Seconds() {
		seconds = math.Inf(1)
	}
	return Outlook{Remaining: d.Remaining, Seconds: seconds}
}
