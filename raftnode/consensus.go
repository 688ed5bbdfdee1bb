package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	// snapshotBytes of log lead to a snapshot, however few the entries.
	snapshotBytes = 64 << 20
	// maxAppendEntries keeps a catching-up follower's writes short, since
	// heartbeats queue behind them.
	maxAppendEntries = 16
)

// A consensus is a running instance of raft.
type consensus struct {
	*raft.Raft
	transport *transport
	stopWatch func()
}

func (n *Node) raft() *consensus { return n.consensus.Load() }

func (n *Node) startConsensus() error {
	conf := raft.DefaultConfig()
	conf.LocalID = raft.ServerID(n.self.ID)
	conf.HeartbeatTimeout, conf.ElectionTimeout = n.cfg.ElectionTimeout, n.cfg.ElectionTimeout
	if n.alone() {
		conf.HeartbeatTimeout = 10 * time.Millisecond // there is nobody to wait for
	}
	conf.LeaderLeaseTimeout = conf.HeartbeatTimeout
	conf.MaxAppendEntries = maxAppendEntries
	conf.SnapshotThreshold, conf.SnapshotInterval = n.cfg.SnapshotEntries, 500*time.Millisecond
	// The repeat of an append must still find the entry before it.
	conf.TrailingLogs = min(max(n.cfg.SnapshotEntries/4, maxAppendEntries+1), 4096)
	conf.ShutdownOnRemove = false
	conf.BatchApplyCh = false // with it, futures hang at shutdown, and a timed-out entry could overtake a later one
	conf.Logger = raftLogger(n.log)

	machine, log, stable, snapshots := n.dir.ForRaft()
	trans := n.newTransport(conf.Logger)
	r, err := raft.NewRaft(conf, machine, log, stable, snapshots, trans)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot start Raft on %s: %w", n.cfg.Dir, err), trans.Close())
	}
	trans.raft.Store(r)
	n.consensus.Store(&consensus{r, trans, n.watchView(r)})
	return nil
}

func (c *consensus) stop() error {
	c.stopWatch()
	done := c.Shutdown()
	// raft closes its transport last, and would first sit out every call in flight.
	return errors.Join(c.transport.Close(), done.Error())
}

// restartConsensus is the only way out when what raft has in memory has gone wrong.
func (n *Node) restartConsensus(cause string) {
	n.restartMu.Lock()
	defer n.restartMu.Unlock()
	n.log.Warn("restarting Raft", "cause", cause)
	if err := cmp.Or(n.raft().stop(), n.startConsensus()); err != nil {
		n.cfg.Fail(err)
	}
}

// await puts a deadline on a future. raft's own timeouts cover only the enqueue.
func (n *Node) await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	timer := time.NewTimer(n.cfg.commitTimeout())
	defer timer.Stop()
	select {
	case err := <-done:
		return err
	case <-timer.C:
		return errors.New("timed out waiting for a quorum")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Snapshot takes a snapshot of this node's store and compacts its log.
func (n *Node) Snapshot() error {
	if err := n.raft().Snapshot().Error(); !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return err
	}
	return nil
}

// raftLogger shows raft's messages at debug level only. It reports every failed
// heartbeat as an error, whereas the node reports a peer's absence once.
func raftLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	return hclog.New(&hclog.LoggerOptions{Output: debugWriter{log}, Level: hclog.Debug, DisableTime: true})
}

type debugWriter struct{ log *slog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.log.Debug("raft", "message", strings.TrimSpace(string(line)))
	return len(line), nil
}
