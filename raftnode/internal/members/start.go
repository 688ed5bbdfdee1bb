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

// CheckStart asks every reachable member whether this process may take part, and refuses a start that would do harm.
// Raft reaches no peer until CheckStart has succeeded. Package fencing has the rules by which members judge.
//
// There are two stages. While Checking, the process asks all members at once, and they note nothing. So a copy that any
// member refuses displaces the original at none. While Registering, the process has the members note its incarnation,
// one by one in order of ID. Twins that start together therefore meet at the same member first, and the twin refused
// there goes no further.
func (mgr *Manager) CheckStart(ctx context.Context) error {
	listed, _ := mgr.members().Find(mgr.cfg.Self.ID)
	if err := checkSameKind(listed, mgr.cfg.Self); err != nil {
		return err
	}
	poll := mgr.roster.poll(ctx, listed.Peer)
	for _, p := range poll {
		// Give way to a running twin. Of two twins that are both starting, the one at the listed address wins.
		if errors.Is(p.err, errTwin) && (p.stage == peer.Running || p.addr == listed.Peer && p.stage != peer.Fenced) {
			return mgr.cfg.Fencer.FenceSelf(errTwin.Error() + ", at " + p.addr)
		}
	}
	if err := mgr.checkBelonging(poll, true); err != nil {
		return err
	}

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

// checkNotFenced fences this process if the probed member has refused it.
func (mgr *Manager) checkNotFenced(p ProbeResult) error {
	if refusal, ok := errors.AsType[peer.FencedError](p.err); ok {
		return mgr.cfg.Fencer.FenceSelf(refusal.Cause)
	}
	return nil
}
