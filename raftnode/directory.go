package raftnode

import (
	"sync"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

func (n *Node) report() peer.Report {
	r := peer.Report{
		Member: n.self, Cluster: n.cluster(), Client: n.cfg.ClientAddr, Sentinel: n.cfg.SentinelAddr,
		Version: n.cfg.Version, Role: n.raft.Role(), Applied: n.raft.AppliedIndex(),
		Format: uint64(n.announcedFormat()), Active: uint64(n.activeFormat()),
		WallMs: n.cfg.Wall().UnixMilli(), Stopping: n.stopping.Load(), Issued: n.cfg.Issued(),
	}
	r.Serving = r.Role == peer.RoleLeader && n.views.Current().Service() != nil
	if r.Role == peer.RoleWaiting {
		r.Founders = n.dir.Founders()
	}
	if leader := n.views.Current().Leader; leader != "" {
		r.LeaderPeer = n.raft.PeerAddr(leader)
	}
	return r
}

// A sighting is the outcome of asking an address for its report.
type sighting struct {
	peer.Report
	addr     string
	err      error
	originMs int64 // of its clock
	skewed   bool  // its clock has been reported as wrong
}

// A directory knows where members are, and how they were when last asked.
type directory struct {
	mu   sync.Mutex          // guards all below
	seen map[string]sighting // by node ID; err is set if the latest attempt failed
	wake chan struct{}
}

func newDirectory() *directory {
	return &directory{
		seen: map[string]sighting{}, wake: make(chan struct{}, 1),
	}
}

// hurry brings the next survey forward.
func (d *directory) hurry() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// lastSeen returns how a node was at the latest survey, and whether it answered.
func (d *directory) lastSeen(id string) (sighting, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, ok := d.seen[id]
	return s, ok && s.err == nil
}
