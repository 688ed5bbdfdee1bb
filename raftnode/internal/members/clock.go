package members

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/internal/pipeline"
)

const (
	// ClockTolerance is how far a clock may be from the majority's and still be used.
	ClockTolerance = time.Second
	// stepPatience is how long a forward step of the majority's clocks must last before it is followed.
	stepPatience = 5 * time.Second
)

// A Clock keeps one node's wall clock from misleading the cluster. The majority's time is stored as an origin: the Unix
// time at which Elapsed was zero. A step of the node's own wall clock therefore shows at the very next reading.
//
// The store's time never goes back by itself, so a reading too far in the future does lasting harm, and one in the past
// does none. The Clock therefore follows the majority backwards at once, and forwards only once the step has lasted.
type Clock struct {
	wall  func() time.Time
	start time.Time
	log   *slog.Logger

	originMs atomic.Int64 // 0 until a majority has been heard
	// sole is set while this node is the only voter, and so its own majority.
	sole atomic.Bool
	// standby is set before the first vote, if this node is never part of a majority.
	standby bool

	// The goroutine that calls vote owns the fields below. lastingMs is the latest origin that has lasted. steppedMs is
	// a different origin that the majority has shown since steppedAt, or 0.
	lastingMs, steppedMs int64
	steppedAt            time.Duration
	warned, stepPending  bool
}

// NewClock returns a clock that goes by wall until a majority has been heard.
func NewClock(wall func() time.Time, log *slog.Logger) *Clock {
	return &Clock{wall: wall, start: time.Now(), log: log}
}

// Elapsed is monotonic, and counts from NewClock.
func (c *Clock) Elapsed() time.Duration { return time.Since(c.start) }

// HasMajorityTime reports whether a majority of the voters has ever reported its time.
func (c *Clock) HasMajorityTime() bool { return c.originMs.Load() != 0 }

// originOf returns the origin of a wall clock that reads unixMs now.
func (c *Clock) originOf(unixMs int64) int64 { return unixMs - c.Elapsed().Milliseconds() }

// originWithin returns the origin of a wall clock that read unixMs at some time since asked. Of the possible origins,
// the nearest to the present belief is taken, because a slow request or answer is no evidence of a wrong clock.
func (c *Clock) originWithin(unixMs int64, asked time.Time) int64 {
	believed := c.originMs.Load()
	if !c.HasMajorityTime() {
		believed = c.originOf(c.wall().UnixMilli())
	}
	return min(max(believed, c.originOf(unixMs)), unixMs-asked.Sub(c.start).Milliseconds())
}

// skewMs is how far a clock with some origin is ahead of the majority's.
func (c *Clock) skewMs(originMs int64) int64 {
	if !c.HasMajorityTime() {
		return 0
	}
	skew := originMs - c.originMs.Load()
	if c.sole.Load() && skew <= ClockTolerance.Milliseconds() {
		return 0
	}
	return skew
}

// OwnSkewMs is how far this node's wall clock is ahead of the majority's.
func (c *Clock) OwnSkewMs() int64 { return c.skewMs(c.originOf(c.wall().UnixMilli())) }

// SkewMs is how far the wall clock of a node that has answered is ahead of the majority's.
func (c *Clock) SkewMs(p ProbeResult) int64 { return c.skewMs(p.originMs) }

// Now reads the wall clock, or the majority's time if the two differ by more than ClockTolerance.
func (c *Clock) Now() pipeline.Instant {
	at := pipeline.Instant{Elapsed: c.Elapsed(), UnixMs: c.wall().UnixMilli()}
	skew := c.skewMs(at.UnixMs - at.Elapsed.Milliseconds())
	if max(skew, -skew) > ClockTolerance.Milliseconds() {
		at.UnixMs -= skew
	}
	return at
}

// vote derives the majority's time from the origins of the voters that have answered.
func (c *Clock) vote(origins []int64, voters int) {
	need := quorum(voters)
	if len(origins) < need {
		return
	}
	slices.Sort(origins)
	// Prefer a majority that agrees. Otherwise take the latest time a majority has reached, which no minority can
	// advance.
	origin, agreed := origins[len(origins)-need], false
	for i := 0; i+need <= len(origins); i++ {
		if origins[i+need-1]-origins[i] <= ClockTolerance.Milliseconds() {
			origin, agreed = origins[i], true
		}
	}
	// With a voter missing and the rest at odds, the last agreed time is the better guess.
	if agreed || len(origins) == voters || !c.HasMajorityTime() {
		c.follow(origin)
	}
	c.sole.Store(voters == 1 && !c.standby)

	skew := time.Duration(c.OwnSkewMs()) * time.Millisecond
	wrong := skew.Abs() > ClockTolerance
	if wrong != c.warned && !c.stepPending {
		c.warned = wrong
		if wrong {
			c.log.Warn("this node's clock disagrees with the majority's, whose time is used instead; check NTP", "skew", skew.String())
		} else {
			c.log.Info("this node's clock agrees with the majority's again")
		}
	}
}

// follow adopts the majority's origin, unless that is a forward step which has not lasted yet.
func (c *Clock) follow(originMs int64) {
	near := func(otherMs int64) bool {
		return max(originMs-otherMs, otherMs-originMs) <= ClockTolerance.Milliseconds()
	}
	step := (time.Duration(originMs-c.lastingMs) * time.Millisecond).Round(time.Second).String()
	switch {
	case !c.HasMajorityTime() || near(c.lastingMs):
		c.lastingMs, c.steppedMs = originMs, 0
	case !near(c.steppedMs):
		c.steppedMs, c.steppedAt = originMs, c.Elapsed()
		c.log.Warn("the majority's clocks have stepped; a step forward is followed only if it lasts", "step", step, "wait", stepPatience.String())
	case c.Elapsed()-c.steppedAt >= stepPatience:
		c.lastingMs, c.steppedMs = originMs, 0
		c.log.Warn("the step of the majority's clocks has lasted, and is followed", "step", step)
	}
	c.stepPending = originMs > c.lastingMs
	c.originMs.Store(min(originMs, c.lastingMs))
}
