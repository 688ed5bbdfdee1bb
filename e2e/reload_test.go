package e2e

import (
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// reload sends SIGHUP, and returns the line that the node logs about it.
func reload(t *testing.T, node *testcluster.Node) (line string) {
	t.Helper()
	before := len(node.Log.String())
	node.Signal(syscall.SIGHUP)
	testcluster.Eventually(t, "a reload", func() error {
		for line = range strings.Lines(node.Log.String()[before:]) {
			if strings.Contains(line, "passwords and certificates") {
				return nil
			}
		}
		return errors.New("none is logged")
	})
	return line
}

// rewrite gives a file the contents of others.
func rewrite(t *testing.T, path string, sources ...string) {
	t.Helper()
	var content []byte
	for _, source := range sources {
		content = append(content, contentOf(t, source)...)
	}
	succeeds(t, os.WriteFile(path, content, 0o600))
}

func TestPasswordsRotateOnEveryPort(t *testing.T) {
	t.Parallel()
	current, old := fileWith(t, "first\n"), fileWith(t, "")
	node := testcluster.Alone(t, testcluster.Options{
		Flags: []string{"--password-file", current, "--old-password-file", old}, Dial: func(o *redis.Options) { o.Password = "first" },
	})
	veteran := resptest.Dial(t, node.Addr)
	veteran.Expect("AUTH first", "+OK")
	for _, step := range []struct {
		current, old, logged string
		accepted             []string
	}{
		{"first", "", "changed=nothing", []string{"first"}},
		{"first", "second", "changed=old-password-file", []string{"first", "second"}},
		{"", "third", "is empty; write the secret", []string{"first", "second"}},
		{"second", "first", "changed=password-file,old-password-file", []string{"first", "second"}},
		{"second", "\n", "changed=old-password-file", []string{"second"}},
	} {
		rewrite(t, current, fileWith(t, step.current))
		rewrite(t, old, fileWith(t, step.old))
		mentions(t, reload(t, node), step.logged)
		for _, password := range []string{"first", "second", "third", ""} {
			reply, status := "-WRONGPASS …", http.StatusUnauthorized
			if slices.Contains(step.accepted, password) {
				reply, status = "+OK", http.StatusOK
			}
			resptest.Dial(t, node.Addr).Expect(`AUTH "`+password+`"`, reply)
			webBody(t, node, "GET /metrics", status, bearerHeader(password))
			webBody(t, node, "GET /api/snowflake/get/k", status, basicHeader("any", password))
		}
		veteran.Expect("INCR orders", ":…")
	}
}

func TestClientCertificatesReloadAllOrNothing(t *testing.T) {
	t.Parallel()
	old, next := testcluster.NewAuthority(t), testcluster.NewAuthority(t)
	served, renewed, authority := old.Issue(), next.Issue(), fileWith(t, string(contentOf(t, old.File)))
	trusting := func(server, own *testcluster.Authority) *tls.Config {
		return &tls.Config{
			RootCAs: server.Pool, Certificates: []tls.Certificate{own.Issue().Certificate}, ClientSessionCache: tls.NewLRUClientSessionCache(1),
		}
	}
	oldClient, mixedClient, newClient := trusting(old, old), trusting(next, old), trusting(next, next)
	node := testcluster.Alone(t, testcluster.Options{
		Flags: []string{"--tls-cert", served.CertFile, "--tls-key", served.KeyFile, "--tls-ca", authority},
		Dial:  func(o *redis.Options) { o.TLSConfig = oldClient },
	})
	admitsOnly := func(admitted ...*tls.Config) {
		t.Helper()
		for i, config := range []*tls.Config{oldClient, newClient, mixedClient} {
			_, webErr := fetchBody(t, "https://"+node.HTTPAddr+"/livez", config)
			for port, err := range map[string]error{
				"data": clientWith(t, node.Addr, "", config).Ping(t.Context()).Err(), "HTTP": webErr,
				"Sentinel": clientWith(t, node.SentinelAddr, "", config).Ping(t.Context()).Err(),
			} {
				if (err == nil) != slices.Contains(admitted, config) {
					t.Fatalf("client %d on the %s port: %v", i, port, err)
				}
			}
		}
	}
	rewrite(t, authority, old.File, next.File)
	rewrite(t, served.CertFile, renewed.CertFile)
	mentions(t, reload(t, node), "level=ERROR", "private key does not match")
	admitsOnly(oldClient)
	rewrite(t, served.KeyFile, renewed.KeyFile)
	mentions(t, reload(t, node), "changed=tls-cert,tls-ca")
	oldClient.ClientSessionCache = nil // a resumed session needs no certificate of the server
	admitsOnly(mixedClient, newClient)
	rewrite(t, authority, next.File)
	mentions(t, reload(t, node), "changed=tls-ca")
	admitsOnly(newClient) // not even by resuming a session
}

func TestPeerCredentialsRotateByReloads(t *testing.T) {
	t.Parallel()
	// A step has the sources of each flag's file.
	type step [][]string
	old, next := testcluster.NewAuthority(t), testcluster.NewAuthority(t)
	certified := func(cert testcluster.Certificate, authorities ...string) step {
		return step{{cert.CertFile}, {cert.KeyFile}, authorities}
	}
	oldCert, nextCert := old.Issue(), next.Issue()
	a, b := []string{fileWith(t, "the first secret of the peers")}, []string{fileWith(t, "the second secret of the peers")}
	for name, tc := range map[string]struct {
		flags   []string
		steps   []step
		refusal string
	}{
		"secrets": {
			[]string{"--peer-secret-file", "--old-peer-secret-file"}, []step{{a, nil}, {a, b}, {b, a}, {b, nil}}, "first reload every member",
		},
		"certificates": {
			[]string{"--peer-tls-cert", "--peer-tls-key", "--peer-tls-ca"},
			[]step{certified(oldCert, old.File), certified(oldCert, old.File, next.File), certified(nextCert, old.File, next.File), certified(nextCert, next.File)},
			"would refuse this --peer-tls-cert",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			install := func(dir string, s step) (flags []string) {
				for i, flag := range tc.flags {
					rewrite(t, filepath.Join(dir, flag), s[i]...)
					flags = append(flags, flag, filepath.Join(dir, flag))
				}
				return flags
			}
			c, dirs := testcluster.New(t, 2, testcluster.Options{}), []string{t.TempDir(), t.TempDir()}
			for i, node := range c.Nodes {
				node.Flags = install(dirs[i], tc.steps[0])
			}
			c.Found()
			// It has the last step's certificate or secret too soon.
			hasty := slices.Clone(tc.steps[3])
			hasty[len(hasty)-1] = tc.steps[0][len(hasty)-1]
			install(dirs[0], hasty)
			mentions(t, reload(t, c.Nodes[0]), "level=ERROR", tc.refusal)

			// The first node is never restarted, and is a step ahead whenever the second connects anew.
			for _, s := range tc.steps[1:] {
				install(dirs[0], s)
				mentions(t, reload(t, c.Nodes[0]), "level=INFO")
				c.Nodes[1].Kill()
				c.Nodes[1].Start()
				c.Leader()
				install(dirs[1], s)
				mentions(t, reload(t, c.Nodes[1]), "level=INFO")
			}
			outsider := testcluster.NewNode(t, "outsider", testcluster.Options{Flags: install(t.TempDir(), tc.steps[1])})
			outsider.Join = []string{c.Nodes[0].PeerAddr}
			failsInOneLine(t, []string{"init", "--addr", outsider.Start().Addr}, "cannot reach "+c.Nodes[0].PeerAddr)
		})
	}
}

func TestAHangupDuringTheStartKillsNothing(t *testing.T) {
	t.Parallel()
	// Reading its password from a pipe holds the node at the very beginning.
	path := filepath.Join(t.TempDir(), "password")
	succeeds(t, syscall.Mkfifo(path, 0o600))
	node := testcluster.NewNode(t, "n1", testcluster.Options{Flags: []string{"--password-file", path}})
	node.Launch()
	var pipe *os.File
	testcluster.Eventually(t, "the node to open the pipe", func() (err error) {
		pipe, err = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err
	})
	node.Signal(syscall.SIGHUP)
	succeeds(t, os.Rename(fileWith(t, "second"), path))
	_, err := pipe.WriteString("first")
	succeeds(t, errors.Join(err, pipe.Close()))
	node.AwaitLog("changed=password-file")
	node.AwaitLog("msg=listening")
	resptest.Dial(t, node.Addr).Expect("AUTH second", "+OK")
	node.Stop()
}
