package fencing

import (
	"context"
	"fmt"
	"slices"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// JudgeCaller judges the sender of a hello or a request. That may have been long on
// its way, so its present position proves nothing.
func (w *Fencer) JudgeCaller(s peer.Process) (context.Context, error) {
	return w.judge(s, s.Stage == peer.Registering || s.Stage == peer.Running, nil)
}

// ExpectAnswer is called before a hello or request is sent, and its result judges who
// answers. A run that is still Claiming is not accepted on its answer, since it must
// come to the members in its own order.
func (w *Fencer) ExpectAnswer() func(peer.Process) (context.Context, error) {
	before, _ := w.notes()
	return func(s peer.Process) (context.Context, error) {
		return w.judge(s, s.Stage == peer.Running, before)
	}
}

// judge gives a verdict, once what it rests on is durable. before has the notes
// from before the message was made, if they are known.
func (w *Fencer) judge(s peer.Process, accept bool, before Notes) (context.Context, error) {
	if s.ID == w.cfg.Self.ID {
		return w.unfenced, nil
	}
	accept = accept && s.Cluster != "" && s.Cluster == w.cfg.Data.Cluster()
	v := w.decide(s, accept, before)
	w.saveUpTo(v.change)
	if v.mustLog {
		w.cfg.Log.Warn("refusing a process that has a member's identity; its folder is a copy or has been rolled back",
			"member", s.Name, "addr", s.Peer, "cause", v.err)
	}
	return v.admitted, v.err
}

type verdict struct {
	admitted context.Context
	err      error
	change   uint64 // to be saved first
	mustLog  bool
}

func (w *Fencer) decide(s peer.Process, accept bool, before Notes) verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.members[s.ID]
	if m == nil {
		if !accept || len(w.members) >= maxNotes {
			return verdict{admitted: w.unfenced}
		}
		m = w.accept(s)
	}
	if known := before[s.ID]; !m.LostEntries && m.Incarnation == s.Incarnation && known.Incarnation == s.Incarnation && s.Now.Before(known.Reached) {
		w.changes++
		m.LostEntries, m.change = true, w.changes
		m.cutOff()
	}
	if err := m.objection(s, w.cfg.Self.Name); err != nil {
		// A message can outlive its process. Only a fresh answer shows that a former run is alive.
		late := slices.Contains(m.earlierNonces, s.Incarnation.Nonce) && before[s.ID].Incarnation != m.Incarnation
		unlogged := !late && m.logged != s.Incarnation
		if unlogged {
			m.logged = s.Incarnation
		}
		return verdict{err: err, change: m.change, mustLog: unlogged}
	}
	if accept && m.Incarnation != s.Incarnation {
		m.cutOff()
		m = w.accept(s)
	}
	return verdict{admitted: m.admitted, change: m.change}
}

// accept makes a run the noted one. The caller holds mu.
func (w *Fencer) accept(s peer.Process) *member {
	m := w.newMember(Note{Incarnation: s.Incarnation})
	if former := w.members[s.ID]; former != nil {
		m.Reached = former.Reached
	}
	w.changes++
	m.earlierNonces, m.change = s.EarlierNonces, w.changes
	w.members[s.ID] = m
	return m
}

// objection says, to the process itself, why a witness with a name refuses it.
func (n *Note) objection(s peer.Process, witness string) error {
	switch {
	case n.LostEntries:
		return fmt.Errorf("%s has seen this node lose entries while it ran", witness)
	case n.Incarnation == s.Incarnation:
		return nil
	case !mayDescend(s, n.Incarnation):
		return fmt.Errorf("%s has seen a start of this node that its file \"runs\" lacks", witness)
	case s.Began.Before(n.Reached):
		return fmt.Errorf("%s has seen this node's log reach entry %d in term %d, but it started from entry %d in term %d",
			witness, n.Reached.Index, n.Reached.Term, s.Began.Index, s.Began.Term)
	}
	return nil
}
