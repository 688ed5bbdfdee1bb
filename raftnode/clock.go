package raftnode

import "github.com/incrd/incrd/internal/pipeline"

// An Instant is one reading of both kinds of time. Elapsed is monotonic, and
// counts from the node's start. UnixMs is the majority's, and may step either way.
type Instant pipeline.Instant

// Now reads the time.
func (n *Node) Now() Instant { return Instant(n.clock.Now()) }
