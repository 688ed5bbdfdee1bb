package fencing

import (
	"context"
	"fmt"
	"slices"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// JudgeCaller judges the sender of a hello or a request. The message may have been long under way, so p.Now proves
// nothing.
func (f *Fencer) JudgeCaller(p peer.Process) (context.Context, error) {
	return f.judge(p, p.Stage == peer.Registering || p.Stage == peer.Running, nil)
}

// ExpectAnswer must be called before a hello or request is sent. The returned function judges the process that answers.
// An answer does not register a new incarnation, which has to reach the members in order of their IDs.
func (f *Fencer) ExpectAnswer() func(peer.Process) (context.Context, error) {
	before, _ := f.notes()
	return func(p peer.Process) (context.Context, error) {
		return f.judge(p, p.Stage == peer.Running, before)
	}
}

// judge returns a verdict once the note behind the verdict is durable. With accept, an incarnation that passes becomes
// the noted one. before has the notes from before the message was made, or is nil.
func (f *Fencer) judge(p peer.Process, accept bool, before Notes) (context.Context, error) {
	if p.ID == f.cfg.Self.ID {
		return f.unfenced, nil
	}
	accept = accept && p.Cluster != "" && p.Cluster == f.cfg.Data.Cluster()
	v := f.decide(p, accept, before)
	f.saveUpTo(v.change)
	if v.mustLog {
		f.cfg.Log.Warn("refusing a process that has a member's identity; its folder is a copy or has been rolled back",
			"member", p.Name, "addr", p.Peer, "cause", v.err)
	}
	return v.admitted, v.err
}

type verdict struct {
	admitted context.Context
	err      error
	change   uint64 // must be saved before the verdict is given
	mustLog  bool
}

func (f *Fencer) decide(p peer.Process, accept bool, before Notes) verdict {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.members[p.ID]
	if m == nil {
		if !accept || len(f.members) >= maxNotes {
			return verdict{admitted: f.unfenced}
		}
		m = f.accept(p)
	}
	if known := before[p.ID]; !m.LostEntries && m.Incarnation == p.Incarnation && known.Incarnation == p.Incarnation && p.Now.Before(known.Reached) {
		f.changes++
		m.LostEntries, m.change = true, f.changes
		m.cutOff()
	}
	if err := m.objection(p, f.cfg.Self.Name); err != nil {
		// A message can outlive its sender. Only a fresh answer shows that a former incarnation is still alive.
		late := slices.Contains(m.earlierNonces, p.Incarnation.Nonce) && before[p.ID].Incarnation != m.Incarnation
		mustLog := !late && m.logged != p.Incarnation
		if mustLog {
			m.logged = p.Incarnation
		}
		return verdict{err: err, change: m.change, mustLog: mustLog}
	}
	if accept && m.Incarnation != p.Incarnation {
		m.cutOff()
		m = f.accept(p)
	}
	return verdict{admitted: m.admitted, change: m.change}
}

// accept makes p's incarnation the noted one. The caller holds mu.
func (f *Fencer) accept(p peer.Process) *member {
	m := f.newMember(Note{Incarnation: p.Incarnation})
	if former := f.members[p.ID]; former != nil {
		m.Reached = former.Reached
	}
	f.changes++
	m.earlierNonces, m.change = p.EarlierNonces, f.changes
	f.members[p.ID] = m
	return m
}

// objection returns why p contradicts the note, or nil. The text is addressed to p's operator.
func (n *Note) objection(p peer.Process, judgeName string) error {
	switch {
	case n.LostEntries:
		return fmt.Errorf("%s has seen this node lose entries while it ran", judgeName)
	case n.Incarnation == p.Incarnation:
		return nil
	case !mayDescend(p, n.Incarnation):
		return fmt.Errorf("%s has seen a start of this node that its file \"runs\" lacks", judgeName)
	case p.Began.Before(n.Reached):
		return fmt.Errorf("%s has seen this node's log reach entry %d in term %d, but it started from entry %d in term %d",
			judgeName, n.Reached.Index, n.Reached.Term, p.Began.Index, p.Began.Term)
	}
	return nil
}
