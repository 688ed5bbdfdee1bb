package issuer

import (
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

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
	// The reasons of these two causes repeat the client's text, which may be a misplaced secret or personal data.
	if refusal.Cause != op.Invalid && refusal.Cause != op.Unsupported {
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
