package raftnode

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm"
)

// A report is what a node says about itself when asked.
type report struct {
	Member
	Cluster  string `json:"cluster"`
	Client   string `json:"client"`
	Sentinel string `json:"sentinel,omitempty"`
	Version  string `json:"version"`
	// Format is the newest that the node reads. A leader must write none newer
	// than any member's.
	Format uint64 `json:"format"`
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
		Version: n.cfg.Version, Format: fsm.Format, Role: n.role(), Applied: n.raft().AppliedIndex(),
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

// probe asks an address for its report.
func (n *Node) probe(ctx context.Context, addr string) sighting {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.probeTimeout())
	defer cancel()
	conn := n.directory.swapConn(addr, nil)
	for pooled := conn != nil; ; pooled = false {
		var err error
		if !pooled {
			if conn, err = n.dial(ctx, addr, hello{Purpose: forControl}); err != nil {
				return sighting{addr: addr, err: err}
			}
		}
		asked := n.clock.elapsed()
		a, err := exchange(ctx, conn, question{Verb: verbStatus, Cluster: n.cluster()})
		if err == nil && a.Report != nil {
			if spare := n.directory.swapConn(addr, conn); spare != nil {
				_ = spare.Close()
			}
			return sighting{report: *a.Report, addr: addr, originMs: n.clock.originWithin(a.Report.WallMs, asked)}
		}
		if _ = conn.Close(); !pooled {
			if ctx.Err() != nil {
				err = errSilent
			}
			return sighting{addr: addr, err: cmp.Or(err, errNotPeer)}
		}
	}
}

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
	for _, m := range n.members() {
		addrs = append(addrs, n.peerAddr(m.ID))
	}
	slices.Sort(addrs)
	addrs = slices.DeleteFunc(slices.Compact(addrs), func(addr string) bool { return addr == "" || addr == n.self.Peer })
	found := make(survey, 1+len(addrs))
	var probes sync.WaitGroup
	for i, addr := range addrs {
		probes.Go(func() { found[1+i] = n.probe(n.ctx, addr) })
	}
	probes.Wait()
	found[0] = sighting{report: n.report(), addr: n.self.Peer}
	found[0].originMs = n.clock.originOf(found[0].WallMs)
	for _, s := range found[1:] {
		if s.err == nil && s.Cluster != "" && s.Cluster == n.cluster() {
			n.directory.learn(s.Member)
		}
	}
	return found
}

// record keeps a survey for others to read, and logs who has come or gone.
func (n *Node) record(found survey) {
	seen := map[string]sighting{}
	for _, m := range n.members() {
		before, wasUp := n.directory.lastSeen(m.ID)
		s, up := found.live(m.ID)
		if !up {
			i := slices.IndexFunc(found, func(o sighting) bool { return o.addr == n.peerAddr(m.ID) })
			if i < 0 {
				continue // it joined or moved during the survey, and has not been asked
			}
			s = before
			s.err = cmp.Or(found[i].err, errors.New("another node answers at its address"))
		}
		switch {
		case !up && before.err == nil:
			n.log.Warn("member is unreachable", "member", m.Name, "addr", n.peerAddr(m.ID), "cause", s.err)
		case up && !wasUp && before.err != nil:
			n.log.Info("member is reachable", "member", m.Name)
		}
		if skew := time.Duration(n.clock.skewMs(s.originMs)) * time.Millisecond; up && m.ID != n.self.ID {
			if s.skewed = skew.Abs() > clockTolerance; s.skewed && !before.skewed {
				n.log.Warn("a member's clock disagrees with the majority's; check NTP there", "member", m.Name, "skew", skew.String())
			}
		}
		seen[m.ID] = s
	}
	n.directory.mu.Lock()
	defer n.directory.mu.Unlock()
	n.directory.seen = seen
}
