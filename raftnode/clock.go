package raftnode

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/internal/pipeline"
)

// clockTolerance is how far a clock may be from the majority's and still be used.
const clockTolerance = time.Second

// An Instant is one reading of both kinds of time. Elapsed is monotonic, and
// counts from the node's start. UnixMs is the majority's, and may step either way.
type Instant pipeline.Instant

// A clock keeps one node's wall clock from misleading the cluster. It holds the
// majority's time as an origin: the Unix time at which elapsed time was zero.
// A step of the node's own clock therefore shows at the very next reading.
type clock struct {
	wall  func() time.Time
	start time.Time
	log   *slog.Logger

	originMs atomic.Int64 // 0 until a majority has been heard
	// sole is set while this node is the only voter, and so its own majority.
	sole   atomic.Bool
	warned bool // owned by the goroutine that calls vote
}

func newClock(wall func() time.Time, log *slog.Logger) *clock {
	return &clock{wall: wall, start: time.Now(), log: log}
}

func (c *clock) elapsed() time.Duration { return time.Since(c.start) }

func (c *clock) settled() bool { return c.originMs.Load() != 0 }

// originOf converts a wall clock reading taken now.
func (c *clock) originOf(unixMs int64) int64 { return unixMs - c.elapsed().Milliseconds() }

// originWithin converts a wall clock reading taken at some time since asked. Of
// the origins that fit, it takes the one nearest to what the node already goes
// by: a late question or answer is no evidence of a wrong clock.
func (c *clock) originWithin(unixMs int64, asked time.Duration) int64 {
	believed := c.originMs.Load()
	if !c.settled() {
		believed = c.originOf(c.wall().UnixMilli())
	}
	return min(max(believed, c.originOf(unixMs)), unixMs-asked.Milliseconds())
}

// skewMs is how far a clock with some origin is ahead of the majority's.
func (c *clock) skewMs(originMs int64) int64 {
	if !c.settled() || c.sole.Load() {
		return 0
	}
	return originMs - c.originMs.Load()
}

// Now reads the time.
func (n *Node) Now() Instant { return n.clock.now() }

func (c *clock) now() Instant {
	at := Instant{Elapsed: c.elapsed(), UnixMs: c.wall().UnixMilli()}
	if skew := c.skewMs(at.UnixMs - at.Elapsed.Milliseconds()); max(skew, -skew) > clockTolerance.Milliseconds() {
		at.UnixMs -= skew
	}
	return at
}

// vote settles the majority's time from the origins of the voters that answer.
func (c *clock) vote(origins []int64, voters int) {
	need := quorum(voters)
	if len(origins) < need {
		return
	}
	slices.Sort(origins)
	// The latest time that a majority has reached: no minority can push it forward.
	origin, agreed := origins[len(origins)-need], false
	for i := 0; i+need <= len(origins); i++ {
		if origins[i+need-1]-origins[i] <= clockTolerance.Milliseconds() {
			origin, agreed = origins[i], true
		}
	}
	// With a voter missing and the rest at odds, what was last agreed is the better guess.
	if agreed || len(origins) == voters || !c.settled() {
		c.originMs.Store(origin)
	}
	c.sole.Store(voters == 1)

	skew := time.Duration(c.skewMs(c.originOf(c.wall().UnixMilli()))) * time.Millisecond
	if wrong := skew.Abs() > clockTolerance; wrong != c.warned {
		if c.warned = wrong; wrong {
			c.log.Warn("this node's clock disagrees with the majority's, whose time is used instead; check NTP", "skew", skew.String())
		} else {
			c.log.Info("this node's clock agrees with the majority's again")
		}
	}
}
