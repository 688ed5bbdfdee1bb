package members

import (
	"log/slog"
	"testing"
	"time"
)

func TestTheMajorityDecidesTheTime(t *testing.T) {
	const year = 365 * 24 * time.Hour
	own := time.Duration(0)
	c := NewClock(func() time.Time { return time.Now().Add(own) }, slog.New(slog.DiscardHandler))
	for _, step := range []struct {
		name   string
		voters int
		clocks []time.Duration // this node's first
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
		own = step.clocks[0]
		var origins []int64
		for _, offset := range step.clocks {
			origins = append(origins, c.originOf(time.Now().Add(offset).UnixMilli()))
		}
		c.vote(origins, step.voters)
		if got := time.Until(time.UnixMilli(c.Now().UnixMs)); (got - step.want).Abs() > time.Minute {
			t.Errorf("%s: the time is off by %v, want %v", step.name, got, step.want)
		}
	}
}
