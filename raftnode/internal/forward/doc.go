// Package forward carries calls from a follower to the leader, and their replies back.
//
// A [Client] multiplexes all of a follower's calls over one link, which is tied to
// one leader and one Raft term. A [Server] is the leader's end. Together they promise:
//
//   - Every call is finished once. ErrNoLeader means that it has not run and never
//     will; where that is in doubt, it gets ErrUnknown.
//   - That is at its deadline at the latest, and the link never touches it afterwards.
//   - A call runs only in the Raft term of the link that carried it.
//   - A follower's newer link cuts off its older one before it carries anything, so a
//     late frame never runs after its retry.
//
// Nothing here retries. Both ends reuse their calls and buffers.
package forward
