// Package peer is the peer port: how members name, find and authenticate each other, and the frames and messages they
// exchange.
//
// Every connection begins with a [Hello] that states its purpose. A control connection is open to any node that passes
// TLS and reads a served data format, since a blank node must be able to ask and to be asked. A connection for Raft or
// forwarding is admitted only if
//
//   - the dialler means this very node, in this very cluster,
//   - the dialler has not been removed from the cluster,
//   - both processes are at the stage [Running], and
//   - the dialler reads the active data format, and sends a data format that this release reads.
//
// Every hello, request and response describes its sender in a [Process], which the receiver's [Fencer] judges before
// the message is acted on.
//
// Members of different releases share a cluster. So a message may gain fields, but no JSON field, verb or frame may
// change its name or meaning. Some JSON names therefore differ from the Go names.
package peer
