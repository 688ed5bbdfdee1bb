package raftnode

import (
	"context"
	"net"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/fencing"
	"github.com/incrd/incrd/raftnode/internal/forward"
	"github.com/incrd/incrd/raftnode/internal/members"
	"github.com/incrd/incrd/raftnode/internal/peer"
	"github.com/incrd/incrd/raftnode/tenure"
)

// wire makes the parts, each from those before it. The folder is then open and Raft runs.
func (n *Node) wire() (err error) {
	c := &n.cfg
	n.clock = members.NewClock(c.Wall, c.Log)
	n.leases = &tenure.Book{Elapsed: n.clock.Elapsed}
	n.dir, err = datadir.Open(datadir.Config{
		Path: c.Dir, Alone: c.alone(), Leases: n.leases, Log: c.Log, Fail: c.Fail, WrapLog: c.WrapLog, WrapSnapshots: c.WrapSnapshots,
	})
	if err != nil {
		return err
	}

	n.self = peer.Member{ID: n.dir.NodeID(), Name: c.Name, Peer: c.PeerAddr, Standby: c.Standby}
	n.fencer, err = beginIncarnation(c, n.self, n.dir)
	if err != nil {
		return err
	}
	dialer := peer.Dialer{DNS: peer.NewDNSCache(n.ctx, c.LookUp, c.Log), Connect: c.Dial}
	n.endpoint = &peer.Endpoint{
		Self: n.self, Data: n.dir, Fencer: n.fencer, TLS: c.PeerTLS, Connect: dialer.Dial, Timeout: c.probeTimeout(),
	}
	n.control = peer.NewControlClient(n.endpoint)

	n.views = consensus.NewViews()
	n.raft, err = consensus.Start(n.ctx, consensus.Config{
		Self: n.self, Alone: c.alone(), Storage: n.dir, Dir: c.Dir, SnapshotEntries: c.SnapshotEntries,
		Dial: n.endpoint.Dial, Addresses: &n.addresses, Views: n.views, Reached: n.fencer.Reached,
		ElectionTimeout: c.ElectionTimeout, ProbeTimeout: c.probeTimeout(),
		CallTimeout: c.callTimeout(), CommitTimeout: c.commitTimeout(),
		Log: c.Log, Fail: c.Fail,
	})
	if err != nil {
		return err
	}

	n.roster = members.NewRoster(members.Config{
		Self: n.self, ClientAddr: c.ClientAddr, SentinelAddr: c.SentinelAddr, Version: c.Version, Issued: c.Issued, Backups: c.backupState,
		MaxFormat: c.MaxFormat, Join: c.Join, Data: n.dir, Dir: c.Dir, Retired: n.dir.Store().Retired,
		Replica: n.raft, Views: n.views, Peers: n.control, Addresses: &n.addresses, Clock: n.clock, Fencer: n.fencer, Disk: n.dir.Disk,
		ProbeTimeout: c.probeTimeout(), LeaderWait: c.leaderWait(), Log: c.Log,
	})
	n.leadership = &leadership{
		self: n.self.ID, alone: c.alone(), leaseLength: c.leaderLease(), leaderWait: c.leaderWait(), leases: n.leases, clock: n.clock,
		raft: n.raft, views: n.views, roster: n.roster, activeFormat: n.dir.ActiveFormat, cluster: n.dir.Cluster, observeCommit: c.ObserveCommit,
	}
	n.manager = members.NewManager(n.roster, n.raft, n.leadership)

	n.forwarder = forward.NewClient(n.ctx, forward.ClientConfig{
		WhileLeads: n.views.WhileLeads, CallTimeout: c.commitTimeout(), Silence: c.linkSilence(), Linger: c.ElectionTimeout,
		Dial: func(ctx context.Context, leader string, term uint64) (net.Conn, error) {
			return n.endpoint.Dial(ctx, n.raft.PeerAddr(leader), peer.Hello{Purpose: peer.ForForwarding, To: leader, Term: term})
		},
	})
	return nil
}

// beginIncarnation puts this start on record in the folder.
func beginIncarnation(c *Config, self peer.Member, dir *datadir.Dir) (*fencing.Fencer, error) {
	history, err := datadir.OpenRecord[fencing.IncarnationHistory](dir, datadir.HistoryFile)
	if err != nil {
		return nil, err
	}
	notes, err := datadir.OpenRecord[fencing.Notes](dir, datadir.NotesFile)
	if err != nil {
		return nil, err
	}
	return fencing.Begin(fencing.Config{Self: self, Data: dir, History: history, Notes: notes, Dir: c.Dir, Log: c.Log})
}

// peerServer gives each kind of peer connection to its part.
func (n *Node) peerServer() *peer.Server {
	links := &forward.Server{
		WriteTimeout: n.cfg.probeTimeout(), Linger: n.cfg.ElectionTimeout,
		AwaitService: func(ctx context.Context, term uint64) forward.Service {
			return n.views.AwaitService(ctx, n.self.ID, term)
		},
	}
	return &peer.Server{
		Endpoint: n.endpoint, Removed: n.roster.Removed, Called: n.roster.NoteCaller, Log: n.cfg.Log,
		MaxHandshakes: n.cfg.MaxHandshakes, MaxConns: n.cfg.MaxPeerConns,
		Handlers: map[peer.Purpose]peer.Handler{
			peer.ForRaft:       n.raft.ServePeer,
			peer.ForForwarding: links.ServePeer,
			peer.ForControl:    peer.ControlHandler(n.fencer, n.manager.HandleControl),
		},
	}
}
