package web

import (
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode"
)

// Sources are what the routes need of a running node.
type Sources struct {
	Issuer  *issuer.Issuer
	Health  Health
	Cluster Cluster
	Store   Store
	Backups Backups
}

// Backups tells how the scheduled backups are doing.
type Backups interface {
	State() raftnode.BackupState
	Failures() uint64
}

// Health decides whether the node is ready.
type Health interface {
	Stopping() bool
	Status() raftnode.Status
	// ServingLeader asks the leader whether it takes requests, and for its applied index.
	ServingLeader() (applied uint64, ok bool)
	// CaughtUp reports whether this node is a voter or a standby that has nearly reached a log index.
	CaughtUp(index uint64) bool
}

// Cluster describes the members, the leader and the time.
type Cluster interface {
	// Status does not wait, and StatusWithin asks every member first.
	Status() raftnode.Status
	StatusWithin(limit time.Duration) raftnode.Status
	View() *raftnode.View
	Now() pipeline.Instant
}

// Store is this node's copy of the store. It needs no leader, and may lag.
type Store interface {
	Read(o *op.Op, nowMs int64) (res op.Result, ok bool)
	State() fsm.State
	Generator(name []byte) (op.Generator, bool)
	Generators() []op.Generator
	Rules() []*rule.Rule
	LastChange() uint64
	Profile(key []byte, value int64) fsm.Profile
	WorkerLeases(nowMs int64, limit int) (leases []fsm.WorkerLease, more bool)
}
