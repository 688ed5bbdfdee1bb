package server

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/raftnode"
)

// A keyring is the node's passwords, secrets and certificates, as read from their files at one time. The flags alone
// decide which pointers are nil, so a reload never turns a nil pointer into a set one or the reverse.
type keyring struct {
	passwords *credentials.Passwords
	clientTLS *tls.Config
	peerTLS   *raftnode.PeerTLS

	password, oldPassword     string
	peerSecret, oldPeerSecret string
	peerCert                  tls.Certificate
	peerAuthority             *x509.CertPool
}

func (f *Flags) readKeyring() (_ *keyring, err error) {
	k := new(keyring)
	if k.password, err = f.ReadPassword(); err != nil {
		return nil, err
	}
	if f.OldPasswordFile != "" && k.password == "" {
		return nil, errors.New("--old-password-file needs a present password; set --password-file too")
	}
	if k.oldPassword, err = credentials.ReadSpareSecret("--old-password-file", f.OldPasswordFile); err != nil {
		return nil, err
	}
	k.passwords = credentials.NewPasswords(k.password, k.oldPassword)
	if k.clientTLS, err = f.ServerTLS(); err != nil {
		return nil, err
	}
	switch certified := f.PeerTLSCert != "" || f.PeerTLSKey != "" || f.PeerTLSCA != ""; {
	case certified && f.PeerSecretFile != "":
		err = errors.New("both --peer-secret-file and --peer-tls flags are set; keep one kind")
	case f.PeerSecretFile != "":
		err = k.readPeerSecrets(f)
	case f.OldPeerSecretFile != "":
		err = errors.New("--old-peer-secret-file needs a present secret; set --peer-secret-file too")
	case certified:
		err = k.readPeerCertificates(f)
	}
	return k, err
}

func (k *keyring) readPeerSecrets(f *Flags) (err error) {
	if k.peerSecret, err = credentials.ReadSecret("--peer-secret-file", f.PeerSecretFile); err != nil {
		return err
	}
	if k.oldPeerSecret, err = credentials.ReadSpareSecret("--old-peer-secret-file", f.OldPeerSecretFile); err != nil {
		return err
	}
	k.peerTLS, err = raftnode.PeerTLSFromSecrets(k.peerSecret, k.oldPeerSecret)
	return err
}

func (k *keyring) readPeerCertificates(f *Flags) (err error) {
	if f.PeerTLSCA == "" {
		return errors.New("peer TLS needs --peer-tls-ca, to check the other members' certificates")
	}
	if k.peerCert, err = credentials.ReadCertificate("--peer-tls", f.PeerTLSCert, f.PeerTLSKey); err != nil {
		return err
	}
	if k.peerAuthority, err = credentials.ReadAuthority("--peer-tls-ca", f.PeerTLSCA); err != nil {
		return err
	}
	k.peerTLS = raftnode.PeerTLSFromCertificate(k.peerCert, k.peerAuthority)
	return nil
}

// checkPeerPortGuarded refuses an unauthenticated peer port if clients must authenticate, since anyone could bypass the
// client ports by joining the cluster. The rule also applies on loopback, where a password is meant to keep out the
// host's other users.
func (k *keyring) checkPeerPortGuarded() error {
	var credential string
	switch {
	case k.peerTLS != nil:
		return nil
	case k.passwords != nil:
		credential = "the password"
	case k.clientTLS != nil && k.clientTLS.ClientCAs != nil:
		credential = "a client certificate"
	default:
		return nil
	}
	return fmt.Errorf("anyone could join through the peer port, and have full control without %s; give every member the same "+
		"--peer-secret-file, made with openssl rand -hex 32, or the --peer-tls flags, and restart them all", credential)
}

// checkSuccessor refuses a reload that would cut the node off from the other members. Connections that are already open
// would hide the mistake until the next election.
func (k *keyring) checkSuccessor(next *keyring, peerHost string) error {
	if next.peerSecret != k.peerSecret && (next.peerSecret != k.oldPeerSecret || next.oldPeerSecret != k.peerSecret) {
		return errors.New("the other members may not know the new peer secret; " +
			"first reload every member with it in --old-peer-secret-file, and then swap the contents of the two files")
	}
	if k.peerAuthority != nil && k.checkPeerCert(peerHost) == nil {
		if err := next.checkPeerCert(peerHost); err != nil {
			return fmt.Errorf("a member with this --peer-tls-ca would refuse this --peer-tls-cert (%w); replace one of them", err)
		}
	}
	return nil
}

// checkPeerCert verifies the node's own certificate, as a member with the same authorities would.
func (k *keyring) checkPeerCert(host string) error {
	intermediates := x509.NewCertPool()
	for _, der := range k.peerCert.Certificate[1:] {
		cert, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		intermediates.AddCert(cert)
	}
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options := x509.VerifyOptions{DNSName: host, Roots: k.peerAuthority, Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{usage}}
		if _, err := k.peerCert.Leaf.Verify(options); err != nil {
			return err
		}
	}
	return nil
}

// changesTo names the flags whose files have other contents in next.
func (k *keyring) changesTo(next *keyring) (flags []string) {
	note := func(flag string, same bool) {
		if !same {
			flags = append(flags, flag)
		}
	}
	note("password-file", k.password == next.password)
	note("old-password-file", k.oldPassword == next.oldPassword)
	if k.clientTLS != nil {
		note("tls-cert", sameChain(k.clientTLS.Certificates[0], next.clientTLS.Certificates[0]))
		note("tls-ca", k.clientTLS.ClientCAs.Equal(next.clientTLS.ClientCAs))
	}
	note("peer-secret-file", k.peerSecret == next.peerSecret)
	note("old-peer-secret-file", k.oldPeerSecret == next.oldPeerSecret)
	note("peer-tls-cert", sameChain(k.peerCert, next.peerCert))
	note("peer-tls-ca", k.peerAuthority.Equal(next.peerAuthority))
	return flags
}

func sameChain(a, b tls.Certificate) bool {
	return slices.EqualFunc(a.Certificate, b.Certificate, bytes.Equal)
}
