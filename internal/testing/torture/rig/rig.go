// Package rig runs clusters of real processes whose clocks, links and disks
// can be made to fail.
package rig

import (
	"slices"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/workload"
)

// A Rig is a cluster. It belongs to one goroutine.
type Rig struct {
	Nodes   []*Node
	t       testcluster.T
	cluster *testcluster.Cluster
}

// Binary builds the program that a rig runs.
func Binary(t testcluster.T) string {
	t.Helper()
	return testcluster.Build(t, "internal/testing/cmd/faultyincrd")
}

// New prepares nodes with some flags, without starting them. One node stands alone.
func New(t testcluster.T, size int, flags ...string) *Rig {
	t.Helper()
	r := &Rig{t: t, cluster: testcluster.New(t, size, testcluster.Options{Binary: Binary(t), Flags: flags})}
	for _, n := range r.cluster.Nodes {
		r.Nodes = append(r.Nodes, adopt(t, n))
	}
	if size == 1 {
		r.Nodes[0].Join = nil
	}
	return r
}

// StandbyName is the name of the node that AddStandby adds.
const StandbyName = "standby"

// AddStandby appends a standby with the voters' flags to Nodes. Call it before Found.
func (r *Rig) AddStandby() *Node {
	r.t.Helper()
	n := r.Newcomer(StandbyName)
	n.Flags, n.Standby = r.Nodes[0].Flags, true
	r.Nodes, r.cluster.Nodes = append(r.Nodes, n), append(r.cluster.Nodes, n.Node)
	return n
}

// Found starts the nodes and waits until they serve.
func (r *Rig) Found() *Rig {
	r.t.Helper()
	if len(r.Nodes) == 1 {
		r.Nodes[0].Start()
	} else {
		r.cluster.Found()
	}
	return r
}

// Newcomer prepares a node that will ask to join. It is not one of Nodes.
func (r *Rig) Newcomer(name string) *Node {
	r.t.Helper()
	n := adopt(r.t, testcluster.NewNode(r.t, name, testcluster.Options{Binary: Binary(r.t)}))
	n.Join = r.Nodes[0].Join
	return n
}

// Leader waits until a node leads and serves.
func (r *Rig) Leader() *Node {
	r.t.Helper()
	return r.Nodes[slices.Index(r.cluster.Nodes, r.cluster.Leader())]
}

// Others returns every node but some.
func (r *Rig) Others(some ...*Node) []*Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n *Node) bool { return slices.Contains(some, n) })
}

// Awake returns the nodes that are running and not paused.
func (r *Rig) Awake() []*Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n *Node) bool { return !n.Awake() })
}

// Block holds back all that some nodes send to others.
func Block(from, to []*Node) {
	for _, n := range from {
		n.Change(func(s *faulty.Settings) { s.BlockTo = append(s.BlockTo, peerAddrs(to)...) })
	}
	for _, n := range to {
		n.Change(func(s *faulty.Settings) { s.BlockFrom = append(s.BlockFrom, peerAddrs(from)...) })
	}
}

// Isolate parts some nodes from the rest, and waits until that has held traffic
// back. Clients still reach every node.
func (r *Rig) Isolate(some ...*Node) {
	felt := Expect(faulty.BlockedTraffic, r.Awake()...)
	Block(some, r.Others(some...))
	Block(r.Others(some...), some)
	felt()
}

// Mend ends every pause and every fault in the nodes' surroundings.
func (r *Rig) Mend() {
	for _, n := range r.Nodes {
		n.Resume()
		n.Change(func(s *faulty.Settings) { *s = faulty.Settings{} })
	}
}

// Revive starts the nodes that are not running.
func (r *Rig) Revive() {
	for _, n := range r.Nodes {
		if !n.Running() {
			n.Start()
		}
	}
}

func peerAddrs(nodes []*Node) (addrs []string) {
	for _, n := range nodes {
		addrs = append(addrs, n.PeerAddr)
	}
	return addrs
}

// Targets names nodes for their clients.
func Targets(nodes ...*Node) (targets []workload.Target) {
	for _, n := range nodes {
		targets = append(targets, workload.Target{Name: n.Name, Addr: n.Addr, Standby: n.Standby})
	}
	return targets
}
