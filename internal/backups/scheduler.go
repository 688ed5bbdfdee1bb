package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode"
)

const (
	// MinEvery is the least time between backups, since their names count seconds.
	MinEvery     = time.Second
	pollInterval = 250 * time.Millisecond
	// After a failure, the pause doubles from firstPause to longestPause, but never exceeds Every.
	firstPause, longestPause = 5 * time.Second, 10 * time.Minute
	// An attempt may take Every, but within these bounds.
	shortestTimeout, longestTimeout = time.Minute, time.Hour
	// futureTolerance is how far in the future a backup's time may be, and still be believed.
	futureTolerance = 5 * time.Second
)

// A Node is the member that a Scheduler runs on. See raftnode.Node.
type Node interface {
	Status() raftnode.Status
	FreshStatus() raftnode.Status
	Now() pipeline.Instant
	BackupIfRoom(context.Context) (content *io.SectionReader, release func(), err error)
}

// Config describes a schedule. Without a Store there is none.
type Config struct {
	Store Store
	Every time.Duration
	// Keep is how many backups stay, up to MaxKeep. 0 is all.
	Keep int
	Log  *slog.Logger
}

// A Scheduler makes a cluster's backups while its node leads, by these rules:
//
//   - A backup is due Every after the last verified backup, whichever member made it. Members report that time to each
//     other. After all have restarted, the Store's listing supplies it.
//   - A node finishes a backup even if it loses leadership, and the next leader waits for the result.
//   - A backup counts, and older ones are deleted, only once it has been read back whole.
//   - No wait for the Store outlasts a timeout, and at most one call to the Store is left hanging.
type Scheduler struct {
	cfg Config
	// calling has a value while the store is in use.
	calling chan struct{}

	// Only Run changes these.
	lastUnix atomic.Int64
	running  atomic.Bool
	failures atomic.Uint64
}

// NewScheduler returns a scheduler that has yet to Run.
func NewScheduler(cfg Config) *Scheduler {
	if cfg.Store == nil {
		cfg.Every = 0
	}
	return &Scheduler{cfg: cfg, calling: make(chan struct{}, 1)}
}

// State is what the node tells the other members.
func (s *Scheduler) State() raftnode.BackupState {
	return raftnode.BackupState{EveryMs: s.cfg.Every.Milliseconds(), LastMs: s.lastUnix.Load() * 1000, Running: s.running.Load()}
}

// Failures counts this node's failed attempts.
func (s *Scheduler) Failures() uint64 { return s.failures.Load() }

// Run makes backups until ctx ends, and returns soon after. The node is not used after the return.
func (s *Scheduler) Run(ctx context.Context, node Node) {
	if s.cfg.Store == nil {
		return
	}
	var retryAt time.Time
	for pause := firstPause; ; {
		if s.due(node.Status(), node.Now()) && !time.Now().Before(retryAt) {
			err := s.attempt(ctx, node)
			if err != nil && ctx.Err() == nil {
				wait := min(pause, s.cfg.Every)
				retryAt, pause = time.Now().Add(wait), min(2*pause, longestPause)
				s.failures.Add(1)
				s.cfg.Log.Warn("a scheduled backup failed", "store", s.cfg.Store.String(), "cause", err, "retry_in", wait.String())
			} else {
				pause = firstPause
			}
		}
		if !sleep.For(ctx, pollInterval) {
			return
		}
	}
}

// due learns from the members when the last backup was, and reports whether this node is to make the next.
func (s *Scheduler) due(status raftnode.Status, now pipeline.Instant) bool {
	// A time from a clock that was ahead would postpone the next backup until then.
	believed := func(unixMs int64) int64 {
		if unixMs > now.UnixMs+futureTolerance.Milliseconds() {
			return 0
		}
		return unixMs
	}
	lastMs, anothersTurn := believed(s.State().LastMs), status.Role != raftnode.RoleLeader
	for _, m := range status.Members {
		lastMs = max(lastMs, believed(m.Backups.LastMs))
		anothersTurn = anothersTurn || m.Backups.Running && m.ID != status.Node && m.Role != raftnode.RoleUnreachable
	}
	s.lastUnix.Store(lastMs / 1000)
	return !anothersTurn && now.UnixMs >= lastMs+s.cfg.Every.Milliseconds()
}

func (s *Scheduler) attempt(ctx context.Context, node Node) error {
	// Set the flag before polling the others, so that of two leaders at least one sees the other.
	s.running.Store(true)
	defer s.running.Store(false)
	status, now := node.FreshStatus(), node.Now()
	if !s.due(status, now) {
		return nil
	}
	timeout := min(max(s.cfg.Every, shortestTimeout), longestTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not end within %v", timeout))
	defer cancel()

	backup, found, err := s.adoptRecent(ctx, backupID{status.Cluster, now.UnixMs / 1000})
	if err == nil && !found {
		backup, err = s.create(ctx, node, status.Cluster)
	}
	if err != nil {
		return err
	}
	s.lastUnix.Store(backup.unix)
	if err := s.call(ctx, func() error { return prune(ctx, s.cfg.Store, backup, s.cfg.Keep) }); err != nil {
		return fmt.Errorf("the backup is good, but old ones cannot be deleted: %w", err)
	}
	return nil
}

// adoptRecent finds and verifies a recent backup unknown to the members, whose maker may have stopped too soon.
func (s *Scheduler) adoptRecent(ctx context.Context, now backupID) (backup backupID, found bool, err error) {
	var times []int64
	err = s.call(ctx, func() (err error) {
		times, err = newest(ctx, s.cfg.Store, now, 1)
		return err
	})
	if err != nil {
		return backup, false, fmt.Errorf("cannot list the backups: %w", err)
	}
	// A backup dated before it was due comes from a clock that was ahead, and is older than it seems.
	dueUnix := s.lastUnix.Load() + int64(s.cfg.Every/time.Second)
	if len(times) == 0 || times[0] < dueUnix || time.Duration(now.unix-times[0])*time.Second >= s.cfg.Every {
		return backup, false, nil
	}
	backup = backupID{now.cluster, times[0]}
	err = s.readBack(ctx, backup)
	if errors.Is(err, errDamaged) {
		s.cfg.Log.Warn("replacing a damaged backup", "cause", err)
		return backup, false, nil
	}
	return backup, true, err
}

func (s *Scheduler) create(ctx context.Context, node Node, cluster string) (backupID, error) {
	backup := backupID{cluster, node.Now().UnixMs / 1000}
	content, release, err := node.BackupIfRoom(ctx)
	if err != nil {
		return backup, err
	}
	err = s.call(ctx, func() error { return s.cfg.Store.Put(ctx, backup.name(), content) })
	release()
	if err != nil {
		return backup, fmt.Errorf("cannot write %s: %w", backup.name(), err)
	}
	return backup, s.readBack(ctx, backup)
}

// readBack verifies a backup. A damaged backup is deleted, or it would take a good one's place among those kept.
func (s *Scheduler) readBack(ctx context.Context, backup backupID) error {
	err := s.call(ctx, func() error {
		state, err := verify(ctx, s.cfg.Store, backup.name())
		if errors.Is(err, errDamaged) {
			return errors.Join(err, s.cfg.Store.Delete(ctx, backup.name()))
		} else if err == nil {
			s.cfg.Log.Info("verified a backup", "backup", s.cfg.Store.String()+backup.name(), "counters", state.Keys)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot verify %s: %w", backup.name(), err)
	}
	return nil
}

// call runs use, which calls the Store, and returns when ctx ends even if use hangs. So the caller may read variables
// that use writes only after a success.
func (s *Scheduler) call(ctx context.Context, use func() error) error {
	select {
	case s.calling <- struct{}{}:
	case <-ctx.Done():
		return errors.New("an earlier call to the store still hangs")
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.calling }()
		done <- use()
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
