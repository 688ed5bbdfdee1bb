package issuer

import (
	"sync/atomic"
	"time"
)

// requestBounds are the upper bounds of the buckets. A request takes microseconds from the leader's cache, milliseconds
// through the log, and up to 3 s without a leader.
var requestBounds = [...]time.Duration{
	25 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second,
}

// RequestTimes is a histogram for the path of every request. Its rows keep the connections from all writing to the same
// line of the CPU's cache. It is safe for concurrent use.
type RequestTimes struct {
	rows [32]struct {
		// counts has one more bucket for the times beyond the last bound.
		counts [len(requestBounds) + 1]atomic.Uint64
		sum    atomic.Int64
	}
}

// Observe counts a request. client is any number that differs between concurrent callers.
func (h *RequestTimes) Observe(client uint64, took time.Duration) {
	row, bucket := &h.rows[client%uint64(len(h.rows))], 0
	for bucket < len(requestBounds) && took > requestBounds[bucket] {
		bucket++
	}
	row.counts[bucket].Add(1)
	row.sum.Add(int64(took))
}

// Read returns the number of requests, their total time, and how many took at most each bound. Times are in seconds.
func (h *RequestTimes) Read() (count uint64, seconds float64, atMost map[float64]uint64) {
	atMost = map[float64]uint64{}
	for bucket := range len(requestBounds) + 1 {
		for i := range h.rows {
			count += h.rows[i].counts[bucket].Load()
		}
		if bucket < len(requestBounds) {
			atMost[requestBounds[bucket].Seconds()] = count
		}
	}
	for i := range h.rows {
		seconds += time.Duration(h.rows[i].sum.Load()).Seconds()
	}
	return count, seconds, atMost
}
