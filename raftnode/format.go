package raftnode

import (
	"context"
	"fmt"
	"strings"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
)

// raiseFormat ends the tenure in good order once all members allow a newer
// data format. The next tenure then activates that format.
func (l *leadership) raiseFormat() {
	if l.views.Current().Service() != nil && l.roster.CommonFormat() > l.activeFormat() {
		resume := l.StandDown()
		resume()
	}
}

// RequireFormat returns nil once a data format is active. Otherwise it returns
// pipeline.ErrNoLeader, or an op.Refusal that names the members to upgrade.
func (n *Node) RequireFormat(format dataformat.Version) error {
	if n.dir.ActiveFormat() >= format {
		return nil
	}
	// Unless a running member rules the format out, this node may only have missed the activation.
	if !n.roster.RulesOut(format) {
		ctx, cancel := context.WithTimeout(n.ctx, n.cfg.leaderWait())
		defer cancel()
		if err := n.catchUp(ctx); err != nil {
			return pipeline.ErrNoLeader
		}
		n.roster.Hurry()
		for n.dir.ActiveFormat() < format && len(n.roster.HoldingBack(format)) == 0 {
			if !sleep.For(ctx, pollPause) {
				return pipeline.ErrNoLeader
			}
		}
	}
	names := n.roster.HoldingBack(format)
	if n.dir.ActiveFormat() >= format {
		return nil
	} else if len(names) == 0 {
		return pipeline.ErrNoLeader // the last member has just been upgraded
	}
	return op.Refuse(op.NeedsUpgrade, fmt.Sprintf("this command needs data format %d, which begins once every member runs a release "+
		"that reads it, without --max-format; upgrade %s", format, strings.Join(names, ", ")))
}
