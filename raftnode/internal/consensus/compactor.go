package consensus

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/retention"
)

const compactorInterval = 250 * time.Millisecond

// An compactor takes an instance's snapshots and compacts its log. raft would do both
// by counts of entries, whatever their size and whoever still needs them.
type compactor struct {
	cfg   *Config
	raft  *raft.Raft
	needs *retention.Needs

	ctx    context.Context // ends with stop
	cancel context.CancelFunc
	// working is held for reading while the storage is used, so that stop can wait for that.
	working sync.RWMutex
}

func startCompactor(cfg *Config, running *raft.Raft, needs *retention.Needs) *compactor {
	u := &compactor{cfg: cfg, raft: running, needs: needs}
	u.ctx, u.cancel = context.WithCancel(context.Background())
	go u.run()
	return u
}

// stop returns once the storage is left alone.
func (u *compactor) stop() {
	u.cancel()
	u.working.Lock()
	defer u.working.Unlock()
}

func (u *compactor) unlessStopped(work func()) {
	u.working.RLock()
	defer u.working.RUnlock()
	if u.ctx.Err() == nil {
		work()
	}
}

// trailingEntries is how many entries are kept behind a snapshot, unless they are large.
func (c *Config) trailingEntries() uint64 { return min(max(c.SnapshotEntries/4, 17), 4096) }

func (u *compactor) run() {
	schedule := &retention.Schedule{Log: u.cfg.Storage.EntrySizes(), SnapshotEntries: u.cfg.SnapshotEntries}
	tick := time.NewTicker(compactorInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			u.unlessStopped(func() { u.step(schedule, time.Now()) })
		case <-u.ctx.Done():
			return
		}
	}
}

func (u *compactor) step(schedule *retention.Schedule, now time.Time) {
	storage := u.cfg.Storage
	if schedule.SnapshotDue(storage.NewestSnapshot(), storage.Progress(), now) {
		_ = u.raft.Snapshot().Error() // it stays due, and a storage error ends the process
	}
	u.compact()
	if schedule.ShrinkDue(storage.LogFile(), now) {
		storage.ShrinkLog(u.ctx)
	}
}

func (u *compactor) compact() {
	storage, members := u.cfg.Storage, configurationOf(u.raft)
	leads := func(id string) bool {
		_, listed := members.Find(id)
		return listed && u.raft.State() == raft.Leader
	}
	snapshot := storage.NewestSnapshot()
	needed := u.needs.Oldest(storage.EntrySizes(), snapshot, leads, time.Now())
	storage.Compact(u.ctx, min(needed, snapshot.Index, retention.FirstTrailing(storage.EntrySizes(), u.cfg.trailingEntries())))
}

// Snapshot takes a snapshot of the store and compacts the log. raft refuses one
// until the store has caught up with a change of members or a replay, so it insists.
func (r *Raft) Snapshot() error {
	for deadline := time.Now().Add(r.cfg.CommitTimeout); ; time.Sleep(retryPause) {
		in := r.instance()
		err := in.Snapshot().Error()
		if err == nil || errors.Is(err, raft.ErrNothingNewToSnapshot) {
			in.compactor.unlessStopped(in.compactor.compact)
			return nil
		}
		if r.ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
