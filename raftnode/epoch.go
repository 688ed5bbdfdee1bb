package raftnode

// Epoch is the highest of the store's epochs that this node has applied or been told of.
// It may serve a local key only from ranges that allow for every change up to there.
func (n *Node) Epoch() int64 { return n.roster.Epoch() }

// AnnounceEpoch tells every member of an epoch, unless this node has already tried to.
// It names those that did not confirm it in time.
func (n *Node) AnnounceEpoch(epoch int64) (unconfirmed []string) {
	return n.roster.AnnounceEpoch(n.ctx, epoch)
}
