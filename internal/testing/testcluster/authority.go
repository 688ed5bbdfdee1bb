package testcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// An Authority issues certificates for one test.
type Authority struct {
	// File has the authority's own certificate, and Pool trusts it.
	File string
	Pool *x509.CertPool

	t    T
	root tls.Certificate
}

// A Certificate is a key pair, both loaded and in PEM files.
type Certificate struct {
	tls.Certificate
	CertFile, KeyFile string
}

// NewAuthority makes an authority that nothing else trusts.
func NewAuthority(t T) *Authority {
	t.Helper()
	a := &Authority{t: t, Pool: x509.NewCertPool()}
	root := a.Issue(func(c *x509.Certificate) {
		c.Subject.CommonName = "test authority " + rand.Text()
		c.IsCA, c.BasicConstraintsValid, c.KeyUsage = true, true, x509.KeyUsageCertSign
	})
	a.File, a.root = root.CertFile, root.Certificate
	a.Pool.AddCert(root.Leaf)
	return a
}

// Issue makes a certificate for servers and clients on loopback, after any adjustments.
func (a *Authority) Issue(adjustments ...func(*x509.Certificate)) Certificate {
	a.t.Helper()
	must := func(err error) {
		if err != nil {
			a.t.Fatalf("issuing a certificate: %v", err)
		}
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, adjust := range adjustments {
		adjust(template)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	signer := a.root
	if signer.Leaf == nil {
		signer = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)
	dir := a.t.TempDir()
	c := Certificate{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	must(os.WriteFile(c.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	must(os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	c.Certificate, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	must(err)
	return c
}
