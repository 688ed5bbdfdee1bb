package issuer

import (
	"cmp"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
)

// Stats counts what one node has done since it started.
type Stats struct {
	// Counters, Snowflakes and UUIDs count the IDs given to this node's own clients.
	Counters, Snowflakes, UUIDs atomic.Uint64
	// RangeWaits counts the pipelines that had to wait for the log on this node, as leader.
	RangeWaits atomic.Uint64
	// CacheLimit is the most keys that this node may cache as the leader.
	CacheLimit atomic.Int64
	// CacheOverflows counts the times that a key found the cache full of keys in use.
	CacheOverflows atomic.Uint64
	// Loading and Unknown count the requests that failed with those errors.
	Loading, Unknown atomic.Uint64
	Refusals         Refusals
	Local            LocalStats
	// RESPTimes has the times of pipelines, and HTTPTimes those of single operations.
	RESPTimes, HTTPTimes RequestTimes

	// forecast is the latest of this node's tenure, or nil.
	forecast atomic.Pointer[cache.Forecast]
}

// LocalStats describes the places that a node has for the ranges of local keys.
type LocalStats struct {
	// Keys is how many keys have a place, as of at most a second ago.
	Keys atomic.Int64
	// Evictions counts the idle keys that gave up their places. Overflows counts the times that a key got no place.
	Evictions, Overflows atomic.Uint64
}

// Issued is the number of IDs of all kinds.
func (s *Stats) Issued() uint64 { return s.Counters.Load() + s.Snowflakes.Load() + s.UUIDs.Load() }

// Forecast is the latest that this node has made as the leader, and empty on a follower. It must not be modified.
func (s *Stats) Forecast() *cache.Forecast { return cmp.Or(s.forecast.Load(), new(cache.Forecast)) }

func (s *Stats) note(forecast *cache.Forecast) {
	s.forecast.Store(forecast)
	s.CacheOverflows.Add(forecast.Overflows)
}

// countIssued returns the number of IDs that it has counted.
func (s *Stats) countIssued(ops []op.Op, results []op.Result) uint64 {
	var counters, snowflakes uint64
	for i := range ops {
		ofCounter, ofGenerator := ops[i].Issued(&results[i])
		counters, snowflakes = counters+uint64(ofCounter), snowflakes+uint64(ofGenerator)
	}
	if counters > 0 {
		s.Counters.Add(counters)
	}
	if snowflakes > 0 {
		s.Snowflakes.Add(snowflakes)
	}
	return counters + snowflakes
}

// refusalLogPause is how long the log stays silent about a cause after logging one example.
const refusalLogPause = time.Minute

// Refusals counts refusals by their cause, and logs a sample of each. It is safe for concurrent use.
type Refusals struct {
	mu       sync.Mutex // guards all below
	counts   [op.Causes]uint64
	loggedAt [op.Causes]time.Time
}

// Note counts a refusal. It asks for the client's description only if the refusal is logged.
func (r *Refusals) Note(refusal op.Refusal, log *slog.Logger, client func() string) {
	count, sampled := r.count(refusal.Cause)
	if !sampled {
		return
	}
	log = log.With("kind", refusal.Cause.String(), "client", client(), "since_start", count)
	// The reasons of these causes repeat the client's text, which may be a misplaced secret or personal data.
	if !slices.Contains([]op.Cause{op.Invalid, op.Unsupported, op.OtherRequest, op.Voided}, refusal.Cause) {
		log = log.With("reason", refusal.Reason)
	}
	log.Warn("a command was refused; each kind is logged at most once a minute")
}

func (r *Refusals) count(cause op.Cause) (count uint64, sampled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[cause]++
	if now := time.Now(); now.Sub(r.loggedAt[cause]) >= refusalLogPause {
		r.loggedAt[cause], sampled = now, true
	}
	return r.counts[cause], sampled
}

// Counts yields the count of every cause that a client can see, including counts of 0.
func (r *Refusals) Counts() iter.Seq2[op.Cause, uint64] {
	r.mu.Lock()
	counts := r.counts
	r.mu.Unlock()
	return func(yield func(op.Cause, uint64) bool) {
		for cause := range op.Causes {
			if cause.String() != "" && !yield(cause, counts[cause]) {
				return
			}
		}
	}
}
