package ranges

import (
	"context"
	"math"
	"sync"
	"time"
)

// A Fetch obtains a range of about want IDs and no fewer than need. It must bound its own wait.
type Fetch func(want, need int64) (Range, error)

// prefetchPause is how long a failed fetch holds off the next one that nobody waits for.
const prefetchPause = 250 * time.Millisecond

// A Feed is a Cache of lent ranges that refills itself in the background. It is safe for concurrent use.
type Feed struct {
	fetch  Fetch
	sizing Sizing
	start  time.Time

	mu          sync.Mutex // guards all below, and is never held across a fetch
	cache       Cache
	sizer       Sizer
	flight      *flight
	pausedUntil time.Duration
}

type flight struct {
	done  chan struct{}
	need  int64
	floor int64 // no ID of its range at or below this is handed out
	err   error
}

// NewFeed returns an empty feed.
func NewFeed(sizing Sizing, fetch Fetch) *Feed {
	return &Feed{fetch: fetch, sizing: sizing, start: time.Now()}
}

// Take hands out n > 0 consecutive IDs, and returns the last and the distance
// between them. It waits only if the cache has run dry.
func (f *Feed) Take(ctx context.Context, n int64) (last, step int64, err error) {
	for {
		f.mu.Lock()
		if last, ok := f.cache.Take(n); ok {
			step := f.cache.Step()
			f.sizer.Count(n)
			f.prefetch()
			f.mu.Unlock()
			return last, step, nil
		}
		pending := f.refill(n)
		f.mu.Unlock()
		if err := pending.wait(ctx, n); err != nil {
			return 0, 0, err
		}
	}
}

// TakeSome hands out, without waiting, the IDs that can be used up before the feed has anything to do. A caller that
// comes back only then gets the same prefetching as from Take, and spares itself the lock. It reports false if the
// cache has run dry.
func (f *Feed) TakeSome() (Range, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	left := f.cache.left()
	if left == 0 {
		return Range{}, false
	}
	f.prefetch()
	n := left - f.cache.lowWater
	if f.cache.Low() {
		n = (left + 1) / 2 // leaves chances to repeat a fetch that fails
	} else if f.cache.current.Count > 0 && f.cache.spare.Count > 0 {
		n = f.cache.current.Count
	}
	last, _ := f.cache.Take(n) // n IDs lie in one range
	f.sizer.Count(n)
	step := f.cache.Step()
	return Range{First: last - (n-1)*step, Count: n, Step: step}, true
}

// Prime waits for a fetch if the feed is empty.
func (f *Feed) Prime(ctx context.Context) error {
	return f.fetchIf(ctx, func(c *Cache) bool { return c.left() == 0 })
}

// Refill waits for a fetch if the next range is due.
func (f *Feed) Refill(ctx context.Context) error { return f.fetchIf(ctx, (*Cache).Low) }

func (f *Feed) fetchIf(ctx context.Context, wanted func(*Cache) bool) error {
	f.mu.Lock()
	if !wanted(&f.cache) {
		f.mu.Unlock()
		return nil
	}
	pending := f.refill(1)
	f.mu.Unlock()
	return pending.wait(ctx, 1)
}

// SkipThrough drops the IDs up to and including id that the feed holds or has asked for. Later ranges are left alone:
// either they lie above id, or the counter has begun anew and may never get there.
func (f *Feed) SkipThrough(id int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cache.skipThrough(id)
	if f.flight != nil {
		f.flight.floor = max(f.flight.floor, id)
	}
}

// Discard drops all IDs that the feed holds or has asked for.
func (f *Feed) Discard() { f.SkipThrough(math.MaxInt64) }

// Low reports whether the next range is due.
func (f *Feed) Low() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.cache.Low()
}

// prefetch starts the next fetch if it is due. The caller holds mu.
func (f *Feed) prefetch() {
	if f.cache.Low() && f.flight == nil && time.Since(f.start) >= f.pausedUntil {
		f.refill(1)
	}
}

// refill returns the fetch in flight, starting one if need be. The caller holds mu.
func (f *Feed) refill(need int64) *flight {
	if f.flight != nil {
		return f.flight
	}
	pending := &flight{done: make(chan struct{}), need: need, floor: math.MinInt64}
	f.flight = pending
	want := max(f.sizer.Next(f.sizing, time.Since(f.start)), need)
	go func() {
		r, err := f.fetch(want, need)
		f.mu.Lock()
		defer f.mu.Unlock()
		if err != nil {
			f.pausedUntil = time.Since(f.start) + prefetchPause
		} else {
			f.cache.Add(r)
			f.cache.skipThrough(pending.floor)
		}
		f.flight, pending.err = nil, err
		close(pending.done)
	}()
	return pending
}

func (p *flight) wait(ctx context.Context, need int64) error {
	select {
	case <-p.done:
		if p.need > need {
			return nil // a failure to get a larger block says nothing about ours
		}
		return p.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
