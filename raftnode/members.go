package raftnode

import "github.com/incrd/incrd/raftnode/internal/consensus"

func quorum(voters int) int { return voters/2 + 1 }

// removed reports whether a node was a member and may not be one again.
func (n *Node) removed(id string) bool {
	if !n.Store().Retired(id) {
		return false
	}
	_, listed := n.raft.Members().Find(id)
	return !listed
}

// quorumWithout reports whether enough of some voters would be up if one left.
func quorumWithout(found survey, voters consensus.Configuration, leaving string) bool {
	up := 0
	for _, m := range voters {
		if s, ok := found.live(m.ID); ok && !s.Stopping && m.ID != leaving {
			up++
		}
	}
	return up >= quorum(len(voters))
}
