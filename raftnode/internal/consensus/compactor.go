package consensus

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

const compactorInterval = 250 * time.Millisecond

// A compactor takes the snapshots of one instance of raft, and compacts the log. raft would do both by counts of
// entries, whatever their size and whichever member still needs them.
type compactor struct {
	cfg   *Config
	raft  *raft.Raft
	needs *retention.Needs

	ctx    context.Context // ends with stop
	cancel context.CancelFunc
	// working is read-locked while the storage is in use, so that stop can wait.
	working sync.RWMutex
}

func startCompactor(cfg *Config, running *raft.Raft, needs *retention.Needs) *compactor {
	c := &compactor{cfg: cfg, raft: running, needs: needs}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	go c.run()
	return c
}

// stop returns once the compactor no longer uses the storage.
func (c *compactor) stop() {
	c.cancel()
	c.working.Lock()
	defer c.working.Unlock()
}

func (c *compactor) unlessStopped(work func()) {
	c.working.RLock()
	defer c.working.RUnlock()
	if c.ctx.Err() == nil {
		work()
	}
}

// trailingEntries is how many entries stay in the log although a snapshot covers them, unless they are large.
func (c *Config) trailingEntries() uint64 { return min(max(c.SnapshotEntries/4, 17), 4096) }

func (c *compactor) run() {
	schedule := &retention.Schedule{Log: c.cfg.Storage.EntrySizes(), SnapshotEntries: c.cfg.SnapshotEntries}
	for sleep.For(c.ctx, compactorInterval) {
		c.unlessStopped(func() { c.step(schedule, time.Now()) })
	}
}

func (c *compactor) step(schedule *retention.Schedule, now time.Time) {
	storage := c.cfg.Storage
	if schedule.SnapshotDue(storage.NewestSnapshot(), storage.Progress(), now) {
		_ = c.raft.Snapshot().Error() // a failed snapshot stays due, and a storage error ends the process
	}
	c.compact()
	if schedule.ShrinkDue(storage.LogFile(), now) {
		storage.ShrinkLog(c.ctx)
	}
}

func (c *compactor) compact() {
	storage, members := c.cfg.Storage, configurationOf(c.raft)
	leads := func(id string) bool {
		_, listed := members.Find(id)
		return listed && c.raft.State() == raft.Leader
	}
	snapshot := storage.NewestSnapshot()
	needed := c.needs.Oldest(storage.EntrySizes(), snapshot, leads, time.Now())
	storage.Compact(c.ctx, min(needed, snapshot.Index, retention.FirstTrailing(storage.EntrySizes(), c.cfg.trailingEntries())))
}

// Snapshot takes a snapshot of the store and compacts the log. Failures are retried, because raft refuses a snapshot
// until the store has caught up with a change of members or a replay.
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
