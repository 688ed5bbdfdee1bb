package members

import (
	"context"
	"slices"
	"sync"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A ProbeResult is the outcome of asking an address for its report.
type ProbeResult struct {
	peer.Report
	addr     string
	err      error
	originMs int64 // of its clock
	skewed   bool  // its clock has been reported as wrong
}

// probe asks an address for its report.
func (r *Roster) probe(ctx context.Context, addr string) ProbeResult {
	report, asked, err := r.cfg.Peers.Probe(ctx, addr)
	if err != nil {
		return ProbeResult{addr: addr, err: err}
	}
	return ProbeResult{Report: report, addr: addr, originMs: r.cfg.Clock.originWithin(report.WallMs, asked)}
}

// A Survey has one result for each address asked, and this node's own first.
type Survey []ProbeResult

// Live returns the result of a node that answered.
func (s Survey) Live(id string) (ProbeResult, bool) {
	i := slices.IndexFunc(s, func(seen ProbeResult) bool { return seen.err == nil && seen.ID == id })
	if i < 0 {
		return ProbeResult{}, false
	}
	return s[i], true
}

// Survey asks every member and every --join address at once.
func (r *Roster) Survey(ctx context.Context) Survey {
	addrs := slices.Clone(r.cfg.Join)
	for _, m := range r.cfg.Replica.Members() {
		addrs = append(addrs, r.cfg.Replica.PeerAddr(m.ID))
	}
	slices.Sort(addrs)
	addrs = slices.DeleteFunc(slices.Compact(addrs), func(addr string) bool { return addr == "" || addr == r.cfg.Self.Peer })
	found := make(Survey, 1+len(addrs))
	var probes sync.WaitGroup
	for i, addr := range addrs {
		probes.Go(func() { found[1+i] = r.probe(ctx, addr) })
	}
	probes.Wait()
	found[0] = ProbeResult{Report: r.report(), addr: r.cfg.Self.Peer}
	found[0].originMs = r.cfg.Clock.originOf(found[0].WallMs)
	for _, p := range found[1:] {
		if p.err == nil && p.Cluster != "" && p.Cluster == r.cfg.Data.Cluster() {
			r.cfg.Addresses.Learn(p.Member)
			r.heardEpoch.raise(p.Epoch)
		}
	}
	return found
}

func (r *Roster) voteOnTime(found Survey) {
	all := r.cfg.Replica.Members().Voters()
	var origins []int64
	for _, m := range all {
		if p, ok := found.Live(m.ID); ok {
			origins = append(origins, p.originMs)
		}
	}
	r.cfg.Clock.vote(origins, len(all))
}

func quorum(voters int) int { return voters/2 + 1 }

// quorumWithout reports whether enough of some voters would be up if one left.
func (s Survey) quorumWithout(voters consensus.Configuration, leaving string) bool {
	up := 0
	for _, m := range voters {
		if p, ok := s.Live(m.ID); ok && !p.Stopping && m.ID != leaving {
			up++
		}
	}
	return up >= quorum(len(voters))
}
