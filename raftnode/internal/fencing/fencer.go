package fencing

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A File durably holds one value.
type File[T any] interface {
	// Load returns the zero value if the file is missing or damaged.
	Load() T
	// Save returns once the value is durable.
	Save(T)
}

// Data is the present state of the node's folder.
type Data interface {
	// Cluster is the cluster's ID, or empty while the node is blank.
	Cluster() string
	// Position is durable, and never behind what Raft has told other nodes.
	Position() peer.Position
}

// Config describes a node whose Raft has not started.
type Config struct {
	Self    peer.Member
	Data    Data
	History File[IncarnationHistory]
	Notes   File[Notes]
	// Dir names the data folder in messages.
	Dir string
	Log *slog.Logger
}

// A Fencer describes this process to the other members, and judges their processes. The methods are safe for concurrent
// use.
type Fencer struct {
	cfg   Config
	began peer.Position
	// unfenced ends when this process fences itself. Every verdict's context derives from it.
	unfenced  context.Context
	cutOffAll context.CancelFunc

	saveMu sync.Mutex    // orders writes to the files; taken before mu
	saved  atomic.Uint64 // the value of changes at the last write of the notes

	mu      sync.Mutex // guards all below; never held during a write, since every commit locks mu
	history IncarnationHistory
	stage   peer.Stage
	members map[string]*member // by node ID
	changes uint64             // counts the changes to the notes
}

// Begin saves a new incarnation, at the stage Checking, unless the folder has been fenced.
func Begin(cfg Config) (*Fencer, error) {
	f := &Fencer{cfg: cfg, began: cfg.Data.Position(), history: cfg.History.Load(), stage: peer.Checking, members: map[string]*member{}}
	if f.history.Fenced != "" {
		return nil, f.explain(f.history.Fenced)
	}
	f.history = f.history.next()
	cfg.History.Save(f.history)
	f.unfenced, f.cutOffAll = context.WithCancel(context.Background())
	for id, note := range cfg.Notes.Load() {
		f.members[id] = f.newMember(note)
	}
	return f, nil
}

// Self describes this process at this moment.
func (f *Fencer) Self() peer.Process {
	s := peer.Process{Member: f.cfg.Self, Cluster: f.cfg.Data.Cluster(), Began: f.began, Now: f.cfg.Data.Position()}
	f.mu.Lock()
	defer f.mu.Unlock()
	s.Stage, s.Incarnation, s.EarlierNonces = f.stage, f.history.Latest, f.history.EarlierNonces
	return s
}

// Enter moves this process to a stage, unless the process has been fenced.
func (f *Fencer) Enter(stage peer.Stage) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stage != peer.Fenced {
		f.stage = stage
	}
}

// FenceSelf takes this process out of Raft, and keeps its folder from ever starting again. The process must end with
// the returned error.
func (f *Fencer) FenceSelf(cause string) error {
	f.mu.Lock()
	f.stage, f.history.Fenced = peer.Fenced, cause
	history := f.history
	f.mu.Unlock()
	f.cutOffAll()
	f.saveMu.Lock()
	defer f.saveMu.Unlock()
	f.cfg.History.Save(history)
	return f.explain(cause)
}

func (f *Fencer) explain(cause string) error {
	return peer.Refuse(fmt.Sprintf("this node is a copy or has been rolled back, and could repeat IDs: %s; "+
		"empty %s and start it with --join, or run incrd restore if the other members are lost; "+
		"never copy or roll back a member's folder", cause, f.cfg.Dir))
}
