package members

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const year = 365 * 24 * time.Hour

// A testClock is a Clock in virtual time, whose wall clock can be stepped.
type testClock struct {
	*Clock
	own time.Duration
}

func runClock(t *testing.T, test func(*testing.T, *testClock)) {
	synctest.Test(t, func(t *testing.T) {
		c := new(testClock)
		c.Clock = NewClock(func() time.Time { return time.Now().Add(c.own) }, slog.New(slog.DiscardHandler))
		test(t, c)
	})
}

// poll has the voters that answer show some clocks, this node's first, for a time.
func (c *testClock) poll(d time.Duration, voters int, clocks ...time.Duration) {
	c.own = clocks[0]
	for ; d > 0; d -= pollInterval {
		var origins []int64
		for _, offset := range clocks {
			origins = append(origins, c.originOf(time.Now().Add(offset).UnixMilli()))
		}
		c.vote(origins, voters)
		time.Sleep(pollInterval)
	}
}

func (c *testClock) off() time.Duration { return time.Until(time.UnixMilli(c.Now().UnixMs)) }

func TestTheMajorityDecidesTheTime(t *testing.T) {
	runClock(t, func(t *testing.T, c *testClock) {
		for _, step := range []struct {
			name   string
			voters int
			clocks []time.Duration
			want   time.Duration
		}{
			{"the first sight of two at odds", 3, []time.Duration{year, 0}, 0},
			{"this node ahead", 3, []time.Duration{year, 0, 0}, 0},
			{"another ahead", 3, []time.Duration{0, year, 0}, 0},
			{"this node behind", 3, []time.Duration{-time.Hour, 0, 0}, 0},
			{"one down and one behind", 3, []time.Duration{0, -year}, 0},
			{"no quorum", 3, []time.Duration{year}, 0},
			{"two of five ahead", 5, []time.Duration{year, year, 0, 0, 0}, 0},
			{"all at odds", 3, []time.Duration{year, 0, time.Hour}, time.Hour},
			{"all ahead", 3, []time.Duration{year, year}, year},
			{"alone", 1, []time.Duration{-year}, -year},
		} {
			c.poll(2*stepPatience, step.voters, step.clocks...)
			if c.off() != step.want {
				t.Errorf("%s: the time is off by %v, want %v", step.name, c.off(), step.want)
			}
		}
	})
}

func TestAStepForwardIsFollowedOnlyOnceItHasLasted(t *testing.T) {
	const brief = stepPatience - time.Second
	for _, voters := range []int{1, 3} {
		runClock(t, func(t *testing.T, c *testClock) {
			for _, step := range []struct {
				name         string
				clock, lasts time.Duration
				want         time.Duration
			}{
				{"a start in a glitch", year, pollInterval, year},
				{"its end", 0, pollInterval, 0},
				{"the right time", 0, 2 * stepPatience, 0},
				{"a glitch between two polls", year, 0, 0},
				{"a glitch", year, brief, 0},
				{"its end", 0, pollInterval, 0},
				{"the same again", year, brief, 0},
				{"another straight after", 2 * year, brief, 0},
				{"a glitch backwards", -year, brief, -year},
				{"its end", 0, pollInterval, 0},
				{"a step that lasts", year, stepPatience + time.Second, year},
			} {
				c.poll(step.lasts, voters, slices.Repeat([]time.Duration{step.clock}, voters)...)
				if c.off() != step.want {
					t.Errorf("%d voters, %s: the time is off by %v, want %v", voters, step.name, c.off(), step.want)
				}
			}
		})
	}
}
