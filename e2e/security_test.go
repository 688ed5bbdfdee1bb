package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// clientWith connects to an address with a password or token, and TLS unless config is nil.
func clientWith(t *testing.T, addr, secret string, config *tls.Config) *redis.Client {
	client := redis.NewClient(&redis.Options{
		Addr: addr, Password: secret, TLSConfig: config, MaxRetries: -1, DialerRetries: 1, PoolSize: 1, ReadTimeout: testcluster.Patience,
	})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func fetchBody(t *testing.T, url string, config *tls.Config) (string, error) {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	succeeds(t, err)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func TestTLSCoversEveryClientPort(t *testing.T) {
	t.Parallel()
	authority, stranger := testcluster.NewAuthority(t), testcluster.NewAuthority(t)
	cert, ours, theirs := authority.Issue(), authority.Issue(), stranger.Issue()
	trusting := &tls.Config{RootCAs: authority.Pool}
	certified := &tls.Config{RootCAs: authority.Pool, Certificates: []tls.Certificate{ours.Certificate}}
	node := testcluster.Alone(t, testcluster.Options{
		Flags: []string{"--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile},
		Dial:  func(o *redis.Options) { o.TLSConfig = certified },
	})
	admits := func(who string, config *tls.Config, want bool) {
		t.Helper()
		scheme := "https://"
		if config == nil {
			scheme = "http://"
		}
		_, httpErr := fetchBody(t, scheme+node.HTTPAddr+"/livez", config)
		for port, err := range map[string]error{
			"RESP":     clientWith(t, node.Addr, "", config).Incr(t.Context(), "orders").Err(),
			"Sentinel": clientWith(t, node.SentinelAddr, "", config).Do(t.Context(), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "incrd").Err(),
			"HTTP":     httpErr,
		} {
			if (err == nil) != want {
				t.Errorf("%s on the %s port: want admitted=%t, got error %v", who, port, want, err)
			}
		}
	}
	admits("a client with TLS", trusting, true)
	admits("a client without TLS", nil, false)
	status := []string{"status", "--addr", node.Addr}
	mentions(t, testcluster.MustCLI(t, append(status, "--tls-ca", authority.File)...), "leader")
	failsInOneLine(t, status, "cannot talk to", "--tls")
	failsInOneLine(t, append(status, "--tls-ca", stranger.File), "unknown authority", "--tls")

	node.Stop()
	node.Flags = append(node.Flags, "--tls-ca", authority.File)
	node.Start()
	admits("a client with a certificate", certified, true)
	admits("a client without one", trusting, false)
	admits("a client with another authority's", &tls.Config{
		RootCAs:              authority.Pool,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &theirs.Certificate, nil },
	}, false)
	failsInOneLine(t, append(status, "--tls-ca", authority.File), "cannot talk to", "--tls")
	testcluster.MustCLI(t, append(status, "--tls-ca", authority.File, "--tls-cert", ours.CertFile, "--tls-key", ours.KeyFile)...)
	expect(t, node.Client(), "GET orders", "2")
}

func TestBadCredentialsFailInOneLine(t *testing.T) {
	t.Parallel()
	authority := testcluster.NewAuthority(t)
	good, other := authority.Issue(), authority.Issue()
	expired := authority.Issue(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
	early := authority.Issue(func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) })
	text, missing := fileWith(t, "hunter2\n"), filepath.Join(t.TempDir(), "missing")
	node := testcluster.NewNode(t, "n1", testcluster.Options{})
	node.Join = []string{node.PeerAddr}
	_, peerPort, _ := net.SplitHostPort(node.PeerAddr)
	for want, flags := range map[string][]string{
		"both --tls-cert and --tls-key":     {"--tls-cert", good.CertFile},
		"cannot read --tls-key":             {"--tls-cert", good.CertFile, "--tls-key", missing},
		"private key does not match":        {"--tls-cert", good.CertFile, "--tls-key", other.KeyFile},
		"not a PEM certificate and its key": {"--tls-cert", text, "--tls-key", text},
		"expired on":                        {"--tls-cert", expired.CertFile, "--tls-key", expired.KeyFile},
		"is not valid until":                {"--tls-cert", early.CertFile, "--tls-key", early.KeyFile},
		"holds no PEM certificate":          {"--tls-cert", good.CertFile, "--tls-key", good.KeyFile, "--tls-ca", text},
		"needs --peer-tls-ca":               {"--peer-tls-cert", good.CertFile, "--peer-tls-key", good.KeyFile},
		"keep one kind":                     {"--peer-tls-ca", authority.File, "--peer-secret-file", text},
		"shorter than 16 bytes":             {"--peer-secret-file", text},
		"is empty; write the secret":        {"--password-file", fileWith(t, "\n")},
		"is UTF-16":                         {"--password-file", fileWith(t, "\xff\xfea\x00")},
		"--password and --password-file":    {"--password", "hunter2", "--password-file", text},
		"needs a present password":          {"--old-password-file", text},
		"needs a present secret":            {"--old-peer-secret-file", text},
		"cannot read --old-password-file":   {"--password-file", text, "--old-password-file", missing},
		"--password=SECRET":                 {"--password", "-hunter2"},
		// This is refused before anything is bound.
		"is open to other hosts; set --peer-secret-file": {"--peer-listen", ":" + peerPort, "--peer-advertise", node.PeerAddr},
	} {
		if out := failsInOneLine(t, append(node.Args(), flags...), want); strings.Contains(out, "hunter2") {
			t.Errorf("a secret is shown: %s", out)
		}
	}
	if _, err := os.Stat(node.Dir); err == nil {
		t.Fatal("a refused start left a data folder behind")
	}
}

// keepsOut starts a node with other peer flags, which must never become a member.
func keepsOut(t *testing.T, c *testcluster.Cluster, flags []string, cause string) {
	t.Helper()
	outsider := testcluster.NewNode(t, "outsider", testcluster.Options{Flags: slices.Concat(unhurried.Flags, flags)})
	outsider.Join = []string{c.Nodes[0].PeerAddr}
	outsider.Start()
	failsInOneLine(t, []string{"init", "--addr", outsider.Addr}, "cannot reach "+c.Nodes[0].PeerAddr, cause)
	outsider.AwaitInfo("raft_role", "waiting")
	awaitVoters(t, c.Nodes...)
	outsider.Stop()
}

func TestPeerSecretAdmitsOnlyThoseWhoKnowIt(t *testing.T) {
	t.Parallel()
	const secret = "a secret of more than sixteen bytes"
	c := testcluster.New(t, 2, unhurried)
	// Editors differ in how they end a file.
	for i, ending := range []string{"", "\r\n"} {
		c.Nodes[i].Flags = append([]string{"--peer-secret-file", fileWith(t, secret+ending)}, unhurried.Flags...)
	}
	expect(t, c.Found().Follower().Client(), "INCR orders", "1")
	keepsOut(t, c, []string{"--peer-secret-file", fileWith(t, secret+"!")}, "the peer has another secret")
	keepsOut(t, c, nil, "has the same --peer-secret-file")

	open := testcluster.Start(t, 1, unhurried)
	keepsOut(t, open, []string{"--peer-secret-file", fileWith(t, secret)}, "has the same --peer-secret-file")
}

func peerTLS(cert testcluster.Certificate, authorityFile string) []string {
	return []string{"--peer-tls-cert", cert.CertFile, "--peer-tls-key", cert.KeyFile, "--peer-tls-ca", authorityFile}
}

func TestPeerCertificatesAdmitOnlyTheAuthoritysOwn(t *testing.T) {
	t.Parallel()
	authority, stranger := testcluster.NewAuthority(t), testcluster.NewAuthority(t)
	// As is usual, the certificates name hosts and no IP.
	c := testcluster.New(t, 2, unhurried)
	var join []string
	for _, node := range c.Nodes {
		node.PeerAddr = strings.Replace(node.PeerAddr, "127.0.0.1", "localhost", 1)
		node.Flags = append(peerTLS(authority.Issue(func(c *x509.Certificate) { c.IPAddresses = nil }), authority.File), unhurried.Flags...)
		join = append(join, node.PeerAddr)
	}
	c.Nodes[0].Join, c.Nodes[1].Join = join, join
	expect(t, c.Found().Follower().Client(), "INCR orders", "1")
	keepsOut(t, c, peerTLS(stranger.Issue(), authority.File), "--peer-tls")
	keepsOut(t, c, peerTLS(authority.Issue(), stranger.File), "unknown authority")
	keepsOut(t, c, nil, "--peer-tls flags")
}

func TestPeerAuthorityChangesWithRollingRestarts(t *testing.T) {
	t.Parallel()
	old, next := testcluster.NewAuthority(t), testcluster.NewAuthority(t)
	both := fileWith(t, string(contentOf(t, old.File))+string(contentOf(t, next.File)))
	oldCert, nextCert := old.Issue(), next.Issue()
	c := testcluster.Start(t, 3, testcluster.Options{Flags: append(peerTLS(oldCert, old.File), unhurried.Flags...)})
	stream := streamOrders(t, c.Nodes...)
	for _, flags := range [][]string{peerTLS(oldCert, both), peerTLS(nextCert, both), peerTLS(nextCert, next.File)} {
		for _, node := range c.Nodes {
			node.Flags = slices.Concat(flags, unhurried.Flags)
			stream.flowsPastRestart(c, node)
		}
	}
	stream.endsUnbroken()
	keepsOut(t, c, peerTLS(oldCert, both), "--peer-tls")
}

func TestTokensAreLimitedOnEveryPath(t *testing.T) {
	t.Parallel()
	const password, token = "the-full-password", "the-shop-token"
	c := testcluster.Start(t, 3, testcluster.Options{Password: password, Flags: unhurried.Flags})
	admin := c.Leader().Client()
	for _, command := range []string{
		"SEQ.RULE SET shop:local MODE local", "SEQ.RULE SET bank:local MODE local", "SEQ.RULE SET shop:* REWIND allow",
		"SNOWFLAKE.CREATE shop:flakes LAYOUT twitter WORKER 1", "SEQ.TOKEN ADD " + token + " shop:*",
	} {
		expect(t, admin, command, "OK")
	}
	var holders []*redis.Client
	for _, node := range c.Nodes {
		// Both local keys now have ranges on this node, and need no leader.
		number(t, node.Client(), "INCR bank:local")
		number(t, node.Client(), "INCR shop:local")
		mentions(t, do(t, clientWith(t, node.Addr, "", nil), "INCR shop:a"), "NOAUTH")
		mentions(t, do(t, clientWith(t, node.Addr, token+"x", nil), "INCR shop:a"), "WRONGPASS")
		holder := clientWith(t, node.Addr, token, nil)
		holders = append(holders, holder)
		for _, command := range []string{"INCR shop:a", "INCRBY shop:a 2", "GET shop:a", "SEQ.NEXT shop:a ONCE r", "INCR shop:local", "SNOWFLAKE shop:flakes"} {
			number(t, holder, command)
		}
		for _, command := range []string{
			"INCR bank:a", "GET bank:a", "MGET shop:a bank:a", "INCR bank:local", "SEQ.NEXT bank:local", "SEQ.RANGE bank:a 5", "SEQ.INFO bank:local",
			"WATCH bank:a", "SNOWFLAKE", "SNOWFLAKE twitter", "SNOWFLAKE.DECODE 1", "SNOWFLAKE.CREATE shop:x LAYOUT twitter",
			"SET shop:a 0", "DECR shop:a", "INCRBY shop:a -1", "DEL shop:a", "EXPIRE shop:a 1", "SEQ.DROP shop:a", "SEQ.RAISE shop:a 99",
			"DBSIZE", "FLUSHALL", "SEQ.FLOOR 0", "SEQ.RULE SET shop:a MAX 1", "SEQ.TOKEN ADD " + token + " *", "SEQ.TOKEN LIST",
			"RAFT.STATUS", "RAFT.TRANSFER", "RAFT.REMOVE n1", "RAFT.BACKUP START", "RAFT.INIT",
		} {
			if reply := do(t, holder, command); !strings.HasPrefix(reply, "NOPERM") {
				t.Errorf("%s on %s: got %q, want NOPERM", command, node.Name, reply)
			}
		}
		expect(t, holder, "KEYS *local", "[shop:local]")
		expect(t, holder, "SCAN 0 MATCH *local COUNT 100", "[0 [shop:local]]")
		expect(t, holder, "MULTI", "OK")
		expect(t, holder, "INCR shop:multi", "QUEUED")
		do(t, holder, "INCR bank:a")
		if reply := do(t, holder, "EXEC"); !strings.Contains(reply, "NOPERM") && !strings.HasPrefix(reply, "EXECABORT") {
			t.Errorf("a block with a foreign key on %s: got %q", node.Name, reply)
		}
		expect(t, admin, "EXISTS bank:a shop:multi", "0")
	}
	failsInOneLine(t, []string{"backup", filepath.Join(t.TempDir(), "b"), "--addr", c.Nodes[0].Addr, "--password", token}, "NOPERM")

	expect(t, admin, "SEQ.TOKEN DEL "+token, "1")
	for i, holder := range holders {
		mentions(t, do(t, holder, "INCR shop:a"), "NOPERM")
		// A node checks local keys against its own copy, which lags by a heartbeat.
		testcluster.Eventually(t, "the revocation to reach local keys", func() error {
			if reply := do(t, holder, "INCR shop:local"); !strings.HasPrefix(reply, "NOPERM") {
				return fmt.Errorf("got %q", reply)
			}
			return nil
		})
		mentions(t, do(t, clientWith(t, c.Nodes[i].Addr, token, nil), "PING"), "WRONGPASS")
	}
}

func TestSecretsAreNeverShownOrStored(t *testing.T) {
	t.Parallel()
	const password, token, peerSecret, typo = "secret-password", "secret-token", "secret-of-the-peers", "secret-typo"
	c := testcluster.Start(t, 2, testcluster.Options{
		Password: password, Flags: append([]string{"--log-level", "debug", "--peer-secret-file", fileWith(t, peerSecret)}, brisk.Flags...),
	})
	node := c.Follower()
	admin, backup := node.Client(), filepath.Join(t.TempDir(), "backup")
	expect(t, admin, "SEQ.TOKEN ADD "+token+" shop:*", "OK")
	number(t, clientWith(t, node.Addr, token, nil), "INCR shop:a")
	shown := []string{
		do(t, clientWith(t, node.Addr, typo, nil), "PING"), do(t, clientWith(t, node.SentinelAddr, password, nil), "INFO"),
		failsInOneLine(t, []string{"status", "--addr", node.Addr, "--password", typo}, "refused the password"),
		testcluster.MustCLI(t, "status", "--json", "--addr", node.Addr, "--password-file", fileWith(t, "\ufeff"+password+"\n")),
		testcluster.MustCLI(t, "backup", backup, "--addr", node.Addr, "--password", password),
		string(contentOf(t, backup)),
	}
	for _, command := range []string{"INFO", "INFO everything", "CONFIG GET *", "CONFIG GET requirepass", "CLIENT LIST", "SEQ.TOKEN LIST"} {
		shown = append(shown, do(t, admin, command))
	}
	mentions(t, shown[len(shown)-1], "shop:*")
	for _, path := range []string{"/", "/metrics"} {
		page, err := fetchBody(t, "http://:"+password+"@"+node.HTTPAddr+path, nil)
		succeeds(t, err)
		shown = append(shown, page)
	}
	for _, node := range c.Nodes {
		node.Stop()
		shown = append(shown, node.Log.String())
		for _, file := range []string{"identity", "raft.db", "counters.db"} {
			shown = append(shown, string(contentOf(t, filepath.Join(node.Dir, file))))
		}
	}
	for _, text := range shown {
		for _, secret := range []string{password, token, peerSecret, typo} {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("a secret is in %q", text[max(at-80, 0):at+len(secret)])
			}
		}
	}
}
