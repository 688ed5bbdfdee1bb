// Package members decides who is in the cluster, and tracks the state of each member.
//
// A [Roster] observes, by making this node's report and polling the other nodes for theirs. The reports yield
// addresses, data formats, and the majority's time for the [Clock]. A newer data format is allowed only once every
// member announces it.
//
// A [Manager] founds or joins a cluster, and on the leader changes the members and hands leadership over, by these
// rules:
//
//   - Only [Manager.Init] founds a cluster of running nodes.
//   - A blank node that members have called joins through those members, and takes part in no founding.
//   - A starting process stays out of Raft, and nobody learns its address, until [Manager.CheckStart] has passed.
//   - Members change one at a time, and only while this node serves as leader.
//   - A new member has no vote until it has caught up.
//   - A standby never votes or founds, and no node becomes a standby or ceases to be one.
//   - A member is barred from rejoining before it is removed, and no leader removes itself.
//   - A leader stops serving before it hands over.
//
// Neither type has a socket or a file, so the tests run both against fakes in virtual time.
package members
