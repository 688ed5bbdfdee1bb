package raftnode

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/datadir"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// A BackupState is what a member knows of its cluster's scheduled backups.
type BackupState = peer.BackupState

// A LogStore is the durable part of Raft.
type LogStore = datadir.LogStore

// A Member is a node as the cluster lists it.
type Member = peer.Member

// PeerTLS authenticates and encrypts the peer port.
type PeerTLS = peer.TLS

// RestoreOptions describe a restore.
type RestoreOptions = datadir.RestoreOptions

// A View is who leads, as far as a node knows.
type View = consensus.View

// PeerTLSFromCertificate admits peers whose certificates come from an authority.
func PeerTLSFromCertificate(cert tls.Certificate, authority *x509.CertPool) *PeerTLS {
	return peer.TLSFromCertificate(cert, authority)
}

// PeerTLSFromSecrets admits peers that know a secret, or a second one unless that is empty.
func PeerTLSFromSecrets(secret, second string) (*PeerTLS, error) {
	return peer.TLSFromSecrets(secret, second)
}

// IsRefusal reports whether an error of Init, Transfer or Remove is a member's refusal, and not a failure on the way.
func IsRefusal(err error) bool { return peer.IsRefusal(err) }

// Found makes a folder without data that of a new one-node cluster, and returns the cluster's ID.
func Found(dir string, home site.Site) (cluster string, err error) { return datadir.Found(dir, home) }

// Now reads the monotonic clock and the majority's time.
func (n *Node) Now() pipeline.Instant { return n.clock.Now() }

// View says who leads, as far as this node knows.
func (n *Node) View() *View { return n.views.Current() }

// Init founds a cluster of this node and those in its --join, and returns when
// all are voters. No start ever founds one.
func (n *Node) Init(home site.Site) error { return n.manager.Init(n.ctx, home) }

// Transfer moves leadership to the member with a name, or to any if the name is empty.
func (n *Node) Transfer(name string) error { return n.manager.Transfer(n.ctx, name) }

// Remove takes the member with a name or ID out of the cluster, unless the rest would have no quorum.
func (n *Node) Remove(name string) error { return n.manager.Remove(n.ctx, name) }

// Snapshot takes a snapshot of this node's store and compacts its log.
func (n *Node) Snapshot() error { return n.raft.Snapshot() }

// Epoch is the highest of the store's epochs that this node has applied or been told of.
// The node may serve a local key only from ranges that allow for every change up to that epoch.
func (n *Node) Epoch() int64 { return n.roster.Epoch() }

// AnnounceEpoch tells every member of an epoch, unless this node has already tried to.
// It names the members that did not confirm the epoch in time.
func (n *Node) AnnounceEpoch(epoch int64) (unconfirmed []string) {
	return n.roster.AnnounceEpoch(n.ctx, epoch)
}
