package raftnode

import "github.com/incrd/incrd/raftnode/internal/consensus"

// A View is who leads, as far as this node knows: Leader is a node ID or empty, and
// Term is the Raft term. A view never changes; a newer one replaces it.
type View consensus.View

// Changed is closed when a newer view exists.
func (v *View) Changed() <-chan struct{} { return (*consensus.View)(v).Changed() }

// View returns the current view.
func (n *Node) View() *View { return (*View)(n.views.Current()) }
