package fencing

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A File holds one value.
type File[T any] interface {
	// Load returns the zero value if the file is missing or damaged.
	Load() T
	// Save returns once the value is durable.
	Save(T)
}

// Data is what the node's folder says at this moment.
type Data interface {
	// Cluster is the cluster's ID, or empty while the node is blank.
	Cluster() string
	// Position is durable, and no less than anything that Raft has told others.
	Position() peer.Position
}

// Config describes a node whose Raft has not started.
type Config struct {
	Self    peer.Member
	Data    Data
	History File[IncarnationHistory]
	Notes   File[Notes]
	// Dir names the data in messages.
	Dir string
	Log *slog.Logger
}

// A Fencer speaks for this process, and remembers those of the other members.
type Fencer struct {
	cfg   Config
	began peer.Position
	// unfenced ends when this process is disowned, and with it every run's context.
	unfenced  context.Context
	cutOffAll context.CancelFunc

	saveMu sync.Mutex // orders writes to the files; taken before mu

	mu      sync.Mutex // guards all below; never held across a write, as commits take it
	history IncarnationHistory
	stage   peer.Stage
	members map[string]*member // by node ID
	// changes counts those to the notes, and saved is the count that the disk has.
	changes, saved uint64
}

// Begin puts a new run on record, which is Checking. It refuses a folder that has been disowned.
func Begin(cfg Config) (*Fencer, error) {
	w := &Fencer{cfg: cfg, began: cfg.Data.Position(), history: cfg.History.Load(), stage: peer.Checking, members: map[string]*member{}}
	if w.history.Fenced != "" {
		return nil, w.explain(w.history.Fenced)
	}
	w.history = w.history.next()
	cfg.History.Save(w.history)
	w.unfenced, w.cutOffAll = context.WithCancel(context.Background())
	for id, note := range cfg.Notes.Load() {
		w.members[id] = w.newMember(note)
	}
	return w, nil
}

// Self describes this process at this moment.
func (w *Fencer) Self() peer.Process {
	s := peer.Process{Member: w.cfg.Self, Cluster: w.cfg.Data.Cluster(), Began: w.began, Now: w.cfg.Data.Position()}
	w.mu.Lock()
	defer w.mu.Unlock()
	s.Stage, s.Incarnation, s.EarlierNonces = w.stage, w.history.Latest, w.history.EarlierNonces
	return s
}

// Enter moves this process on to a stage, unless it has been disowned.
func (w *Fencer) Enter(stage peer.Stage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stage != peer.Fenced {
		w.stage = stage
	}
}

// FenceSelf takes this process out of Raft, and marks its folder for good. It returns
// the error to end with.
func (w *Fencer) FenceSelf(cause string) error {
	w.mu.Lock()
	w.stage, w.history.Fenced = peer.Fenced, cause
	lineage := w.history
	w.mu.Unlock()
	w.cutOffAll()
	w.saveMu.Lock()
	defer w.saveMu.Unlock()
	w.cfg.History.Save(lineage)
	return w.explain(cause)
}

func (w *Fencer) explain(cause string) error {
	return peer.Refuse(fmt.Sprintf("this node is a copy or has been rolled back, and could repeat IDs: %s; "+
		"empty %s and start it with --join, or run incrd restore if the other members are lost; "+
		"never copy or roll back a member's folder", cause, w.cfg.Dir))
}
