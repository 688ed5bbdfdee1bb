// Package peer is the peer port: how members name, find and authenticate each
// other, and the frames and messages that they exchange.
//
// Every connection begins with a [Hello] that states its purpose. A control
// connection is open to any node that passes TLS, since a blank node must be able
// to ask and to be asked. Raft and forwarding are admitted only if the dialler
//
//   - means this very node, in this very cluster,
//   - has not been removed from it,
//   - is a process that has been let in, as this one must be too, and
//   - reads the active data format, and speaks one that this release reads.
//
// Every hello, request and response carries its sender's [Standing], which the other
// end's [Witness] judges before anything else sees the message.
//
// Members of different releases share a cluster, so a message may gain fields,
// but no field, verb or frame may change its name or meaning.
package peer
