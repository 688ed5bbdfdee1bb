package client_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestTLSReachesNodesAndSentinels(t *testing.T) {
	// httptest has a certificate for loopback, and a client that trusts it.
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	cert, trust := donor.TLS.Certificates[0], donor.Client().Transport.(*http.Transport).TLSClientConfig
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	path := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(path, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	node := testcluster.Alone(t, testcluster.Options{
		Flags: []string{"--tls-cert", path, "--tls-key", path}, Dial: func(o *redis.Options) { o.TLSConfig = trust },
	})
	direct := next(t, connect(t, client.Options{Addrs: []string{node.Addr}, TLS: trust}).NewCounter("k"))
	discovered := next(t, connect(t, client.Options{Addrs: []string{node.SentinelAddr}, MasterName: "incrd", TLS: trust}).NewCounter("k"))
	if direct != 1 || discovered != 101 {
		t.Fatalf("the first IDs are %d and %d", direct, discovered)
	}
}
