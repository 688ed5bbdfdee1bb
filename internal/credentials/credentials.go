// Package credentials reads passwords, secrets and certificates for the server and the subcommands, and checks
// passwords.
package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const maxFileBytes = 1 << 20

// Flags are the password and TLS flags that the server and its clients share.
type Flags struct {
	Password     string `help:"The cluster's password. Other users can see it in ps, so prefer --password-file." placeholder:"SECRET"`
	PasswordFile string `help:"File that holds the password. A final line end is ignored." placeholder:"FILE"`
	TLSCert      string `name:"tls-cert" help:"PEM certificate to present." placeholder:"FILE"`
	TLSKey       string `name:"tls-key" help:"PEM key of that certificate." placeholder:"FILE"`
	TLSCA        string `name:"tls-ca" help:"PEM authority that the other end's certificate must come from." placeholder:"FILE"`
}

// ReadPassword returns the password, or "" if there is none.
func (f *Flags) ReadPassword() (string, error) {
	switch {
	case f.PasswordFile == "":
		return f.Password, nil
	case f.Password != "":
		return "", errors.New("both --password and --password-file are set; keep one")
	default:
		return ReadSecret("--password-file", f.PasswordFile)
	}
}

// ServerTLS returns nil unless a certificate is set. With an authority, clients must present certificates too.
func (f *Flags) ServerTLS() (*tls.Config, error) {
	if f.TLSCert == "" && f.TLSKey == "" && f.TLSCA == "" {
		return nil, nil
	}
	cert, err := ReadCertificate("--tls", f.TLSCert, f.TLSKey)
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{cert}}
	if err == nil && f.TLSCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = ReadAuthority("--tls-ca", f.TLSCA)
	}
	return config, err
}

// ClientTLS returns nil unless enabled or a TLS flag is set.
func (f *Flags) ClientTLS(enabled bool) (config *tls.Config, err error) {
	if !enabled && f.TLSCert == "" && f.TLSKey == "" && f.TLSCA == "" {
		return nil, nil
	}
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if f.TLSCert != "" || f.TLSKey != "" {
		config.Certificates = make([]tls.Certificate, 1)
		config.Certificates[0], err = ReadCertificate("--tls", f.TLSCert, f.TLSKey)
	}
	if err == nil && f.TLSCA != "" {
		config.RootCAs, err = ReadAuthority("--tls-ca", f.TLSCA)
	}
	return config, err
}

func readFile(flag, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; check the path and its permissions", flag, err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil || len(data) > maxFileBytes {
		return nil, fmt.Errorf("cannot read %s %s; give a regular file of at most 1 MiB", flag, path)
	}
	return data, nil
}

// ReadSecret reads a file with one secret, and strips the byte order mark and line ends that editors add.
func ReadSecret(flag, path string) (string, error) {
	secret, err := ReadSpareSecret(flag, path)
	if err == nil && secret == "" {
		err = fmt.Errorf("%s %s is empty; write the secret into it", flag, path)
	}
	return secret, err
}

// ReadSpareSecret is ReadSecret, but returns "" for an empty path or file.
func ReadSpareSecret(flag, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	data, err := readFile(flag, path)
	if err != nil {
		return "", err
	}
	secret := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	if strings.HasPrefix(secret, "\xff\xfe") || strings.HasPrefix(secret, "\xfe\xff") {
		return "", fmt.Errorf("%s %s is UTF-16; save it as UTF-8", flag, path)
	}
	return secret, nil
}

// ReadCertificate reads the files of the flags prefix-cert and prefix-key.
func ReadCertificate(prefix, certPath, keyPath string) (cert tls.Certificate, err error) {
	if certPath == "" || keyPath == "" {
		return cert, fmt.Errorf("TLS needs both %[1]s-cert and %[1]s-key", prefix)
	}
	certPEM, err := readFile(prefix+"-cert", certPath)
	if err != nil {
		return cert, err
	}
	keyPEM, err := readFile(prefix+"-key", keyPath)
	if err != nil {
		return cert, err
	}
	if cert, err = tls.X509KeyPair(certPEM, keyPEM); err != nil {
		return cert, fmt.Errorf("%[1]s-cert %[2]s and %[1]s-key %[3]s are not a PEM certificate and its key (%[4]w); replace them",
			prefix, certPath, keyPath, err)
	}
	if end := cert.Leaf.NotAfter; time.Now().After(end) {
		return cert, fmt.Errorf("the certificate in %s-cert %s expired on %s; renew it", prefix, certPath, end.Format(time.DateOnly))
	}
	if start := cert.Leaf.NotBefore; time.Now().Before(start) {
		return cert, fmt.Errorf("the certificate in %s-cert %s is not valid until %s; check this machine's clock",
			prefix, certPath, start.Format(time.RFC3339))
	}
	return cert, nil
}

// ReadAuthority reads the certificates to trust.
func ReadAuthority(flag, path string) (*x509.CertPool, error) {
	data, err := readFile(flag, path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s %s holds no PEM certificate; give the authority's", flag, path)
	}
	return pool, nil
}
