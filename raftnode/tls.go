package raftnode

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

// PeerTLS authenticates and encrypts the peer port.
type PeerTLS peer.TLS

// PeerTLSFromCertificate admits peers whose certificates come from an
// authority. A dialled peer's must also name the host that was dialled.
func PeerTLSFromCertificate(cert tls.Certificate, authority *x509.CertPool) *PeerTLS {
	return (*PeerTLS)(peer.TLSFromCertificate(cert, authority))
}

// PeerTLSFromSecret admits peers that know a secret, of at least 16 bytes.
func PeerTLSFromSecret(secret string) (*PeerTLS, error) { return PeerTLSFromSecrets(secret, "") }

// PeerTLSFromSecrets also admits peers that use a second secret, unless that is empty.
func PeerTLSFromSecrets(secret, second string) (*PeerTLS, error) {
	t, err := peer.TLSFromSecrets(secret, second)
	return (*PeerTLS)(t), err
}

// Replace makes new connections use the settings of next. Open ones go on.
func (t *PeerTLS) Replace(next *PeerTLS) { (*peer.TLS)(t).Replace((*peer.TLS)(next)) }
