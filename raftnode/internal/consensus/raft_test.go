package consensus

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

type silentFuture chan struct{}

func (f silentFuture) Error() error { <-f; return nil }

func TestAFutureThatNeverAnswersEndsWithItsContextOrTheCommitTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &Raft{cfg: Config{CommitTimeout: time.Hour}}
		future := make(silentFuture)
		defer close(future)
		for _, patience := range []time.Duration{0, time.Minute, 2 * time.Hour} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			began := time.Now()
			if err := r.await(ctx, future); err == nil || time.Since(began) != min(patience, time.Hour) {
				t.Errorf("with a context of %v: %v after %v", patience, err, time.Since(began))
			}
			cancel()
		}
	})
}
