package members

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A ProbeResult is the outcome of asking an address for its report.
type ProbeResult struct {
	peer.Report
	addr      string
	err       error
	originMs  int64 // of the node's clock; see Clock
	roundTrip time.Duration
	// silentSince is when a member that does not answer was first missed. Only LastSeen sets it.
	silentSince time.Time
	skewed      bool // a warning about the node's clock has been logged
	// named is the cluster that the probed node named in a call to this blank node.
	named string
	// unlisted marks a node probed only as a caller.
	unlisted bool
	// stage is the answering process's. memberID is the node ID, for another node of this cluster. Both are set even if
	// err is.
	stage    peer.Stage
	memberID string
}

// probe asks an address for its report. Only a process at the stage Running counts as having answered.
func (r *Roster) probe(ctx context.Context, addr string) ProbeResult {
	report, asked, err := r.cfg.Peers.Probe(ctx, addr)
	if err != nil {
		return ProbeResult{addr: addr, err: err}
	}
	p := ProbeResult{addr: addr, stage: report.Process.Stage}
	if report.ID != r.cfg.Self.ID && report.Cluster != "" && report.Cluster == r.cfg.Data.Cluster() {
		p.memberID = report.ID
	}
	switch {
	case report.ID == r.cfg.Self.ID && report.Process.Incarnation != r.cfg.Fencer.Self().Incarnation:
		p.err = errTwin
	case !report.Process.IsRunning():
		p.err = peer.ErrNotRunning
	default:
		p.Report, p.originMs = report, r.cfg.Clock.originWithin(report.WallMs, asked)
		p.roundTrip = time.Since(asked)
		r.cfg.Fencer.Reached(report.ID, report.Committed)
	}
	return p
}

// A Poll has one result for each address asked. This node's own comes first.
type Poll []ProbeResult

// Live returns the result of a node that answered.
func (s Poll) Live(id string) (ProbeResult, bool) {
	i := slices.IndexFunc(s, func(seen ProbeResult) bool { return seen.err == nil && seen.ID == id })
	if i < 0 {
		return ProbeResult{}, false
	}
	return s[i], true
}

// Poll probes every member and every --join address at once. A blank node also probes its callers, which come last.
func (r *Roster) Poll(ctx context.Context) Poll { return r.poll(ctx, "") }

// poll also probes the address also, which may be empty or this node's own.
func (r *Roster) poll(ctx context.Context, also string) Poll {
	addrs := slices.Clone(r.cfg.Join)
	for _, m := range r.cfg.Replica.Members() {
		addrs = append(addrs, r.cfg.Replica.PeerAddr(m.ID))
	}
	slices.Sort(addrs)
	addrs = slices.DeleteFunc(slices.Compact(addrs), func(addr string) bool { return addr == "" || addr == r.cfg.Self.Peer })
	if also != "" && !slices.Contains(addrs, also) {
		addrs = append(addrs, also)
	}
	listed := len(addrs)
	var named map[string]string
	if r.cfg.Data.Cluster() == "" {
		named = r.allCallers()
	}
	for _, addr := range slices.Sorted(maps.Keys(named)) {
		if !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	poll := make(Poll, 1+len(addrs))
	var probes sync.WaitGroup
	for i, addr := range addrs {
		probes.Go(func() {
			p := r.probe(ctx, addr)
			p.named, p.unlisted = named[addr], i >= listed
			poll[1+i] = p
		})
	}
	probes.Wait()
	poll[0] = ProbeResult{Report: r.report(), addr: r.cfg.Self.Peer}
	poll[0].originMs = r.cfg.Clock.originOf(poll[0].WallMs)
	for _, p := range poll[1:] {
		if p.err == nil && p.Cluster != "" && p.Cluster == r.cfg.Data.Cluster() {
			r.cfg.Addresses.Learn(p.Member)
			r.heardEpoch.raise(p.Epoch)
		}
	}
	r.noteBegun(poll)
	return slices.DeleteFunc(poll, func(p ProbeResult) bool { return p.unlisted && p.begunCluster() == "" })
}

func (r *Roster) voteOnTime(poll Poll) {
	all := r.cfg.Replica.Members().Voters()
	var origins []int64
	for _, m := range all {
		if p, ok := poll.Live(m.ID); ok {
			origins = append(origins, p.originMs)
		}
	}
	r.cfg.Clock.vote(origins, len(all))
}

func quorum(voters int) int { return voters/2 + 1 }

// quorumWithout reports whether a quorum of the voters would still be up after one node has left.
func (s Poll) quorumWithout(voters consensus.Configuration, leaving string) bool {
	up := 0
	for _, m := range voters {
		if p, ok := s.Live(m.ID); ok && !p.Stopping && m.ID != leaving {
			up++
		}
	}
	return up >= quorum(len(voters))
}
