package resp

import (
	"net"
	"strconv"
	"sync"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/raftnode"
)

const errNoSuchMaster = op.Error("ERR No such master with that name")

// ServeSentinel starts answering Sentinel's discovery commands on a listener. The port needs no password and serves no
// data.
func ServeSentinel(listener net.Listener, cfg Config) *Server {
	s := newServer(listener, cfg, newTable(connectionCommands(), subscriptionCommands(), sentinelCommands()))
	s.sentinel = true
	s.workers.Go(s.followLeaders)
	return s.start()
}

func sentinelCommands() []command {
	// No replicas are listed. Clients would send reads there, which gains nothing, since followers forward reads.
	none := forMaster(func(c *conn) { c.Array(0) })
	return []command{container("SENTINEL", "Finds the leader",
		command{name: "GET-MASTER-ADDR-BY-NAME", arity: 3, syntax: "name", summary: "Answers the leader's host and port", run: runMasterAddr},
		command{name: "MASTER", arity: 3, syntax: "name", summary: "Describes the leader", run: forMaster(func(c *conn) { c.describeLeader(false) })},
		command{name: "MASTERS", arity: 2, summary: "Describes the leader, in a list", run: func(c *conn, _ [][]byte) { c.describeLeader(true) }},
		command{name: "SENTINELS", arity: 3, syntax: "name", summary: "Lists the other nodes' Sentinel ports", run: forMaster(listSentinels)},
		command{name: "REPLICAS", arity: 3, syntax: "name", summary: "Answers an empty list", run: none},
		command{name: "SLAVES", arity: 3, syntax: "name", summary: "Answers an empty list", run: none},
	)}
}

func forMaster(reply func(*conn)) func(*conn, [][]byte) {
	return func(c *conn, args [][]byte) {
		if string(args[2]) == c.server.cfg.MasterName {
			reply(c)
		} else {
			c.fail(errNoSuchMaster)
		}
	}
}

// leader returns the host and port of a leader that is reachable now. The call waits out an election, because a client
// that is given a dead address fails.
func (s *Server) leader() ([]string, error) {
	cluster := s.cfg.Node
	for {
		term := cluster.View().Term
		addr, err := cluster.LeaderAddr(s.stopping)
		if err != nil {
			return nil, issuer.ErrLoading
		}
		if cluster.View().Term == term {
			host, port, _ := net.SplitHostPort(addr) // checked when its node started
			s.announce(term, host+" "+port)
			return []string{host, port}, nil
		}
	}
}

func runMasterAddr(c *conn, args [][]byte) {
	if string(args[2]) != c.server.cfg.MasterName {
		c.NullArray()
	} else if addr, err := c.server.leader(); err != nil {
		c.fail(err)
	} else {
		c.Strings(addr)
	}
}

// otherSentinels leaves standbys out. A standby is usually at another site, and clients would wait for its answers.
func otherSentinels(status raftnode.Status) (others []raftnode.MemberStatus) {
	for _, m := range status.Members {
		if m.ID != status.Node && m.Sentinel != "" && !m.Standby && m.Role != raftnode.RoleUnreachable {
			others = append(others, m)
		}
	}
	return others
}

func (c *conn) describeLeader(listed bool) {
	addr, err := c.server.leader()
	if err != nil {
		c.fail(err)
		return
	}
	if listed {
		c.Array(1)
	}
	status := c.server.cfg.Node.Status()
	c.Pairs("name", c.server.cfg.MasterName, "ip", addr[0], "port", addr[1], "runid", status.Cluster,
		"flags", "master", "role-reported", "master", "num-slaves", "0",
		"num-other-sentinels", strconv.Itoa(len(otherSentinels(status))),
		"quorum", strconv.Itoa(status.Voters/2+1), "config-epoch", strconv.FormatUint(status.Term, 10))
}

func listSentinels(c *conn) {
	others := otherSentinels(c.server.cfg.Node.Status())
	c.Array(len(others))
	for _, m := range others {
		host, port, _ := net.SplitHostPort(m.Sentinel) // checked when its node started
		c.Pairs("name", m.ID, "ip", host, "port", port, "runid", m.ID, "flags", "sentinel")
	}
}

// An announcement is the latest leader that a Sentinel port has named.
type announcement struct {
	mu   sync.Mutex
	term uint64
	addr string
}

// announce publishes +switch-master if the leader has changed. Every reply that names a leader calls announce first, so
// a client that was told of one leader always hears of the next.
func (s *Server) announce(term uint64, addr string) {
	last := &s.announced
	last.mu.Lock()
	defer last.mu.Unlock()
	if term < last.term {
		return
	}
	if last.addr != "" && addr != last.addr {
		s.publish("+switch-master", s.cfg.MasterName+" "+last.addr+" "+addr)
	}
	last.term, last.addr = term, addr
}

// followLeaders announces each new leader, since some clients only subscribe and never ask again.
func (s *Server) followLeaders() {
	for s.stopping.Err() == nil {
		view := s.cfg.Node.View()
		if _, err := s.leader(); err != nil {
			continue // leader has waited already, so this loop does not spin
		}
		select {
		case <-view.Changed():
		case <-s.stopping.Done():
		}
	}
}
