package consensus

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A Server is a member as Raft's configuration lists it.
type Server struct {
	peer.Member
	Voter bool
}

// A Configuration lists a cluster's members.
type Configuration []Server

// Voters returns the members that have a vote.
func (c Configuration) Voters() Configuration {
	return slices.DeleteFunc(slices.Clone(c), func(s Server) bool { return !s.Voter })
}

// Standbys returns the members that never get a vote.
func (c Configuration) Standbys() Configuration {
	return slices.DeleteFunc(slices.Clone(c), func(s Server) bool { return !s.Standby })
}

// Find looks a member up by ID or by name.
func (c Configuration) Find(idOrName string) (Server, bool) {
	i := slices.IndexFunc(c, func(s Server) bool { return s.ID == idOrName })
	if i < 0 {
		i = slices.IndexFunc(c, func(s Server) bool { return s.Name == idOrName })
	}
	if i < 0 {
		return Server{}, false
	}
	return c[i], true
}

func addressOf(m peer.Member) raft.ServerAddress { return raft.ServerAddress(m.Encode()) }

func configurationOf(running *raft.Raft) (c Configuration) {
	for _, s := range running.GetConfiguration().Configuration().Servers {
		c = append(c, Server{peer.DecodeMember(string(s.ID), string(s.Address)), s.Suffrage == raft.Voter})
	}
	return c
}

// Members returns the latest configuration in this node's log.
func (r *Raft) Members() Configuration { return configurationOf(r.instance().Raft) }

// PeerAddr returns a member's peer address, or "".
func (r *Raft) PeerAddr(id string) string {
	if id == r.cfg.Self.ID {
		return r.cfg.Self.Peer
	}
	m, ok := r.cfg.Addresses.LookUp(id)
	if !ok && r.instance() != nil { // raft may dial before startInstance has returned
		listed, _ := r.Members().Find(id)
		m = listed.Member
	}
	return m.Peer
}

// Name returns a member's name, or the ID if the name is unknown.
func (r *Raft) Name(id string) string { return r.nameIn(r.instance().Raft, id) }

func (r *Raft) nameIn(running *raft.Raft, id string) string {
	if id == r.cfg.Self.ID {
		return r.cfg.Self.Name
	}
	// A new member learns the leader's name from the handshake, before it has the configuration.
	if m, ok := r.cfg.Addresses.LookUp(id); ok {
		return m.Name
	}
	listed, _ := configurationOf(running).Find(id)
	return cmp.Or(listed.Name, id)
}

// Bootstrap writes a cluster's first configuration, unless the node already has one.
func (r *Raft) Bootstrap(ctx context.Context, founders []peer.Member) error {
	var conf raft.Configuration
	for _, m := range founders {
		conf.Servers = append(conf.Servers, raft.Server{Suffrage: raft.Voter, ID: raft.ServerID(m.ID), Address: addressOf(m)})
	}
	if err := r.await(ctx, r.instance().BootstrapCluster(conf)); !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	return nil
}

// AddNonvoter adds a new member. For an existing member, use Readdress.
func (r *Raft) AddNonvoter(ctx context.Context, m peer.Member) error {
	return r.await(ctx, r.instance().AddNonvoter(raft.ServerID(m.ID), addressOf(m), 0, r.cfg.CommitTimeout))
}

// Promote gives a listed member a vote.
func (r *Raft) Promote(ctx context.Context, m peer.Member) error {
	return r.await(ctx, r.instance().AddVoter(raft.ServerID(m.ID), addressOf(m), 0, r.cfg.CommitTimeout))
}

// Remove takes a member out of the configuration.
func (r *Raft) Remove(ctx context.Context, id string) error {
	return r.await(ctx, r.instance().RemoveServer(raft.ServerID(id), 0, r.cfg.CommitTimeout))
}
