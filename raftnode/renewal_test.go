package raftnode

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/raftnode/tenure"
)

const keptLease = 400 * time.Millisecond

// A stalledLog applies nothing until applied is closed. Its disk and its quorum work until their times.
type stalledLog struct {
	started              time.Time
	diskEnds, quorumEnds time.Duration
	stored, agreed       atomic.Uint64
	applied              chan struct{}
	proposers            atomic.Int64
}

func (l *stalledLog) elapsed() time.Duration      { return time.Since(l.started) }
func (l *stalledLog) latestRenewal() uint64       { return l.stored.Load() }
func (l *stalledLog) committed(index uint64) bool { return index <= l.agreed.Load() }

func (l *stalledLog) renew() {
	l.proposers.Add(1)
	defer l.proposers.Add(-1)
	if l.elapsed() < l.diskEnds {
		index := l.stored.Add(1)
		if l.elapsed() < l.quorumEnds {
			l.agreed.Store(index)
		}
	}
	<-l.applied
}

func TestTheLeaseOutlastsASlowEntryButNotItsQuorumOrDisk(t *testing.T) {
	const never, failure = time.Hour, time.Second
	for _, ends := range [][2]time.Duration{{never, never}, {failure, never}, {never, failure}} {
		synctest.Test(t, func(t *testing.T) {
			log := &stalledLog{started: time.Now(), diskEnds: ends[0], quorumEnds: ends[1], applied: make(chan struct{})}
			lease := &tenure.Lease{Least: keptLease}
			var leader sync.WaitGroup
			leader.Go(func() {
				_ = commitAndRenew(lease, log, func() error { log.renew(); return errors.New("timed out") })
				if n := log.proposers.Load(); n > 0 {
					t.Errorf("%d renewals outlive the commit", n)
				}
			})
			defer leader.Wait()
			defer close(log.applied)
			for time.Sleep(keptLease / 4); log.elapsed() < 3*time.Second; time.Sleep(time.Millisecond) {
				now, end := log.elapsed(), min(ends[0], ends[1])
				switch held, _ := lease.Held(now); {
				case !held && now < end:
					t.Fatalf("the lease has lapsed at %v", now)
				case held && now >= end+keptLease:
					t.Fatalf("the lease still holds at %v, with no commit since %v", now, end)
				}
			}
		})
	}
}

// A slowLog takes long to commit each entry, and applies it quickly.
type slowLog struct {
	started       time.Time
	commit, apply time.Duration
	stored, done  atomic.Uint64
}

func (l *slowLog) elapsed() time.Duration      { return time.Since(l.started) }
func (l *slowLog) latestRenewal() uint64       { return l.stored.Load() }
func (l *slowLog) committed(index uint64) bool { return index <= l.done.Load() }

func (l *slowLog) renew() {
	index := l.stored.Add(1)
	time.Sleep(l.commit)
	l.done.Store(index)
	time.Sleep(l.apply)
}

func TestASlowCommitWaitsForNoSecondOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &slowLog{started: time.Now(), commit: 112 * time.Millisecond, apply: 4 * time.Millisecond}
		_ = commitAndRenew(&tenure.Lease{Least: keptLease}, log, func() error { log.renew(); return nil })
		if took, want := log.elapsed(), log.commit+log.apply; took > want {
			t.Errorf("the commit took %v, though its entry had applied after %v", took, want)
		}
	})
}

func TestRenewalsBehindAStalledEntryFitInRaftsQueue(t *testing.T) {
	const raftApplyQueue = 128
	synctest.Test(t, func(t *testing.T) {
		log := &stalledLog{started: time.Now(), diskEnds: time.Hour, quorumEnds: time.Hour, applied: make(chan struct{})}
		time.AfterFunc(time.Minute, func() { close(log.applied) })
		_ = commitAndRenew(&tenure.Lease{Least: keptLease}, log, func() error { log.renew(); return nil })
		if n := log.stored.Load(); n >= raftApplyQueue {
			t.Errorf("%d entries wait to apply, and raft stops at %d", n, raftApplyQueue)
		}
	})
}
