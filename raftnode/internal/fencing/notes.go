package fencing

import (
	"context"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxNotes is several times the members that a cluster may have.
const maxNotes = 64

// Notes are what a witness knows of the other members, by their IDs.
type Notes map[string]Note

// A Note is what a witness knows of one member.
type Note struct {
	// Incarnation is the latest that it has accepted.
	Incarnation peer.Incarnation `json:"run"`
	// Reached is a position that the member can never honestly be before again.
	Reached peer.Position `json:"reached"`
	// LostEntries means that Run was seen before such a position. No later run makes up for that.
	LostEntries bool `json:"forgot,omitempty"`
}

// A member is a Note, and what goes with it while this process runs.
type member struct {
	Note
	// admitted ends when the noted run is cut off.
	admitted context.Context
	cutOff   context.CancelFunc
	// change is the count of changes that must be saved before a verdict rests on this note.
	change uint64
	// earlierNonces has the nonces of the runs before the noted one, if this process accepted it.
	earlierNonces []string
	// logged is the run whose refusal was last logged.
	logged peer.Incarnation
}

func (w *Fencer) newMember(note Note) *member {
	m := &member{Note: note}
	m.admitted, m.cutOff = context.WithCancel(w.unfenced)
	return m
}

// Reached notes a position that a member has durably reached, and cannot be cut back
// from. It is cheap enough for every commit.
func (w *Fencer) Reached(id string, p peer.Position) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.members[id]; m != nil && m.Reached.Before(p) {
		m.Reached = p
		w.changes++
	}
}

// Forget drops the notes of the nodes that have been removed.
func (w *Fencer) Forget(removed func(id string) bool) {
	notes, _ := w.notes()
	for id := range notes {
		if removed(id) {
			w.forget(id)
		}
	}
}

func (w *Fencer) forget(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.members[id]; m != nil {
		m.cutOff()
		delete(w.members, id)
		w.changes++
	}
}

// Flush writes the notes, if they have changed.
func (w *Fencer) Flush() {
	_, changes := w.notes()
	w.saveUpTo(changes)
}

// saveUpTo returns once a count of changes is on the disk.
func (w *Fencer) saveUpTo(change uint64) {
	if w.isSaved(change) {
		return
	}
	w.saveMu.Lock()
	defer w.saveMu.Unlock()
	if w.isSaved(change) {
		return
	}
	notes, changes := w.notes()
	w.cfg.Notes.Save(notes)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.saved = changes
}

func (w *Fencer) isSaved(change uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.saved >= change
}

// notes returns a copy of the notes, and the count of changes that it has.
func (w *Fencer) notes() (Notes, uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	notes := make(Notes, len(w.members))
	for id, m := range w.members {
		notes[id] = m.Note
	}
	return notes, w.changes
}
