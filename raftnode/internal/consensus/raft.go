package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/raftnode/internal/peer"
	"github.com/incrd/incrd/raftnode/internal/retention"
)

// Storage is what raft runs on.
type Storage interface {
	// ForRaft is called for each new instance, after the previous instance has stopped.
	ForRaft() (raft.FSM, raft.LogStore, raft.StableStore, raft.SnapshotStore)
	// RaftOutdated reports whether raft remembers entries that a snapshot has replaced.
	RaftOutdated() bool

	// EntrySizes has the sizes of the log's entries.
	EntrySizes() *retention.EntrySizes
	NewestSnapshot() retention.Snapshot
	Progress() retention.Progress
	// Compact deletes the entries before an index, as far as the snapshot covers them.
	Compact(ctx context.Context, before uint64)
	LogFile() retention.File
	// ShrinkLog tries to return the free space in the log's file to the file system.
	ShrinkLog(context.Context)
}

// Config describes one member's Raft.
type Config struct {
	Self peer.Member
	// Alone means that the node has no peers, and never will.
	Alone   bool
	Storage Storage
	// Dir names the data folder in errors.
	Dir       string
	Dial      func(ctx context.Context, addr string, h peer.Hello) (net.Conn, error)
	Addresses *peer.AddressBook
	// Views is kept in step with raft.
	Views *Views
	// Reached is told, for fencing, of positions that other members have durably reached and can never fall behind.
	// Reached is on the path of every commit.
	Reached func(id string, p peer.Position)

	// ElectionTimeout is the least. SetPace raises it for slow links and disks.
	ElectionTimeout time.Duration
	// ProbeTimeout is how long it may take to reach a running peer.
	ProbeTimeout time.Duration
	// CallTimeout is how long one of raft's calls to a peer may make no progress.
	CallTimeout time.Duration
	// CommitTimeout bounds one commit.
	CommitTimeout time.Duration
	// SnapshotEntries is how many log entries lead to a snapshot of a small store.
	SnapshotEntries uint64

	Log *slog.Logger
	// Fail ends the process if raft cannot be restarted. Fail must not return.
	Fail func(error)
}

// A Raft is this node's part in the consensus.
type Raft struct {
	cfg Config
	ctx context.Context // after ctx ends, the view has no leader

	current   atomic.Pointer[instance]
	restartMu sync.Mutex // held while current is replaced

	syncs    syncTimer
	timeouts atomic.Pointer[timeouts]
	retimeMu sync.Mutex // held while raft's timeouts are changed
	yielded  atomic.Pointer[yielding]

	viewEvents    chan raft.Observation // each prompts a fresh look at who leads
	leaderChanges atomic.Uint64
	stuckSince    time.Time // owned by the goroutine that calls RecoverFromStuckTransfer
}

// An instance is one raft.Raft, from start to shutdown.
type instance struct {
	*raft.Raft
	transport *transport
	compactor *compactor
	stopWatch func()
	// silenceCheck fires after the leader has hung up.
	silenceCheck *time.Timer
}

// Start runs raft until Stop is called. The view loses its leader as soon as ctx ends.
func Start(ctx context.Context, cfg Config) (*Raft, error) {
	r := &Raft{cfg: cfg, ctx: ctx, syncs: syncTimer{electionTimeout: cfg.ElectionTimeout}, viewEvents: make(chan raft.Observation, 1)}
	r.timeouts.Store(new(cfg.leastTimeouts()))
	r.yielded.Store(new(yielding))
	if err := r.startInstance(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Raft) startInstance() error {
	conf := r.cfg.raftConfig()
	state, log, stable, snapshots := r.cfg.Storage.ForRaft()
	trans := r.newTransport(log, conf.Logger)
	paced := pacedLog{timedLog{log, &r.syncs}, trans.backlogBytes, r.cfg.CallTimeout / 2, trans.streams.ctx}
	running, err := raft.NewRaft(conf, state, watchedLog{paced, trans}, timedVotes{stable, &r.syncs}, snapshots, trans)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot start Raft on %s: %w", r.cfg.Dir, err), trans.Close())
	}
	trans.raft.Store(running)
	r.current.Store(&instance{running, trans, startCompactor(&r.cfg, running, &trans.needs), r.watchView(running, trans.inbox), r.newSilenceCheck(running)})
	return nil
}

func (c *Config) raftConfig() *raft.Config {
	conf := raft.DefaultConfig()
	conf.LocalID = raft.ServerID(c.Self.ID)
	least := c.leastTimeouts()
	conf.HeartbeatTimeout, conf.ElectionTimeout = least.silence, least.election
	conf.LeaderLeaseTimeout = conf.HeartbeatTimeout
	conf.CommitTimeout = c.appendInterval()
	conf.MaxAppendEntries = raftBatchEntries
	conf.SnapshotThreshold, conf.TrailingLogs = math.MaxUint64, math.MaxUint64 // see compactor
	conf.ShutdownOnRemove = false
	conf.BatchApplyCh = false // with batching, futures hang at shutdown, and a timed-out entry could overtake a later one
	conf.Logger = raftLogger(c.Log)
	return conf
}

func (r *Raft) instance() *instance { return r.current.Load() }

// Stop shuts raft down. The storage may then be closed.
func (r *Raft) Stop() error {
	in := r.instance()
	in.stopWatch()
	in.silenceCheck.Stop()
	done := in.Shutdown()
	defer in.compactor.stop()
	// raft would close the transport only after every call in flight had timed out.
	return errors.Join(in.transport.Close(), done.Error())
}

// ServePeer is the peer.Handler for Raft's connections.
func (r *Raft) ServePeer(ctx context.Context, conn net.Conn, h peer.Hello, welcome func() bool) {
	r.cfg.Addresses.Learn(h.From)
	if welcome() {
		r.instance().transport.streams.serve(ctx, conn, dataformat.Version(h.Reads))
		r.noteHangUp(h.From.ID)
	}
}

// Apply commits an entry, and returns the store's outcome, or nil if there is none. After an error, the entry may still
// commit.
func (r *Raft) Apply(ctx context.Context, entry []byte) (*fsm.Outcome, error) {
	future := r.instance().Apply(entry, r.cfg.CommitTimeout)
	if err := r.await(ctx, future); err != nil {
		return nil, err
	}
	outcome, _ := future.Response().(*fsm.Outcome)
	return outcome, nil
}

// TransferTo asks raft to pass leadership to a voter. Only the view shows whether the transfer has happened.
func (r *Raft) TransferTo(ctx context.Context, m peer.Member) error {
	return r.await(ctx, r.instance().LeadershipTransferToServer(raft.ServerID(m.ID), addressOf(m)))
}

// await puts a deadline on a future. raft's own timeouts cover only the enqueue.
func (r *Raft) await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-time.After(r.cfg.CommitTimeout):
		return errors.New("timed out waiting for a quorum")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Role is what this node does at the moment.
func (r *Raft) Role() peer.Role {
	in := r.instance()
	switch leader, _ := r.whoLeads(in.Raft, in.transport.inbox); {
	case len(in.GetConfiguration().Configuration().Servers) == 0:
		return peer.RoleWaiting
	case leader == r.cfg.Self.ID:
		return peer.RoleLeader
	case leader == "" && in.State() == raft.Candidate:
		return peer.RoleCandidate
	default:
		return peer.RoleFollower
	}
}

// Term is the current Raft term.
func (r *Raft) Term() uint64 { return r.instance().CurrentTerm() }

// CommitIndex is the last entry that this node knows to be committed.
func (r *Raft) CommitIndex() uint64 { return r.instance().CommitIndex() }

// AppliedIndex is the last entry that raft has passed on to the store.
func (r *Raft) AppliedIndex() uint64 { return r.instance().AppliedIndex() }

// LeaderChanges counts the Raft terms in which this node has seen a leader.
func (r *Raft) LeaderChanges() uint64 { return r.leaderChanges.Load() }

// Maintain restarts raft if the storage requires it. Call it regularly.
func (r *Raft) Maintain() {
	if r.cfg.Storage.RaftOutdated() {
		r.restart("a snapshot has replaced entries that were never committed")
	}
}

// RecoverFromStuckTransfer takes the error, or nil, that ended an attempt to lead. If attempts keep failing because of
// a leadership transfer, raft is restarted: it would otherwise refuse all writes, in this term and later ones. Only one
// goroutine may call this.
func (r *Raft) RecoverFromStuckTransfer(err error) {
	switch {
	case !errors.Is(err, raft.ErrLeadershipTransferInProgress):
		r.stuckSince = time.Time{}
	case r.stuckSince.IsZero():
		r.stuckSince = time.Now()
	case time.Since(r.stuckSince) > r.cfg.ProbeTimeout:
		r.restart("a leadership transfer is stuck")
		r.stuckSince = time.Time{}
	}
}

// restart is the only way out when raft's state in memory has gone wrong.
func (r *Raft) restart(cause string) {
	r.restartMu.Lock()
	defer r.restartMu.Unlock()
	r.cfg.Log.Warn("restarting Raft", "cause", cause)
	if err := cmp.Or(r.Stop(), r.startInstance()); err != nil {
		r.cfg.Fail(err)
	}
}

// raftLogger shows raft's messages at debug level only. raft logs every failed heartbeat as an error, whereas package
// members logs a peer's absence once.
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
