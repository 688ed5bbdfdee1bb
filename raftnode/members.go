package raftnode

import (
	"cmp"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

type membership struct {
	peer.Member
	voter bool
}

func membersOf(r *raft.Raft) (members []membership) {
	for _, server := range r.GetConfiguration().Configuration().Servers {
		m := membership{peer.DecodeMember(string(server.ID), string(server.Address)), server.Suffrage == raft.Voter}
		members = append(members, m)
	}
	return members
}

// members lists the latest configuration in this node's log.
func (n *Node) members() []membership { return membersOf(n.raft().Raft) }

func voters(members []membership) []membership {
	return slices.DeleteFunc(slices.Clone(members), func(m membership) bool { return !m.voter })
}

func quorum(voters int) int { return voters/2 + 1 }

// findMember looks a member up by its ID or its name.
func findMember(members []membership, idOrName string) (membership, bool) {
	i := slices.IndexFunc(members, func(m membership) bool { return m.ID == idOrName })
	if i < 0 {
		i = slices.IndexFunc(members, func(m membership) bool { return m.Name == idOrName })
	}
	if i < 0 {
		return membership{}, false
	}
	return members[i], true
}

func (n *Node) nameOf(r *raft.Raft, id string) string {
	if id == n.self.ID {
		return n.self.Name
	}
	// A leader introduces itself before it sends a new member the list.
	if m, ok := n.addresses.LookUp(id); ok {
		return m.Name
	}
	m, _ := findMember(membersOf(r), id)
	return cmp.Or(m.Name, id)
}

// removed reports whether a node was a member and may not be one again.
func (n *Node) removed(id string) bool {
	if !n.Store().Retired(id) {
		return false
	}
	_, listed := findMember(n.members(), id)
	return !listed
}

// quorumWithout reports whether enough of some voters would be up if one left.
func quorumWithout(found survey, voters []membership, leaving string) bool {
	up := 0
	for _, m := range voters {
		if s, ok := found.live(m.ID); ok && !s.Stopping && m.ID != leaving {
			up++
		}
	}
	return up >= quorum(len(voters))
}
