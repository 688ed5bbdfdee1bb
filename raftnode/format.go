package raftnode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode/internal/consensus"
)

// activeFormat is the cluster's data format, as far as this node has applied the log.
func (n *Node) activeFormat() fsm.Version { return n.Store().State().Format }

// announcedFormat is the newest format that this node lets the cluster activate.
func (n *Node) announcedFormat() fsm.Version {
	return max(n.activeFormat(), cmp.Or(n.cfg.MaxFormat, fsm.Newest()))
}

// holdingBack names the members that did not announce a format when last asked.
// A member without a vote counts too, and so does one that is down: it may come
// back with any release.
func (n *Node) holdingBack(format fsm.Version) (names []string) {
	for _, m := range n.raft.Members() {
		s, up := n.directory.lastSeen(m.ID)
		if m.ID == n.self.ID {
			s.Format, up = uint64(n.announcedFormat()), true
		}
		if !up {
			names = append(names, m.Name+" (unreachable)")
		} else if s.Format < uint64(format) {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

// commonFormat is the newest format that every member announces, or the active one.
func (n *Node) commonFormat() fsm.Version {
	format, active := n.announcedFormat(), n.activeFormat()
	for format > active && len(n.holdingBack(format)) > 0 {
		format--
	}
	return format
}

// activate raises the format if every member allows it. It runs before a tenure
// serves, so the format never changes under a planner.
func (n *Node) activate(t *Tenure) error {
	if format := n.commonFormat(); format > n.activeFormat() {
		_, err := t.propose(&fsm.Entry{Header: fsm.Header{Kind: fsm.Activate}, Format: format})
		return err
	}
	return nil
}

// raiseFormat ends a tenure whose format the members have outgrown. It gives
// its ranges back, and the next one activates the newer format.
func (n *Node) raiseFormat() {
	if n.views.Current().Service() != nil && n.commonFormat() > n.activeFormat() {
		n.standDown()()
	}
}

// RequireFormat returns nil once a format is active. Otherwise it returns
// ErrNoLeader, or an fsm.Error that names the members to upgrade.
func (n *Node) RequireFormat(format fsm.Version) error {
	if n.activeFormat() >= format {
		return nil
	}
	// This node may only be behind, unless it or a member that is up rules the format out.
	if !n.rulesOut(format) {
		ctx, cancel := context.WithTimeout(n.ctx, n.cfg.leaderWait())
		defer cancel()
		if err := n.catchUp(ctx); err != nil {
			return ErrNoLeader
		}
		n.directory.hurry()
		for n.activeFormat() < format && len(n.holdingBack(format)) == 0 {
			if !sleep(ctx, retryPause) {
				return ErrNoLeader
			}
		}
	}
	names := n.holdingBack(format)
	if n.activeFormat() >= format {
		return nil
	} else if len(names) == 0 {
		return ErrNoLeader // the last member has just been upgraded
	}
	return fsm.Error(fmt.Sprintf("ERR this command needs data format %d, which begins once every member runs a release "+
		"that reads it, without --max-format; upgrade %s", format, strings.Join(names, ", ")))
}

func (n *Node) rulesOut(format fsm.Version) bool {
	return n.announcedFormat() < format || slices.ContainsFunc(n.raft.Members(), func(m consensus.Server) bool {
		s, up := n.directory.lastSeen(m.ID)
		return up && s.Format < uint64(format)
	})
}
