package planner

import "github.com/incrd/incrd/internal/pipeline"

// A steadyClock never goes back on a time that anyone has seen. After the majority's
// clock has stepped back it runs at half speed, so keys go on expiring and the
// majority's catches up.
type steadyClock struct {
	anchor pipeline.Instant
	// seen is the anchor as of the latest time that a call or an entry has had.
	seen pipeline.Instant
}

func newSteadyClock(at pipeline.Instant) steadyClock { return steadyClock{at, at} }

func (c *steadyClock) advance(now pipeline.Instant) pipeline.Instant {
	if least := c.anchor.UnixMs + (now.Elapsed-c.anchor.Elapsed).Milliseconds()/2; now.UnixMs < least {
		now.UnixMs = least
	} else {
		c.anchor = now
	}
	return now
}

// keep binds the clock to its readings so far.
func (c *steadyClock) keep() { c.seen = c.anchor }

// forgetUnseen takes back the readings since the latest keep, so that a wrong time
// which only idle rounds have met leaves no lead.
func (c *steadyClock) forgetUnseen() { c.anchor = c.seen }
