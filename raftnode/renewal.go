package raftnode

import (
	"context"
	"sync"
	"time"

	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/tenure"
)

// renewerPause is how often a slow commit looks whether its renewal has been committed.
const renewerPause = 5 * time.Millisecond

// A renewalLog is what commitAndRenew needs of its tenure.
type renewalLog interface {
	elapsed() time.Duration
	// latestRenewal is the index of the last renewal that this node has stored.
	latestRenewal() uint64
	// committed reports whether an index has been committed within the tenure's Raft term.
	committed(index uint64) bool
	// renew proposes a bare renewal, and returns when it has applied or failed.
	renew()
}

// commitAndRenew calls a function that commits one entry, and drives a tenure.Renewer meanwhile.
func commitAndRenew(lease *tenure.Lease, log renewalLog, commit func() error) error {
	renewer := tenure.NewRenewer(lease, log.elapsed(), log.latestRenewal())
	ctx, stop := context.WithCancel(context.Background())
	stepped := make(chan struct{})
	slow := time.AfterFunc(lease.Length/8, func() {
		defer close(stepped)
		var renewals sync.WaitGroup
		defer renewals.Wait()
		for sleep.For(ctx, renewerPause) {
			if index := log.latestRenewal(); renewer.Step(log.elapsed(), index, log.committed(index)) {
				renewals.Go(log.renew)
			}
		}
	})
	err := commit()
	stop()
	if !slow.Stop() {
		<-stepped
	}
	if err == nil {
		renewer.Done()
	}
	return err
}
