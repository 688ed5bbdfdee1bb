package members

import (
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

var errStandbyFounds = peer.Refuse("a standby founds no cluster; run incrd init on a node without --standby")

// checkSameKind refuses a node that has gained or lost --standby since it was listed. If the flag were obeyed, one slip
// in the settings could change the size of the majority.
func checkSameKind(listed consensus.Server, node peer.Member) error {
	switch {
	case listed.ID == "" || listed.Standby == node.Standby:
		return nil
	case listed.Standby:
		return peer.Refuse("this node is a standby; start it with --standby, or run incrd restore on its data folder " +
			"if the voters are lost; only while they run, empty the folder to make it a voter")
	default:
		return peer.Refuse("this node is a voter; start it without --standby, " +
			"or run incrd remove and empty its data folder to make it a standby")
	}
}
