package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestBadStartsFailInOneLineAndCreateNothing(t *testing.T) {
	t.Parallel()
	running := testcluster.Alone(t, testcluster.Options{})
	node := testcluster.NewNode(t, "second", testcluster.Options{})
	join := "--join=" + node.PeerAddr
	for _, bad := range []struct{ flags, want []string }{
		{[]string{"--listen", running.Addr}, []string{running.Addr + " is already in use", "--listen"}},
		{[]string{"--sentinel", running.Addr}, []string{"already in use", "--sentinel"}},
		{[]string{"--http", running.Addr}, []string{"already in use", "--http"}},
		{[]string{join, "--peer-listen", running.Addr}, []string{"already in use", "--peer-listen"}},
		{[]string{"--listen", "6379"}, []string{`"6379"`, "give --listen a host"}},
		{[]string{"--listen="}, []string{"--listen", "cannot be empty"}},
		{[]string{"--data", running.Dir}, []string{running.Dir + " is locked by another incrd", "--data"}},
		{[]string{join, "--data", filepath.Join(fileWith(t, ""), "data")}, []string{"cannot create the data folder", "--data"}},
		{[]string{"--data", filepath.Join(fileWith(t, ""), "data")}, []string{"cannot open the data folder", "not a directory", "--data"}},
		{[]string{"--data="}, []string{"--data is empty"}},
		{[]string{"--join", "localhost"}, []string{`--join "localhost"`, "a port"}},
		{[]string{join, "--peer-advertise", "0.0.0.0:7379"}, []string{"--peer-advertise", "not 0.0.0.0"}},
		{[]string{"--advertise", "[::]:6379"}, []string{"--advertise", "not 0.0.0.0"}},
		{[]string{"--name", "two\nlines"}, []string{"--name"}},
		{[]string{"--name", strings.Repeat("é", 129)}, []string{"--name", "128"}},
		{[]string{"--election-timeout", "1ms"}, []string{"--election-timeout must be from 20ms"}},
		{[]string{"--election-timeout", "150"}, []string{"--election-timeout", "incrd serve --help"}},
		{[]string{"--max-clients", "0"}, []string{"--max-clients must be 1 or more"}},
		{[]string{"--log-level", "loud"}, []string{"--log-level", "debug"}},
		{[]string{"--port", "1"}, []string{"unknown flag --port", "incrd serve --help"}},
	} {
		failsInOneLine(t, append(node.Args(), bad.flags...), bad.want...)
		if _, err := os.Stat(node.Dir); err == nil {
			t.Fatalf("%v left a data folder behind", bad.flags)
		}
	}
	failsInOneLine(t, []string{"dev", "--port", "60000"}, "--port must be from 1 to 45533")
	failsInOneLine(t, []string{"status", "--addr", node.Addr}, "cannot talk to "+node.Addr, "--addr")
	failsInOneLine(t, []string{"status", "--addr", running.SentinelAddr}, "not an incrd data port", "--listen")
	expect(t, running.Client(), "INCR orders", "1")
}

func TestEnvironmentSetsFlagsAndFlagsWin(t *testing.T) {
	t.Parallel()
	node := testcluster.NewNode(t, "from-the-flag", testcluster.Options{Password: "from the environment"})
	env := []string{
		"INCRD_NAME=from-the-environment", "INCRD_DATA=" + node.Dir, "INCRD_LISTEN=" + node.Addr,
		"INCRD_ADDR=" + node.Addr, "INCRD_PASSWORD=" + node.Password, "INCRD_LOG_FORMAT=json", "INCRD_JOIN=",
		"INCRD_PORT=tcp://incrd:6379", // Kubernetes sets this for a Service named incrd
	}
	incrd := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testcluster.Incrd(t), args...)
		cmd.Env = testcluster.Env(env...)
		return cmd
	}
	testcluster.MustCLI(t, "init", "--data", node.Dir)
	node.Process = testcluster.Spawn(t, incrd("serve", "--name", node.Name), node.Log)
	node.AwaitInfo("raft_leader", "from-the-flag")
	node.AwaitLog(`"msg":"listening"`)
	out, err := incrd("status").CombinedOutput()
	mentions(t, string(out), "as seen by from-the-flag")
	succeeds(t, err)
	contentOf(t, filepath.Join(node.Dir, "counters.db"))

	env = append(env, "INCRD_MAX_CLIENTS=many")
	out, _ = incrd("serve").CombinedOutput()
	mentions(t, string(out), "INCRD_MAX_CLIENTS")
}
