package fencing

import (
	"context"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxNotes is several times the most members that a cluster may have.
const maxNotes = 64

// Notes has a Note for each other member, by node ID.
type Notes map[string]Note

// A Note is what a Fencer durably knows of one member.
type Note struct {
	// Incarnation is the latest one accepted.
	Incarnation peer.Incarnation `json:"run"`
	// Reached is a position that an honest member never falls behind again.
	Reached peer.Position `json:"reached"`
	// LostEntries means that Incarnation was seen behind Reached. All later incarnations are refused too.
	LostEntries bool `json:"forgot,omitempty"`
}

// A member is a Note with the state that is not saved.
type member struct {
	Note
	// admitted ends when the noted incarnation is cut off.
	admitted context.Context
	cutOff   context.CancelFunc
	// change is the value of Fencer.changes that must be saved before a verdict relies on this note.
	change uint64
	// earlierNonces identify the incarnations before the noted one. They are unknown for a note loaded from disk.
	earlierNonces []string
	// logged is the incarnation whose refusal was last logged.
	logged peer.Incarnation
}

func (f *Fencer) newMember(note Note) *member {
	m := &member{Note: note}
	m.admitted, m.cutOff = context.WithCancel(f.unfenced)
	return m
}

// Reached notes a member's durable position, which no truncation of the log can undo. Reached does no I/O, so every
// commit may call it.
func (f *Fencer) Reached(id string, p peer.Position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.members[id]; m != nil && m.Reached.Before(p) {
		m.Reached = p
		f.changes++
	}
}

// Forget drops the notes of the nodes that have been removed.
func (f *Fencer) Forget(removed func(id string) bool) {
	notes, _ := f.notes()
	for id := range notes {
		if removed(id) {
			f.forget(id)
		}
	}
}

func (f *Fencer) forget(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.members[id]; m != nil {
		m.cutOff()
		delete(f.members, id)
		f.changes++
	}
}

// Flush writes the notes, if they have changed.
func (f *Fencer) Flush() {
	_, changes := f.notes()
	f.saveUpTo(changes)
}

// saveUpTo returns once the notes on disk include the change with this number.
func (f *Fencer) saveUpTo(change uint64) {
	if f.saved.Load() >= change {
		return
	}
	f.saveMu.Lock()
	defer f.saveMu.Unlock()
	if f.saved.Load() < change {
		notes, changes := f.notes()
		f.cfg.Notes.Save(notes)
		f.saved.Store(changes)
	}
}

// notes returns a copy of the notes, and the number of their latest change.
func (f *Fencer) notes() (Notes, uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	notes := make(Notes, len(f.members))
	for id, m := range f.members {
		notes[id] = m.Note
	}
	return notes, f.changes
}
