package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// webClient takes a new connection for each request, so net/http never sends one twice.
var webClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: testcluster.Patience}

type webReply struct {
	status int
	body   string
	header http.Header
}

// webRequest sends a line such as "GET /livez". A third word is a form, and the
// headers are lines too.
func webRequest(node *testcluster.Node, line string, headers ...string) (webReply, error) {
	words := append(strings.Fields(line), "")
	req, err := http.NewRequest(words[0], "http://"+node.HTTPAddr+words[1], strings.NewReader(words[2]))
	if err != nil {
		return webReply{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	req.Host = req.Header.Get("Host") // if it is empty, the address serves
	reply, err := webClient.Do(req)
	if err != nil {
		return webReply{}, err
	}
	body, err := io.ReadAll(reply.Body)
	return webReply{reply.StatusCode, string(body), reply.Header}, errors.Join(err, reply.Body.Close())
}

// webBody requires a status, and a reply that no cache may keep.
func webBody(t *testing.T, node *testcluster.Node, line string, status int, headers ...string) string {
	t.Helper()
	reply, err := webRequest(node, line, headers...)
	if err != nil || reply.status != status || reply.header.Get("Cache-Control") != "no-store" {
		t.Fatalf("%.200s %v: got %+v, %v; want an uncached %d", line, headers, reply, err, status)
	}
	return reply.body
}

func expectWeb(t *testing.T, node *testcluster.Node, line, want string) {
	t.Helper()
	if got := webBody(t, node, line, http.StatusOK); got != want {
		t.Fatalf("%.200s: got %.200q, want %.200q", line, got, want)
	}
}

func awaitWeb(t *testing.T, node *testcluster.Node, line string, status int) (body string) {
	t.Helper()
	testcluster.Eventually(t, fmt.Sprintf("%d for %s on %s", status, line, node.Name), func() error {
		reply, err := webRequest(node, line)
		if body = reply.body; err == nil && reply.status != status {
			err = fmt.Errorf("it is %d %s", reply.status, reply.body)
		}
		return err
	})
	return body
}

func bearerHeader(secret string) string { return "Authorization: Bearer " + secret }

func basicHeader(user, password string) string {
	req := httptest.NewRequest(http.MethodGet, "/", nil)
	req.SetBasicAuth(user, password)
	return "Authorization: " + req.Header.Get("Authorization")
}

func TestHTTPOperatorRoutesNeedThePasswordOrATokenThatReadsAll(t *testing.T) {
	t.Parallel()
	const password, token = "the-password", "the-token"
	node := testcluster.Alone(t, testcluster.Options{Password: password, Flags: []string{"--log-level", "debug"}})
	const reader, narrowReader = token + "-that-reads", token + "-that-reads-some"
	configure(t, node.Client(), "SEQ.TOKEN ADD "+token+" *", "SEQ.TOKEN ADD "+reader+" * ACCESS read NAME watch",
		"SEQ.TOKEN ADD "+narrowReader+" o* ACCESS read")
	expect(t, node.Client(), "INCR orders", "1")
	mentions(t, testcluster.MustCLI(t, "status", "--addr", node.Addr, "--password", reader), "leader")
	failsInOneLine(t, []string{"status", "--addr", node.Addr, "--password", narrowReader}, "NOPERM")
	awaitWeb(t, node, "GET /readyz", http.StatusOK)
	expectWeb(t, node, "GET /livez", "ok\n")
	shown := ""
	for _, path := range []string{
		"/", "/page/main.js", "/metrics", "/status/overview", "/status/counters", "/status/decode?id=1&generator=js53",
		"/status/counter?key=orders", "/status/ledger?key=orders", "/status/rankings", "/status/rules", "/status/workers",
	} {
		shown += webBody(t, node, "GET "+path, http.StatusUnauthorized)
		for _, header := range []string{bearerHeader(token), bearerHeader(narrowReader), bearerHeader(""), basicHeader(password, "wrong")} {
			shown += webBody(t, node, "GET "+path, http.StatusUnauthorized, header)
		}
		shown += webBody(t, node, "GET "+path, http.StatusForbidden, bearerHeader(token), "X-Requested-With: fetch")
		shown += webBody(t, node, "GET "+path, http.StatusOK, bearerHeader(password))
		shown += webBody(t, node, "GET "+path, http.StatusOK, bearerHeader(reader))
		shown += webBody(t, node, "GET "+path, http.StatusOK, basicHeader("anyone", password))
		webBody(t, node, "POST "+path, http.StatusMethodNotAllowed, bearerHeader(password))
	}
	webBody(t, node, "GET /tinyid/id/nextId?bizType=missing&token="+token, http.StatusOK)
	webBody(t, node, "GET /api/segment/get/orders?token="+reader, http.StatusForbidden)
	webBody(t, node, "GET /api/snowflake/get/orders?token="+reader, http.StatusForbidden)
	webBody(t, node, "GET /api/segment/get/missing?token="+token, http.StatusInternalServerError)
	node.Stop()
	if shown += node.Log.String(); strings.Contains(shown, password) || strings.Contains(shown, token) {
		t.Fatalf("a secret is shown in:\n%s", shown)
	}
}

func TestHTTPLimits(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--max-clients", "8"}})
	long := strings.Repeat("x", 24<<10)
	mentions(t, webBody(t, node, "POST /tinyid/id/nextId token="+long, http.StatusRequestEntityTooLarge), "16 KiB")
	if reply, err := webRequest(node, "GET /livez", "Cookie: "+long); reply.status != http.StatusRequestHeaderFieldsTooLarge {
		t.Fatalf("a long header: %+v, %v", reply, err)
	}

	api := newV1Client(t, node)
	var held []net.Conn
	for range 8 {
		testcluster.Eventually(t, "a connection within the limit", func() error {
			conn, err := net.Dial("tcp", node.HTTPAddr)
			if err != nil {
				return err
			}
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = io.WriteString(conn, "GET /livez HTTP/1.1\r\nHost: incrd\r\n\r\n")
			reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				return err
			}
			if _ = reply.Body.Close(); reply.Close {
				return errors.New("an earlier one has yet to close")
			}
			held = append(held, conn)
			return nil
		})
	}
	mentions(t, webBody(t, node, "GET /metrics", http.StatusServiceUnavailable), "--max-clients")
	api.fails("POST /v1/uuids", http.StatusServiceUnavailable, "busy")
	expectWeb(t, node, "GET /livez", "ok\n")
	_ = held[0].Close()
	awaitWeb(t, node, "GET /metrics", http.StatusOK)
}

func TestHTTPUsesTheClientCertificate(t *testing.T) {
	t.Parallel()
	// httptest has a certificate for loopback, and a client that trusts it.
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	trust := donor.Client().Transport.(*http.Transport).TLSClientConfig
	node := testcluster.Alone(t, testcluster.Options{
		Flags: webTLSFlags(t, donor.TLS.Certificates[0]), Dial: func(o *redis.Options) { o.TLSConfig = trust },
	})
	reply, err := donor.Client().Get("https://" + node.HTTPAddr + "/api/snowflake/get/k")
	if err != nil || reply.StatusCode != http.StatusOK || reply.Body.Close() != nil {
		t.Fatalf("over TLS: %+v, %v", reply, err)
	}
	if plain, err := webRequest(node, "GET /livez"); err == nil && plain.status != http.StatusBadRequest {
		t.Fatalf("without TLS: %+v", plain)
	}
	if node.Stop(); strings.Contains(node.Log.String(), "handshake") {
		t.Fatalf("a client's mistake is in the log:\n%s", node.Log)
	}
}

func webTLSFlags(t *testing.T, cert tls.Certificate) []string {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	path := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(path, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	return []string{"--tls-cert", path, "--tls-key", path}
}
