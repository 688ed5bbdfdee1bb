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

func (f *Fencer) newMember(note Note) *member {
	m := &member{Note: note}
	m.admitted, m.cutOff = context.WithCancel(f.unfenced)
	return m
}

// Reached notes a position that a member has durably reached, and cannot be cut back
// from. It is cheap enough for every commit.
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

// saveUpTo returns once a count of changes is on the disk.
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

// notes returns a copy of the notes, and the count of changes that it has.
func (f *Fencer) notes() (Notes, uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	notes := make(Notes, len(f.members))
	for id, m := range f.members {
		notes[id] = m.Note
	}
	return notes, f.changes
}
