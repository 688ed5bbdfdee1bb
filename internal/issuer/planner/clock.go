package planner

import "github.com/incrd/incrd/internal/pipeline"

// A steadyClock follows the majority's time, but never goes back below a reading that a client or
// the log has seen. After the majority's time has stepped back, the steadyClock runs at half
// speed: keys go on expiring, and the majority's time catches up.
type steadyClock struct {
	// anchor is the latest reading of the majority's time that was not behind this clock.
	anchor pipeline.Instant
	// seen is the anchor as of the latest reading that a call or an entry has used.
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

// keep marks the readings so far as seen.
func (c *steadyClock) keep() { c.seen = c.anchor }

// forgetUnseen takes back the readings since the latest keep, so that a wrong time
// during idle rounds does not leave the store ahead.
func (c *steadyClock) forgetUnseen() { c.anchor = c.seen }
