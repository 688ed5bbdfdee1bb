// Package members decides who is in the cluster, and knows how each member is.
//
// A [Roster] observes. It makes this node's report and surveys the others for theirs,
// which yields their addresses, their data formats and the majority's time in a [Clock].
// It allows a newer format only once every member announces it.
//
// A [Manager] acts. It founds and joins a cluster, and on the leader it changes the
// members and hands leadership over. It keeps these rules:
//
//   - Only Init founds a cluster of running nodes, and it claims all before it bootstraps.
//   - A blank node that members call joins through them, and takes part in no founding.
//   - A process takes no part, and teaches no address, until it has asked the members in reach.
//   - Members change one at a time, and only while this node serves as leader.
//   - A new member has no vote until it has caught up.
//   - A standby is listed as one, and only under a format whose leaders know what that
//     means. It never votes or founds, and no node becomes one or ceases to be one.
//   - A member is barred before it is removed, and no leader removes itself.
//   - A node stands down before it hands over.
//
// Neither has a socket or a file, so both run against fakes in virtual time.
package members
