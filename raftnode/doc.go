// Package raftnode runs one member of a cluster: its data folder, Raft, the leader lease, membership, and the routing
// of requests to the leader.
//
// The package itself carries out the steps of the packages tenure, which keeps two leaders from serving at once, and
// retry. For everything else, a Node wires up the internal packages, none of which knows the Node. docs/internals/design.md has
// their map.
package raftnode
