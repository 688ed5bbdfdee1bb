package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// listens waits until a node with a new log has begun to serve or has ended, and reports which.
func listens(t *testing.T, node *testcluster.Node) (listening bool) {
	t.Helper()
	testcluster.Eventually(t, "the node to listen or end", func() error {
		if listening = strings.Contains(node.Log.String(), "msg=listening"); !listening && node.Running() {
			return errors.New("it does neither")
		}
		return nil
	})
	return listening
}

// foundsNothing requires a node without --join to refuse its folder, also when a supervisor tries again.
func foundsNothing(t *testing.T, node *testcluster.Node) {
	t.Helper()
	for range 2 {
		node.Log = new(testcluster.Log)
		if node.Launch(); listens(t, node) {
			t.Fatalf("A NODE WITHOUT DATA SERVES: INCR orders gave %s", do(t, node.Client(), "INCR orders"))
		}
		endsRefusing(t, node, "incrd init --data "+node.Dir, "incrd restore", "--join")
	}
}

func isMissing(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s should not exist: %v", path, err)
	}
}

func TestLoneNodeNeverStartsAgainOnAnEmptyFolder(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "INCR orders", "1")
	node.Stop()
	unmounted := node.Dir + ".unmounted"
	succeeds(t, os.Rename(node.Dir, unmounted))
	foundsNothing(t, node)
	isMissing(t, node.Dir)

	for _, dir := range []string{node.Dir, filepath.Join(node.Dir, "lost+found")} {
		succeeds(t, os.Mkdir(dir, 0o700))
		before := folderDigest(t, node.Dir)
		if foundsNothing(t, node); folderDigest(t, node.Dir) != before {
			t.Fatal("a refused start changed the folder")
		}
	}
	node.Wipe()
	succeeds(t, os.Rename(unmounted, node.Dir))
	expect(t, node.Start().Client(), "INCR orders", "2")
}

func TestNodeThatNeverJoinedStandsAloneOnlyAfterInit(t *testing.T) {
	t.Parallel()
	node := testcluster.New(t, 3, testcluster.Options{}).Nodes[0].Start()
	failsInOneLine(t, []string{"init", "--data", node.Dir}, "locked by another incrd")
	node.Stop()
	node.Join = nil
	before := folderDigest(t, node.Dir)
	if foundsNothing(t, node); folderDigest(t, node.Dir) != before {
		t.Fatal("a refused start changed the folder")
	}
	testcluster.MustCLI(t, "init", "--data", node.Dir)
	expect(t, node.Start().Client(), "INCR orders", "1")
}

func TestInitOfAFolderHarmsNoData(t *testing.T) {
	t.Parallel()
	node := testcluster.NewNode(t, "alone", testcluster.Options{})
	succeeds(t, os.MkdirAll(filepath.Join(node.Dir, "lost+found"), 0o700))
	founded := testcluster.MustCLI(t, "init", "--data", node.Dir)
	refused := func(dir string, parts ...string) {
		t.Helper()
		before := folderDigest(t, dir)
		if out, ok := testcluster.CLI(t, "init", "--data", dir); ok || folderDigest(t, dir) != before {
			t.Fatalf("INIT TOOK A FOLDER THAT IS NOT EMPTY, with success=%t: %s", ok, out)
		}
		failsInOneLine(t, []string{"init", "--data", dir}, parts...)
	}
	refused(node.Dir, "already holds", "incrd serve")
	expect(t, node.Start().Client(), "INCR orders", "1")
	mentions(t, founded, "cluster "+awaitVoters(t, node).Cluster, "incrd serve --data "+node.Dir)
	node.Kill()
	refused(node.Dir, "already holds")
	// The volume is often named in place of the data folder within it.
	refused(filepath.Dir(node.Dir), "is not empty", `"alone"`)

	identity := filepath.Join(node.Dir, "identity")
	whole := contentOf(t, identity)
	succeeds(t, os.Remove(identity))
	refused(node.Dir, identity, "is damaged")
	succeeds(t, os.WriteFile(identity, whole[1:], 0o600))
	refused(node.Dir, identity, "is damaged")
	succeeds(t, os.WriteFile(identity, whole, 0o600))
	if id := number(t, node.Start().Client(), "INCR orders"); id <= 1 {
		t.Fatalf("%d came after 1", id)
	}
}

func TestFoundedFolderGrowsWithoutEverStandingAlone(t *testing.T) {
	t.Parallel()
	c := testcluster.New(t, 2, brisk)
	first := c.Nodes[0]
	testcluster.MustCLI(t, "init", "--data", first.Dir)
	first.Standby = true
	refusesToStart(t, first, "start it without --standby")
	first.Standby = false
	first.Start()
	c.Nodes[1].Start()
	awaitVoters(t, c.Nodes...)
	expect(t, c.Nodes[1].Client(), "INCR orders", "1")
}

func TestOnlyTheDataFlagMakesInitFoundAFolder(t *testing.T) {
	t.Parallel()
	c := testcluster.New(t, 2, brisk)
	addr, dir := c.Nodes[0].Start().Addr, filepath.Join(t.TempDir(), "data")
	c.Nodes[1].Start()
	failsInOneLine(t, []string{"init", "--data", dir, "--addr", addr}, "--data", "--addr")
	failsInOneLine(t, []string{"init", "--password", "secret", "--data", dir}, "--data", "--password")
	failsInOneLine(t, []string{"init", "--data", filepath.Join(fileWith(t, ""), "data")}, "cannot create the data folder", "--data")
	isMissing(t, dir)

	// A node's container has both variables.
	initWith := func(args ...string) string {
		cmd := testcluster.Command(t, append([]string{"init"}, args...)...)
		cmd.Env = append(cmd.Env, "INCRD_DATA="+dir, "INCRD_ADDR="+addr)
		out, _ := cmd.CombinedOutput() // the output says how it ended
		return string(out)
	}
	mentions(t, initWith("--data", ""), "--data is empty")
	c.Nodes[0].AwaitInfo("raft_role", "waiting")
	mentions(t, initWith(), "is ready; voters: 2")
	isMissing(t, dir)
	mentions(t, initWith("--data", dir), "incrd serve --data "+dir)
}
