package members

import (
	"cmp"
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// announcedFormat is the newest data format that this node lets the cluster activate.
func (r *Roster) announcedFormat() dataformat.Version {
	return max(r.leastFormat(), cmp.Or(r.cfg.MaxFormat, dataformat.Newest()))
}

func (r *Roster) leastFormat() dataformat.Version {
	return max(r.cfg.Data.ActiveFormat(), peer.LeastFormat(r.cfg.Data.Cluster()))
}

// HoldingBack names the members that did not announce a data format at the latest poll. Non-voters count too, and so do
// unreachable members, which may come back with any release.
func (r *Roster) HoldingBack(format dataformat.Version) (names []string) {
	for _, m := range r.cfg.Replica.Members() {
		p, up := r.LastSeen(m.ID)
		if m.ID == r.cfg.Self.ID {
			p.Format, up = uint64(r.announcedFormat()), true
		}
		if !up {
			names = append(names, m.Name+" (unreachable)")
		} else if p.Format < uint64(format) {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

// CommonFormat is the newest data format that every member announces, but at least OldestServed, the active one
// and the one that its site needs.
func (r *Roster) CommonFormat() dataformat.Version {
	format, lowest := r.announcedFormat(), max(r.leastFormat(), dataformat.OldestServed)
	for format > lowest && len(r.HoldingBack(format)) > 0 {
		format--
	}
	return format
}

// RulesOut reports whether this node, or a running member, does not announce a data format.
func (r *Roster) RulesOut(format dataformat.Version) bool {
	return r.announcedFormat() < format || slices.ContainsFunc(r.cfg.Replica.Members(), func(m consensus.Server) bool {
		p, up := r.LastSeen(m.ID)
		return up && p.Format < uint64(format)
	})
}
