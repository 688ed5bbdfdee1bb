package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/raftnode"
)

// unhurried keeps a busy machine from causing an election, which may skip numbers.
var unhurried = testcluster.Options{Flags: []string{"--election-timeout", "1s"}}

// brisk suits a test that an extra election does no harm.
var brisk = testcluster.Options{Flags: []string{"--election-timeout", "400ms"}}

// failsInOneLine requires a subcommand to fail with one line that has each of the parts.
func failsInOneLine(t *testing.T, args []string, parts ...string) string {
	t.Helper()
	return binaryFailsInOneLine(t, testcluster.Incrd(t), args, parts...)
}

func binaryFailsInOneLine(t *testing.T, binary string, args []string, parts ...string) string {
	t.Helper()
	out, ok := testcluster.CLIOf(t, binary, args...)
	if ok || !strings.HasPrefix(out, "incrd: ") || strings.Count(out, "\n") != 1 {
		t.Fatalf("incrd %s: want a failure in one line, got success=%t and:\n%s", strings.Join(args, " "), ok, out)
	}
	mentions(t, out, parts...)
	return out
}

// endsRefusing requires a node to end by itself, with a last line that has each of the parts.
func endsRefusing(t *testing.T, node *testcluster.Node, parts ...string) {
	t.Helper()
	code := node.Wait()
	lines := strings.Split(strings.TrimSpace(node.Log.String()), "\n")
	last := lines[len(lines)-1]
	if code != 1 || !strings.HasPrefix(last, "incrd: ") {
		t.Fatalf("%s: want exit code 1 and a reason, got %d and %q", node.Name, code, last)
	}
	mentions(t, last, parts...)
}

func refusesToStart(t *testing.T, node *testcluster.Node, parts ...string) {
	t.Helper()
	node.Launch()
	endsRefusing(t, node, parts...)
}

// awaitVoters waits until incrd status on the first node shows exactly these
// nodes, all up and voting, and every one of them knows that.
func awaitVoters(t *testing.T, nodes ...*testcluster.Node) (status raftnode.Status) {
	t.Helper()
	var want []string
	for _, node := range nodes {
		want = append(want, node.Name)
	}
	slices.Sort(want)
	for _, node := range slices.Backward(nodes) {
		client := node.Client()
		testcluster.Eventually(t, fmt.Sprint(node.Name, " to see the voters ", want), func() error {
			reply := do(t, client, "RAFT.STATUS")
			status = raftnode.Status{}
			err := json.Unmarshal([]byte(reply), &status)
			if err != nil || status.Leader == "" || !slices.EqualFunc(status.Members, want, func(m raftnode.MemberStatus, name string) bool {
				return m.Name == name && m.Voter && m.Role != raftnode.RoleUnreachable
			}) {
				return fmt.Errorf("it says %s", reply)
			}
			return nil
		})
	}
	return status
}

// enlist starts a new node whose --join lists the cluster and itself.
func enlist(t *testing.T, c *testcluster.Cluster, name string) *testcluster.Node {
	t.Helper()
	node := testcluster.NewNode(t, name, c.Nodes[0].Options)
	c.Nodes = append(c.Nodes, node)
	for _, member := range c.Nodes {
		node.Join = append(node.Join, member.PeerAddr)
	}
	return node.Start()
}

// folderDigest describes everything under a folder, the times of changes included. A
// node may be running on it, so a file can be renamed between the listing and the read.
func folderDigest(t *testing.T, dir string) string {
	t.Helper()
	var digest strings.Builder
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		var content []byte
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		if err == nil {
			fmt.Fprintf(&digest, "%s %v %d %x\n", path, info.Mode(), info.ModTime().UnixNano(), sha256.Sum256(content))
		} else if path != dir && errors.Is(err, fs.ErrNotExist) {
			fmt.Fprintf(&digest, "%s has just gone\n", path)
			return nil
		}
		return err
	})
	succeeds(t, err)
	return digest.String()
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	succeeds(t, err)
	return content
}

// fileWith writes a temporary file and returns its path.
func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	succeeds(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
