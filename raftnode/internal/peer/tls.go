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
	"sync/atomic"
)

const minSecretBytes = 16

// TLS authenticates and encrypts the peer port. A nil *TLS does neither.
type TLS struct{ config atomic.Pointer[tls.Config] }

func newTLS(config *tls.Config) *TLS {
	t := new(TLS)
	t.config.Store(config)
	return t
}

// Replace makes new connections use the settings of next.
func (t *TLS) Replace(next *TLS) { t.config.Store(next.config.Load()) }

// TLSFromCertificate admits peers whose certificates come from an authority. A dialled peer's certificate must also
// name the dialled host.
func TLSFromCertificate(cert tls.Certificate, authority *x509.CertPool) *TLS {
	return newTLS(&tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{cert}, SessionTicketsDisabled: true,
		RootCAs: authority, ClientCAs: authority, ClientAuth: tls.RequireAndVerifyClientCert,
	})
}

func keyFromSecret(secret string) (ed25519.PrivateKey, error) {
	if len(secret) < minSecretBytes {
		return nil, fmt.Errorf("the peer secret is shorter than %d bytes; make one with: openssl rand -hex 32", minSecretBytes)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("incrd peer key"), 1<<16, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// TLSFromSecrets admits peers that know a secret, from which every member derives the same key. The key of a second
// secret, unless that is empty, is accepted too, so that members can change secrets one by one.
func TLSFromSecrets(secret, second string) (*TLS, error) {
	key, err := keyFromSecret(secret)
	if err != nil {
		return nil, err
	}
	secondKey := key
	if second != "" {
		if secondKey, err = keyFromSecret(second); err != nil {
			return nil, fmt.Errorf("--old-peer-secret-file: %w", err)
		}
	}
	template := new(x509.Certificate)
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return newTLS(&tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, ClientAuth: tls.RequireAnyClientCert,
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}},
		// The pinned key replaces the check of names and dates.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			theirs, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
			if !ok || !theirs.Equal(key.Public()) && !theirs.Equal(secondKey.Public()) {
				return errors.New("the peer has another secret; give every member the same --peer-secret-file")
			}
			return nil
		},
	}), nil
}

func (t *TLS) server(conn net.Conn) net.Conn {
	if t == nil {
		return conn
	}
	return tls.Server(conn, t.config.Load())
}

func (t *TLS) client(conn net.Conn, addr string) net.Conn {
	if t == nil {
		return conn
	}
	config := t.config.Load().Clone()
	config.ServerName, _, _ = net.SplitHostPort(addr) // addr is valid, having just been dialled
	return tls.Client(conn, config)
}
