// Package ranges hands out numbers from range leases. It does no I/O: the
// leader, a node in local mode and the Go client each bring their own source.
package ranges

import "time"

// A Range is Count IDs: First, First+Step and so on.
type Range struct{ First, Count, Step int64 }

// last is the range's highest ID, inclusive.
func (r Range) last() int64 { return r.First + (r.Count-1)*r.Step }

func (r *Range) drop(n int64) {
	r.First += n * r.Step
	r.Count -= n
}

// A Cache holds the range in use and at most one more. Ranges that touch are
// joined, so a block of IDs may span two grants and leaves no hole.
type Cache struct {
	current, spare Range
	// lowWater is the number of IDs left at which to fetch more.
	lowWater int64
}

// Take hands out n > 0 consecutive IDs and returns the last. If they only fit
// in the spare range, the rest of the current one is skipped.
func (c *Cache) Take(n int64) (last int64, ok bool) {
	if c.current.Count < n {
		if c.spare.Count < n {
			return 0, false
		}
		c.current, c.spare = c.spare, Range{}
	}
	c.current.drop(n)
	return c.current.First - c.current.Step, true
}

// Step is the distance between the IDs of the last Take.
func (c *Cache) Step() int64 { return c.current.Step }

// left is how many IDs the cache holds.
func (c *Cache) left() int64 { return c.current.Count + c.spare.Count }

// Low reports whether it is time to fetch the next range.
func (c *Cache) Low() bool { return c.spare.Count == 0 && c.current.Count <= c.lowWater }

// Add appends a range that lies above those already added.
func (c *Cache) Add(r Range) {
	c.lowWater = r.Count / 2
	if c.spare.Count > 0 {
		c.current, c.spare = c.spare, Range{}
	}
	switch {
	case c.current.Count == 0:
		c.current = r
	case c.current.Step == r.Step && c.current.last()+r.Step == r.First:
		c.current.Count += r.Count
	default:
		c.spare = r
	}
}

// skipThrough drops every ID up to and including id.
func (c *Cache) skipThrough(id int64) {
	for _, r := range []*Range{&c.current, &c.spare} {
		switch {
		case r.Count == 0 || id < r.First:
		case id >= r.last():
			r.Count = 0
		default:
			r.drop(int64(uint64(id-r.First)/uint64(r.Step)) + 1)
		}
	}
	if c.current.Count == 0 {
		c.current, c.spare = c.spare, Range{}
	}
}

// Sizing says how large ranges are.
type Sizing struct {
	Min, Max int64
	// Horizon is how long a range should last at the recent rate.
	Horizon time.Duration
}

// A Sizer adapts the size of one key's ranges to its rate.
type Sizer struct {
	size    int64
	taken   float64
	sizedAt time.Duration
}

// maxGrowth keeps one short burst from reserving, and a crash from then skipping, a whole horizon at the burst's rate.
const maxGrowth = 4

// Count records that n IDs were handed out.
func (s *Sizer) Count(n int64) { s.taken += float64(n) }

// Size is the size of the latest range, or 0.
func (s *Sizer) Size() int64 { return s.size }

// SizedAt is the time of the latest Next.
func (s *Sizer) SizedAt() time.Duration { return s.sizedAt }

// Next returns the size of the next range. The time is any monotonic reading.
func (s *Sizer) Next(sizing Sizing, now time.Duration) int64 {
	want := s.taken
	if s.size > 0 {
		atRate := s.taken * float64(sizing.Horizon) / float64(max(now-s.sizedAt, 1))
		want = min(atRate, maxGrowth*max(float64(s.size), s.taken))
	}
	s.size = max(sizing.Min, int64(min(want, float64(sizing.Max))))
	s.taken, s.sizedAt = 0, now
	return s.size
}
