package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Node is the settings of one incrd serve, and its latest process. The
// settings may be changed before any Start.
type Node struct {
	*Process
	Options
	Name, Dir                              string
	Addr, PeerAddr, SentinelAddr, HTTPAddr string
	Join                                   []string
	Standby                                bool
	// Log has the output of all its processes.
	Log *Log

	t T
}

// Options are the settings that a cluster's nodes share.
type Options struct {
	// Password also gives a member a peer secret, unless Flags name one or peer certificates.
	Password string
	// Flags are added to incrd serve, and Env to its environment.
	Flags, Env []string
	// Binary replaces incrd, and takes the same arguments.
	Binary string
	// Dial adjusts the clients that Client returns.
	Dial func(*redis.Options)
}

// NewNode prepares a node. Its log must never show a panic or a data race.
func NewNode(t T, name string, opts Options) *Node {
	t.Helper()
	n := &Node{
		t: t, Options: opts, Name: name, Dir: filepath.Join(t.TempDir(), name), Log: new(Log),
		Addr: FreeAddr(t), PeerAddr: FreeAddr(t), SentinelAddr: FreeAddr(t), HTTPAddr: FreeAddr(t),
	}
	t.Cleanup(func() {
		log := n.Log.String()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "goroutine ") {
			t.Errorf("%s printed a stack trace:\n%s", n.Name, log)
		} else if t.Failed() {
			t.Logf("the log of %s ends:\n%s", n.Name, log[max(len(log)-6000, 0):])
		}
	})
	return n
}

// Args are the node's arguments to incrd.
func (n *Node) Args() []string {
	args := []string{
		"serve", "--name", n.Name, "--data", n.Dir, "--listen", n.Addr, "--peer-listen", n.PeerAddr,
		"--sentinel", n.SentinelAddr, "--http", n.HTTPAddr, "--password", n.Password,
	}
	if len(n.Join) > 0 {
		args = append(args, "--join", strings.Join(n.Join, ","))
	}
	if n.Standby {
		args = append(args, "--standby")
	}
	if n.Password != "" && len(n.Join) > 0 && !slices.ContainsFunc(n.Flags, guardsPeerPort) {
		args = append(args, "--peer-secret-file", n.peerSecretFile())
	}
	return slices.Concat(args, n.Flags)
}

func guardsPeerPort(flag string) bool {
	return strings.HasPrefix(flag, "--peer-secret-file") || strings.HasPrefix(flag, "--peer-tls-")
}

// peerSecretFile writes the secret that all members with a password share.
func (n *Node) peerSecretFile() string {
	n.t.Helper()
	path := filepath.Join(n.t.TempDir(), "peer-secret")
	if err := os.WriteFile(path, []byte("the test cluster's peer secret"), 0o600); err != nil {
		n.t.Fatalf("%v", err)
	}
	return path
}

// Launch starts a process without waiting for it. A node that stands alone is
// founded first, if it has never run and has no folder.
func (n *Node) Launch() {
	n.t.Helper()
	if n.Binary == "" {
		n.Binary = Incrd(n.t)
	}
	if _, err := os.Lstat(n.Dir); errors.Is(err, fs.ErrNotExist) && n.Process == nil && len(n.Join) == 0 {
		n.found()
	}
	cmd := command(context.Background(), n.Binary, n.Args()...)
	cmd.Env = append(cmd.Env, n.Env...)
	n.Process = Spawn(n.t, cmd, n.Log)
}

// found runs incrd init --data. A release without that flag founds its cluster as it starts.
func (n *Node) found() {
	n.t.Helper()
	if out, ok := CLIOf(n.t, n.Binary, "init", "--data", n.Dir); !ok && !strings.Contains(out, "unknown flag --data") {
		n.t.Fatalf("founding %s: %s", n.Name, out)
	}
}

// Start starts a process and waits until it answers.
func (n *Node) Start() *Node {
	n.t.Helper()
	n.Launch()
	Eventually(n.t, n.Name+" to answer", func() error {
		if !n.Running() {
			n.t.Fatalf("%s ended at its start:\n%s", n.Name, n.Log)
		}
		_, err := n.Info()
		return err
	})
	return n
}

// Wipe empties the data folder of a node that is not running.
func (n *Node) Wipe() {
	n.t.Helper()
	if err := os.RemoveAll(n.Dir); err != nil {
		n.t.Fatalf("%v", err)
	}
}

func (n *Node) dial() *redis.Client {
	options := &redis.Options{
		Addr: n.Addr, Password: n.Password, MaxRetries: -1, DialerRetries: 1, PoolSize: 64,
		ReadTimeout: Patience, ContextTimeoutEnabled: true, DisableIdentity: true,
	}
	if n.Dial != nil {
		n.Dial(options)
	}
	return redis.NewClient(options)
}

// Client returns a new client that never sends a command twice.
func (n *Node) Client() *redis.Client {
	client := n.dial()
	n.t.Cleanup(func() { _ = client.Close() })
	return client
}

// Info returns the fields of INFO. It gives up soon on a paused node.
func (n *Node) Info() (map[string]string, error) {
	client := n.dial()
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	text, err := client.Info(ctx).Result()
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	return fields, err
}

// Ready returns nil if the node passes /readyz, as a new member does once it has caught up and votes.
func (n *Node) Ready() error { return Probe("http://" + n.HTTPAddr + "/readyz") }

// Probe returns nil if a GET of the URL is answered with 200.
func Probe(url string) error {
	resp, err := (&http.Client{Timeout: Patience}).Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, resp.Status)
	}
	return nil
}

// AwaitInfo waits until a field of INFO has a value.
func (n *Node) AwaitInfo(field, value string) {
	n.t.Helper()
	Eventually(n.t, fmt.Sprintf("%s:%s on %s", field, value, n.Name), func() error {
		info, err := n.Info()
		if err == nil && info[field] != value {
			err = fmt.Errorf("it is %q", info[field])
		}
		return err
	})
}

// AwaitLog waits until the node's log has some text.
func (n *Node) AwaitLog(text string) {
	n.t.Helper()
	Eventually(n.t, fmt.Sprintf("%q in the log of %s", text, n.Name), func() error {
		if !strings.Contains(n.Log.String(), text) {
			return errors.New("it is not there")
		}
		return nil
	})
}
