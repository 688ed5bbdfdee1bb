package raftnode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// adminTimeout bounds a change of members or of leader.
	adminTimeout = 20 * time.Second
)

// askLeader puts a question to whoever leads, until it succeeds or is refused.
func (n *Node) askLeader(q peer.Request) error {
	ctx, cancel := context.WithTimeout(n.ctx, adminTimeout)
	defer cancel()
	q.Cluster = n.cluster()
	for {
		patience, stop := context.WithTimeout(ctx, n.cfg.leaderWait())
		view, ok := n.views.Await(patience, func(v *consensus.View) bool { return v.Leader != "" })
		stop()
		if !ok {
			return ErrNoLeader
		}
		var err error
		if view.Leader == n.self.ID {
			err = n.obey(n.self, q)
		} else {
			err = n.control.Ask(ctx, n.raft.PeerAddr(view.Leader), q)
		}
		if err == nil || peer.IsRefusal(err) || !sleep(ctx, retryPause) {
			return err
		}
	}
}

func (n *Node) obey(from peer.Member, q peer.Request) error {
	if q.Verb == peer.VerbClaim {
		return n.claim(q.Founders)
	}
	if q.Cluster != n.cluster() {
		return errors.New("it belongs to another cluster")
	}
	switch q.Verb {
	case peer.VerbJoin:
		return n.enrol(from)
	case peer.VerbLeaving:
		return n.settleBefore(from)
	case peer.VerbTransfer:
		return n.transfer(q.Name)
	case peer.VerbRemove:
		return n.remove(q.Name)
	default:
		return peer.Refuse(fmt.Sprintf("the leader does not know the request %q; upgrade it", q.Verb))
	}
}

func (n *Node) handleControl(_ context.Context, h peer.Hello, q peer.Request) (*peer.Report, error) {
	if q.Verb == peer.VerbStatus {
		if q.Cluster != "" && q.Cluster == n.cluster() {
			n.addresses.Learn(h.From)
		}
		r := n.report()
		r.YouAreRemoved = n.removed(h.From.ID)
		return &r, nil
	}
	if err := peer.CheckReads(h.NewestFormat(), n.activeFormat()); err != nil && q.Verb == peer.VerbJoin {
		return nil, err
	}
	return nil, n.obey(h.From, q)
}
