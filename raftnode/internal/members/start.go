package members

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// errTwin is the result of a probe that reaches another process with this node's ID.
var errTwin = errors.New("another process has this node's identity")

// CheckStart asks every member that it can reach whether this process may take part,
// and refuses a start that would do harm. Until it succeeds, Raft is kept from all peers.
func (mgr *Manager) CheckStart(ctx context.Context) error {
	listed, _ := mgr.members().Find(mgr.cfg.Self.ID)
	if err := checkSameKind(listed, mgr.cfg.Self); err != nil {
		return err
	}
	// This changes nothing, so a copy that one member refuses displaces the original at no other.
	poll := mgr.roster.poll(ctx, listed.Peer)
	for _, p := range poll {
		// Of two that are both starting, at most one is at the listed address.
		if errors.Is(p.err, errTwin) && (p.stage == peer.Running || p.addr == listed.Peer && p.stage != peer.Fenced) {
			return mgr.cfg.Fencer.FenceSelf(errTwin.Error() + ", at " + p.addr)
		}
	}
	if err := mgr.checkBelonging(poll, true); err != nil {
		return err
	}

	// Twins come to the same member first, and the one that it refuses goes no further.
	mgr.cfg.Fencer.Enter(peer.Registering)
	judges := slices.DeleteFunc(poll, func(p ProbeResult) bool { return p.memberID == "" })
	slices.SortFunc(judges, func(a, b ProbeResult) int { return strings.Compare(a.memberID, b.memberID) })
	for _, p := range slices.CompactFunc(judges, func(a, b ProbeResult) bool { return a.memberID == b.memberID }) {
		if err := mgr.checkNotFenced(mgr.roster.probe(ctx, p.addr)); err != nil {
			return err
		}
	}
	mgr.cfg.Fencer.Enter(peer.Running)
	return nil
}

// checkNotFenced ends this process's part in the cluster if a member has refused it.
func (mgr *Manager) checkNotFenced(p ProbeResult) error {
	if refusal, ok := errors.AsType[peer.FencedError](p.err); ok {
		return mgr.cfg.Fencer.FenceSelf(refusal.Cause)
	}
	return nil
}
