// Package forward carries calls from a follower to the leader, and the replies back.
//
// A [Client] multiplexes all of a follower's calls over one link, which is tied to one leader and one Raft term. A
// [Server] is the leader's end. Together they promise:
//
//   - Every call is finished exactly once. ErrNoLeader means that the call has not run and never will. In any doubt the
//     error is ErrUnknown.
//   - A call is finished by its deadline, and the link never touches the call afterwards.
//   - A call runs only in the Raft term of the link that carried it.
//   - A follower's newer link carries nothing until the older link is cut off, so a late frame never runs after its
//     retry.
//
// Nothing here retries. Both ends reuse their calls and buffers.
package forward
