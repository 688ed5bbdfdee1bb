package raftnode

import (
	"net"
	"sync"
)

// A report is what a node says about itself when asked.
type report struct {
	Member
	Cluster  string `json:"cluster"`
	Client   string `json:"client"`
	Sentinel string `json:"sentinel,omitempty"`
	Version  string `json:"version"`
	// Format is the newest that the node lets the cluster activate, and Active the
	// one that it has applied. A release that knows only format 1 omits the latter.
	Format uint64 `json:"format"`
	Active uint64 `json:"active_format,omitempty"`
	Role   Role   `json:"role"`
	// LeaderPeer is the leader's peer address, if the node knows of a leader.
	LeaderPeer string `json:"leader_peer,omitempty"`
	Applied    uint64 `json:"applied"`
	Issued     uint64 `json:"issued"`
	WallMs     int64  `json:"wall_ms"`
	Stopping   bool   `json:"stopping,omitempty"`
	// Serving means that the node leads, and is ready for requests.
	Serving bool `json:"serving,omitempty"`
	// Founders is set while the node is claimed for a cluster that has not begun.
	Founders []Member `json:"founders,omitempty"`
	// YouAreRemoved is about the node that asked.
	YouAreRemoved bool `json:"you_are_removed,omitempty"`
}

func (n *Node) report() report {
	r := report{
		Member: n.self, Cluster: n.cluster(), Client: n.cfg.ClientAddr, Sentinel: n.cfg.SentinelAddr,
		Version: n.cfg.Version, Role: n.role(), Applied: n.raft().AppliedIndex(),
		Format: uint64(n.announcedFormat()), Active: uint64(n.activeFormat()),
		WallMs: n.cfg.Wall().UnixMilli(), Stopping: n.stopping.Load(), Issued: n.cfg.Issued(),
	}
	r.Serving = r.Role == RoleLeader && n.View().serving != nil
	if r.Role == RoleWaiting {
		r.Founders = n.identity.Load().Founders
	}
	if leader := n.View().Leader; leader != "" {
		r.LeaderPeer = n.peerAddr(leader)
	}
	return r
}

// A sighting is the outcome of asking an address for its report.
type sighting struct {
	report
	addr     string
	err      error
	originMs int64 // of its clock
	skewed   bool  // its clock has been reported as wrong
}

// A directory knows where members are, and how they were when last asked.
type directory struct {
	mu sync.Mutex // guards all below
	// announced has what members have said of themselves since this node
	// started. It overrides the log, so members may move without a quorum.
	announced map[string]Member
	idle      map[string]net.Conn // a control connection for each address
	seen      map[string]sighting // by node ID; err is set if the latest attempt failed
	wake      chan struct{}
}

func newDirectory() *directory {
	return &directory{
		announced: map[string]Member{}, idle: map[string]net.Conn{}, seen: map[string]sighting{}, wake: make(chan struct{}, 1),
	}
}

func (d *directory) learn(m Member) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.announced[m.ID] = m
}

func (d *directory) lookUp(id string) (Member, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	m, ok := d.announced[id]
	return m, ok
}

// hurry brings the next survey forward.
func (d *directory) hurry() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// swapConn stores conn, which may be nil, for an address and returns what was there.
func (d *directory) swapConn(addr string, conn net.Conn) net.Conn {
	d.mu.Lock()
	defer d.mu.Unlock()
	old := d.idle[addr]
	if delete(d.idle, addr); conn != nil {
		d.idle[addr] = conn
	}
	return old
}

func (d *directory) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.idle {
		_ = conn.Close()
	}
}

// lastSeen returns how a node was at the latest survey, and whether it answered.
func (d *directory) lastSeen(id string) (sighting, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, ok := d.seen[id]
	return s, ok && s.err == nil
}

// peerAddr returns a member's peer address, or "".
func (n *Node) peerAddr(id string) string {
	if id == n.self.ID {
		return n.self.Peer
	}
	m, ok := n.directory.lookUp(id)
	if !ok && n.raft() != nil {
		listed, _ := findMember(n.members(), id)
		m = listed.Member
	}
	return m.Peer
}
