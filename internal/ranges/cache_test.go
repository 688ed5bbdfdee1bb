package ranges

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func takes(t *testing.T, c *Cache, n, want int64) {
	t.Helper()
	if got, ok := c.Take(n); !ok || got != want {
		t.Fatalf("taking %d: got %d, %v; want %d", n, got, ok, want)
	}
}

func TestRangesThatTouchLeaveNoHole(t *testing.T) {
	var c Cache
	c.Add(Range{First: 3, Count: 4, Step: 10})
	takes(t, &c, 1, 3)
	if c.Low() {
		t.Fatal("low with three quarters left")
	}
	if takes(t, &c, 1, 13); !c.Low() {
		t.Fatal("not low with half left")
	}
	c.Add(Range{First: 43, Count: 4, Step: 10})
	takes(t, &c, 5, 63)
	if _, ok := c.Take(2); ok {
		t.Fatal("took more than was granted")
	}
	takes(t, &c, 1, 73)
}

func TestABlockNeverSpansAGap(t *testing.T) {
	var c Cache
	c.Add(Range{First: 1, Count: 4, Step: 1})
	c.Add(Range{First: math.MaxInt64 - 3, Count: 4, Step: 1})
	takes(t, &c, 2, 2)
	takes(t, &c, 3, math.MaxInt64-1)
	takes(t, &c, 1, math.MaxInt64)
	if _, ok := c.Take(1); ok {
		t.Fatal("went back, or wrapped")
	}
}

func TestSizeFollowsTheRate(t *testing.T) {
	sizing := Sizing{Min: 32, Max: 1 << 20, Horizon: 3 * time.Second}
	var s Sizer
	now := time.Duration(0)
	at := func(perSecond int64, grants int) int64 {
		for range grants {
			s.Count(s.Size())
			now += time.Duration(s.Size()) * time.Second / time.Duration(perSecond)
			s.Next(sizing, now)
		}
		return s.Size()
	}
	got := []int64{at(1e6, 1), at(1e6, 1), at(1000, 10), at(1e9, 10), at(1, 1)}
	if want := []int64{32, 128, 3000, 1 << 20, 32}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestFeedHandsOutEachIDOnce(t *testing.T) {
	var granted atomic.Int64
	feed := NewFeed(Sizing{Min: 4, Max: 64, Horizon: time.Second}, func(want, _ int64) (Range, error) {
		return Range{First: granted.Add(want) - want + 1, Count: want, Step: 1}, nil
	})
	const takers, each = 8, 2000
	var seen [takers*each + 1]atomic.Bool
	var group sync.WaitGroup
	for range takers {
		group.Go(func() {
			for range each {
				if id, _, err := feed.Take(t.Context(), 1); err != nil || seen[id].Swap(true) {
					t.Errorf("got %d again, or %v", id, err)
				}
			}
		})
	}
	group.Wait()
}

func TestFeedSkipsWhatItHoldsOrHasAskedForAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		grants := make(chan Range, 1)
		defer close(grants)
		feed := NewFeed(Sizing{Min: 10, Max: 10}, func(int64, int64) (Range, error) { return <-grants, nil })
		next := func(want int64) {
			t.Helper()
			if id, _, err := feed.Take(t.Context(), 1); id != want {
				t.Fatalf("got %d, %v; want %d", id, err, want)
			}
		}
		grants <- Range{1, 10, 1}
		next(1)
		feed.SkipThrough(7)
		next(8) // and the next range is asked for
		feed.SkipThrough(19)
		grants <- Range{11, 10, 1}
		synctest.Wait()
		feed.SkipThrough(1e12)
		grants <- Range{1, 10, 1} // the counter has begun anew
		next(1)
		feed.SkipThrough(7)
		next(8)
		feed.SkipThrough(14)
		grants <- Range{11, 10, 1}
		next(15)
	})
}

func TestFeedServesWhatItHasWhileItsSourceIsDown(t *testing.T) {
	down, answers := errors.New("down"), make(chan error, 1)
	feed := NewFeed(Sizing{Min: 4, Max: 4}, func(int64, int64) (Range, error) { return Range{1, 4, 1}, <-answers })
	answers <- nil
	for want := range int64(4) {
		if id, _, err := feed.Take(t.Context(), 1); id != want+1 {
			t.Fatalf("got %d, %v", id, err)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := feed.Take(cancelled, 1); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	go func() {
		for t.Context().Err() == nil {
			select {
			case answers <- down:
			case <-t.Context().Done():
			}
		}
	}()
	if _, _, err := feed.Take(t.Context(), 1); !errors.Is(err, down) {
		t.Fatalf("got %v", err)
	}
}
