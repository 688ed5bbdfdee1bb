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
	found := mgr.roster.survey(ctx, listed.Peer)
	for _, p := range found {
		// Of two that are both starting, at most one is at the listed address.
		if errors.Is(p.err, errTwin) && (p.stage == "" || p.stage == peer.Running || p.addr == listed.Peer && p.stage != peer.Disowned) {
			return mgr.cfg.Witness.Disown(errTwin.Error() + ", at " + p.addr)
		}
	}
	if err := mgr.checkBelonging(found, true); err != nil {
		return err
	}

	// Twins come to the same member first, and the one that it refuses goes no further.
	mgr.cfg.Witness.Enter(peer.Claiming)
	witnesses := slices.DeleteFunc(found, func(p ProbeResult) bool { return p.witness == "" })
	slices.SortFunc(witnesses, func(a, b ProbeResult) int { return strings.Compare(a.witness, b.witness) })
	for _, p := range slices.CompactFunc(witnesses, func(a, b ProbeResult) bool { return a.witness == b.witness }) {
		if err := mgr.checkNotDisowned(mgr.roster.probe(ctx, p.addr)); err != nil {
			return err
		}
	}
	mgr.cfg.Witness.Enter(peer.Running)
	return nil
}

// checkNotDisowned ends this process's part in the cluster if a member has refused it.
func (mgr *Manager) checkNotDisowned(p ProbeResult) error {
	if refusal, ok := errors.AsType[peer.DisownedError](p.err); ok {
		return mgr.cfg.Witness.Disown(refusal.Cause)
	}
	return nil
}
