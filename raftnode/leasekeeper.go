package raftnode

import (
	"context"
	"sync"
	"time"

	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/tenure"
)

const (
	// keeperPause is how often a leaseKeeper looks whether an entry has been committed.
	keeperPause = 5 * time.Millisecond
	// maxBareRenewals bounds the renewals behind one entry. Raft's main loop blocks once 128
	// entries wait to apply, and could then neither commit nor step down.
	maxBareRenewals = 100
)

// A renewalLog is what a leaseKeeper needs of its tenure.
type renewalLog interface {
	elapsed() time.Duration
	// latestRenewal is the index of the last renewal that this node has stored.
	latestRenewal() uint64
	// committed reports whether an index has been committed within the tenure's Raft term.
	committed(index uint64) bool
	// renew proposes a bare renewal, and returns when it has applied or failed.
	renew()
}

// A leaseKeeper keeps the leader lease alive while the store is slow to apply an
// entry, so that keys with range leases are served meanwhile. A renewal counts once
// it is committed; raft tells its proposer only when it has applied too.
//
// It proposes a renewal only after the one before has been stored. So the next that
// is stored is the one that it waits for.
type leaseKeeper struct {
	lease *tenure.Lease
	log   renewalLog
}

// commit calls a function that commits one renewal, and extends the lease if that succeeds.
func (k leaseKeeper) commit(propose func() error) error {
	began, before := k.log.elapsed(), k.log.latestRenewal()
	ctx, stop := context.WithCancel(context.Background())
	kept := make(chan struct{})
	slow := time.AfterFunc(k.lease.Length/8, func() {
		defer close(kept)
		k.keep(ctx, began, before)
	})
	err := propose()
	stop()
	if !slow.Stop() {
		<-kept
	}
	if err == nil {
		k.lease.Renewed(began)
	}
	return err
}

// keep starts with a renewal that was proposed after began, and comes after the index before.
func (k leaseKeeper) keep(ctx context.Context, began time.Duration, before uint64) {
	var renewals sync.WaitGroup
	defer renewals.Wait()
	for proposed := 0; proposed < maxBareRenewals && sleep.For(ctx, keeperPause); {
		index := k.log.latestRenewal()
		if index == before || !k.log.committed(index) {
			continue
		}
		k.lease.Renewed(began)
		// An entry that was only slow to commit is about to apply, and must not wait for another.
		if !sleep.For(ctx, max(began+k.lease.Length/4-k.log.elapsed(), k.lease.Length/16)) {
			return
		}
		began, before = k.log.elapsed(), index
		renewals.Go(k.log.renew)
		proposed++
	}
}
