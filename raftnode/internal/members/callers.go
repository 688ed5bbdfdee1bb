package members

import (
	"maps"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxCallers leaves room for the members of two clusters.
const maxCallers = 2 * maxMembers

// NoteCaller is shown every hello, even one that is then refused. A blank node remembers each caller that names a
// cluster, since such calls may be all that tells a wiped member from the first node of a new cluster. A caller is
// forgotten only once it answers a poll without a begun cluster. A silent one is remembered until this process ends.
func (r *Roster) NoteCaller(h peer.Hello) {
	if h.Cluster != "" && h.From.Peer != "" && r.cfg.Data.Cluster() == "" {
		r.addCaller(h.From.Peer, h.Cluster)
	}
}

func (r *Roster) addCaller(addr, cluster string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.callers[addr]; known || len(r.callers) < maxCallers {
		r.callers[addr] = cluster
	}
}

func (r *Roster) allCallers() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.callers)
}

// AwaitsInit reports whether the node knows of no cluster that has begun. Only then may a message advise incrd init.
func (r *Roster) AwaitsInit() bool {
	if r.cfg.Data.Cluster() != "" {
		return r.cfg.Data.Founders() != nil && r.cfg.Replica.Role() == peer.RoleWaiting && r.begunAt.Load() == nil
	}
	return r.begunAt.Load() == nil && len(r.allCallers()) == 0
}

// noteBegun records where a poll has shown a cluster that has begun, and forgets the callers that show none.
func (r *Roster) noteBegun(poll Poll) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var addr *string
	for _, p := range poll {
		if p.begunCluster() != "" {
			addr = &p.addr
		} else if p.named != "" {
			delete(r.callers, p.addr)
		}
	}
	r.begunAt.Store(addr)
}

// begunCluster returns the ID of the cluster that the probed node gives evidence of, or "". A cluster whose founders
// are claimed but not bootstrapped has not begun: it has issued no IDs.
func (p *ProbeResult) begunCluster() string {
	switch {
	case p.err != nil:
		return p.named
	case p.Founders != nil:
		return ""
	}
	return p.Cluster
}
