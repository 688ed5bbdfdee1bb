package raftnode

// These are for the tests that need package faulty, which imports this one.
var (
	ConfigForTest = testConfig
	OpenForTest   = openNode
)

// Crash stops a node without a handover.
func (n *Node) Crash() {
	if n.ctx.Err() == nil {
		_ = n.shutDown()
	}
}
