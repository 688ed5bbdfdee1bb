package cache

import (
	"math"
	"time"
)

const (
	// A rate averages over about gapsRemembered of its key's pauses, and is 0 once the key has been idle for as many.
	gapsRemembered = 8
	// gapDecay is what remains of the longest pause at each later use.
	gapDecay = 0.75
)

// A rate estimates a key's IDs per second, as a moving average whose window follows the pauses between the key's uses.
// So it suits busy keys, keys that are used every few minutes, and keys that lend ranges. The first use only starts the
// clock, since the time over which the first IDs were needed is unknown.
type rate struct {
	// ids were taken in span seconds. Both fade with age.
	ids, span float32
	// gap is the longest recent time between two samples that found IDs, in seconds.
	gap     float32
	pending float32 // IDs since the last sample
	usedAt  time.Duration
}

func (r *rate) count(ids int64) { r.pending = max(r.pending+float32(ids), 0) }

// sample takes the IDs that have been counted as issued now.
func (r *rate) sample(now time.Duration) {
	if r.pending == 0 {
		return
	}
	seconds := float32((now - r.usedAt).Seconds())
	r.gap = max(seconds, r.gap*gapDecay, float32(meterInterval.Seconds()))
	kept := float32(math.Exp(float64(-seconds / (gapsRemembered * r.gap))))
	r.ids, r.span, r.pending, r.usedAt = r.ids*kept+r.pending, r.span*kept+seconds, 0, now
}

func (r *rate) idleFor(now time.Duration) time.Duration {
	if r.pending > 0 {
		return 0
	}
	return now - r.usedAt
}

// perSecond samples a copy, so that asking changes nothing.
func (r rate) perSecond(now time.Duration) float64 {
	r.sample(now)
	idle := float32(r.idleFor(now).Seconds())
	if idle >= gapsRemembered*r.gap {
		return 0
	}
	return float64(r.ids / max(r.span+max(idle-r.gap, 0), float32(meterInterval.Seconds())))
}
