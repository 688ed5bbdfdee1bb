package testcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9/logging"
)

func init() { logging.Disable() } // go-redis reports every refused dial

// A Cluster is nodes with the same --join.
type Cluster struct {
	Nodes []*Node
	t     T
}

// Alone starts a node that stands alone.
func Alone(t T, opts Options) *Node {
	t.Helper()
	return NewNode(t, "alone", opts).Start()
}

// New prepares nodes named n1, n2 and so on, without starting them.
func New(t T, size int, opts Options) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	var peers []string
	for i := range size {
		c.Nodes = append(c.Nodes, NewNode(t, fmt.Sprintf("n%d", i+1), opts))
		peers = append(peers, c.Nodes[i].PeerAddr)
	}
	for _, n := range c.Nodes {
		n.Join = slices.Clone(peers)
	}
	return c
}

// Start starts a new cluster and waits until it serves.
func Start(t T, size int, opts Options) *Cluster {
	t.Helper()
	return New(t, size, opts).Found()
}

// Found starts every node, founds the cluster and waits until it serves.
func (c *Cluster) Found() *Cluster {
	c.t.Helper()
	for _, n := range c.Nodes {
		n.Start()
	}
	client := c.Nodes[0].Client()
	Eventually(c.t, "init", func() error { return client.Do(context.Background(), "RAFT.INIT").Err() })
	c.Leader()
	return c
}

// Leader waits until a running node leads and serves.
func (c *Cluster) Leader() (leader *Node) {
	c.t.Helper()
	Eventually(c.t, "a leader", func() error {
		for _, leader = range c.Nodes {
			if leader.Process != nil && leader.Running() && leader.leads() {
				return nil
			}
		}
		return errors.New("none leads")
	})
	return leader
}

func (n *Node) leads() bool {
	says := func() bool {
		info, err := n.Info()
		return err == nil && info["raft_role"] == "leader"
	}
	client := n.dial()
	defer func() { _ = client.Close() }()
	return says() && client.DBSize(context.Background()).Err() == nil && says()
}

// Others returns every node but one.
func (c *Cluster) Others(one *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n == one })
}

// Follower returns a node that does not lead.
func (c *Cluster) Follower() *Node {
	c.t.Helper()
	return c.Others(c.Leader())[0]
}
