package raftnode

import "github.com/incrd/incrd/fsm"

// borrowsLocalRange reports whether a call fetches a range of a local key for this node.
// A standby gets none, and leaves such keys to the leader. Whoever holds a range must
// be told of a raise before that is acknowledged, and nothing may wait for a standby.
func borrowsLocalRange(ops []fsm.Op) bool {
	return len(ops) == 1 && ops[0].Kind == fsm.OpRange && ops[0].Has(fsm.LocalOnly)
}
