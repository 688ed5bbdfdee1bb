package raftnode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A survey has one sighting for each address asked, and this node's own first.
type survey []sighting

// live returns the sighting of a node that answered.
func (s survey) live(id string) (sighting, bool) {
	i := slices.IndexFunc(s, func(seen sighting) bool { return seen.err == nil && seen.ID == id })
	if i < 0 {
		return sighting{}, false
	}
	return s[i], true
}

// survey asks every member and every --join address at once.
func (n *Node) survey() survey {
	addrs := slices.Clone(n.cfg.Join)
	for _, m := range n.raft.Members() {
		addrs = append(addrs, n.raft.PeerAddr(m.ID))
	}
	slices.Sort(addrs)
	addrs = slices.DeleteFunc(slices.Compact(addrs), func(addr string) bool { return addr == "" || addr == n.self.Peer })
	found := make(survey, 1+len(addrs))
	var probes sync.WaitGroup
	for i, addr := range addrs {
		probes.Go(func() { found[1+i] = n.probe(n.ctx, addr) })
	}
	probes.Wait()
	found[0] = sighting{Report: n.report(), addr: n.self.Peer}
	found[0].originMs = n.clock.originOf(found[0].WallMs)
	for _, s := range found[1:] {
		if s.err == nil && s.Cluster != "" && s.Cluster == n.cluster() {
			n.addresses.Learn(s.Member)
		}
	}
	return found
}

// record keeps a survey for others to read, and logs who has come or gone.
func (n *Node) record(found survey) {
	seen := map[string]sighting{}
	for _, m := range n.raft.Members() {
		before, wasUp := n.directory.lastSeen(m.ID)
		s, up := found.live(m.ID)
		if !up {
			i := slices.IndexFunc(found, func(o sighting) bool { return o.addr == n.raft.PeerAddr(m.ID) })
			if i < 0 {
				continue // it joined or moved during the survey, and has not been asked
			}
			s = before
			s.err = cmp.Or(found[i].err, errors.New("another node answers at its address"))
		}
		switch {
		case !up && before.err == nil:
			n.log.Warn("member is unreachable", "member", m.Name, "addr", n.raft.PeerAddr(m.ID), "cause", s.err)
		case up && !wasUp && before.err != nil:
			n.log.Info("member is reachable", "member", m.Name)
		}
		if skew := time.Duration(n.clock.skewMs(s.originMs)) * time.Millisecond; up && m.ID != n.self.ID {
			if s.skewed = skew.Abs() > clockTolerance; s.skewed && !before.skewed {
				n.log.Warn("a member's clock disagrees with the majority's; check NTP there", "member", m.Name, "skew", skew.String())
			}
		}
		if up && peer.CheckReads(s.Format, n.activeFormat()) != nil && (!wasUp || s.Version != before.Version) && n.views.Current().Leader == n.self.ID {
			n.log.Warn("a member runs a release that cannot read the active data format; upgrade it", "member", m.Name, "version", s.Version)
		}
		seen[m.ID] = s
	}
	n.directory.mu.Lock()
	defer n.directory.mu.Unlock()
	n.directory.seen = seen
}

// probe asks an address for its report.
func (n *Node) probe(ctx context.Context, addr string) sighting {
	report, asked, err := n.control.Probe(ctx, addr)
	if err != nil {
		return sighting{addr: addr, err: err}
	}
	return sighting{Report: report, addr: addr, originMs: n.clock.originWithin(report.WallMs, asked.Sub(n.clock.start))}
}
