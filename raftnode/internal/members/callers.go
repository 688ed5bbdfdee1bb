package members

import (
	"maps"
	"sync"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// maxCallers leaves room for the members of two clusters.
const maxCallers = 2 * maxMembers

// callers are the nodes that have named a cluster to this one while it was blank.
// They may be all that tells a wiped member from the first node of a new cluster.
// So one that falls silent is kept for as long as the process runs.
type callers struct {
	mu       sync.Mutex        // guards clusters
	clusters map[string]string // by peer address
}

func (c *callers) add(addr, cluster string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clusters == nil {
		c.clusters = map[string]string{}
	}
	if _, known := c.clusters[addr]; known || len(c.clusters) < maxCallers {
		c.clusters[addr] = cluster
	}
}

func (c *callers) forget(addr string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.clusters, addr)
}

func (c *callers) all() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.clusters)
}

// NoteCaller takes every hello, also one that is then turned away.
func (r *Roster) NoteCaller(h peer.Hello) {
	if h.Cluster != "" && h.From.Peer != "" && r.cfg.Data.Cluster() == "" {
		r.callers.add(h.From.Peer, h.Cluster)
	}
}

// AwaitsInit reports whether the node knows of no cluster that has begun. Only then
// may anything advise incrd init.
func (r *Roster) AwaitsInit() bool {
	if r.cfg.Data.Cluster() != "" {
		return r.cfg.Data.Founders() != nil && r.cfg.Replica.Role() == peer.RoleWaiting && r.begunAt.Load() == nil
	}
	return r.begunAt.Load() == nil && len(r.callers.all()) == 0
}

// noteBegun keeps where a survey has shown a cluster that has begun.
func (r *Roster) noteBegun(found Poll) {
	var addr *string
	for _, p := range found {
		if p.begunCluster() != "" {
			addr = &p.addr
		}
	}
	r.begunAt.Store(addr)
}

// begunCluster returns the cluster that the node at an address gives evidence of,
// or "". One for which nodes have only been claimed has issued nothing.
func (p *ProbeResult) begunCluster() string {
	switch {
	case p.err != nil:
		return p.named
	case p.Founders != nil:
		return ""
	}
	return p.Cluster
}
