package peer

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
)

const minSecretBytes = 16

// TLS authenticates and encrypts the peer port. A nil *TLS does neither.
type TLS struct{ config *tls.Config }

// TLSFromCertificate admits peers whose certificates come from an
// authority. A dialled peer's must also name the host that was dialled.
func TLSFromCertificate(cert tls.Certificate, authority *x509.CertPool) *TLS {
	return &TLS{&tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{cert}, SessionTicketsDisabled: true,
		RootCAs: authority, ClientCAs: authority, ClientAuth: tls.RequireAndVerifyClientCert,
	}}
}

// TLSFromSecret admits peers that know a secret. Every member derives the
// same key from it, and accepts only that key at the other end.
func TLSFromSecret(secret string) (*TLS, error) {
	if len(secret) < minSecretBytes {
		return nil, fmt.Errorf("the peer secret is shorter than %d bytes; make one with: openssl rand -hex 32", minSecretBytes)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("incrd peer key"), 1<<16, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := new(x509.Certificate)
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return &TLS{&tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, ClientAuth: tls.RequireAnyClientCert,
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}},
		// The pinned key replaces the check of names and dates.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if theirs, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !ok || !theirs.Equal(key.Public()) {
				return errors.New("the peer has another secret; give every member the same --peer-secret-file")
			}
			return nil
		},
	}}, nil
}

func (t *TLS) server(conn net.Conn) net.Conn {
	if t == nil {
		return conn
	}
	return tls.Server(conn, t.config)
}

func (t *TLS) client(conn net.Conn, addr string) net.Conn {
	if t == nil {
		return conn
	}
	config := t.config.Clone()
	config.ServerName, _, _ = net.SplitHostPort(addr) // it has just been dialled
	return tls.Client(conn, config)
}
