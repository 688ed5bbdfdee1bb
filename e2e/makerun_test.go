package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestMakeRunFoundsOnlyItsOwnFolder(t *testing.T) {
	t.Parallel()
	clone, node := t.TempDir(), testcluster.NewNode(t, "run", testcluster.Options{})
	succeeds(t, os.WriteFile(filepath.Join(clone, "Makefile"), contentOf(t, "../Makefile"), 0o600))
	succeeds(t, os.Mkdir(filepath.Join(clone, "bin"), 0o700))
	succeeds(t, os.Symlink(testcluster.Incrd(t), filepath.Join(clone, "bin", "incrd")))
	makeRun := func(args string, env ...string) {
		cmd := exec.Command(testcluster.Tool(t, "make"), "--old-file=build", "run", "ARGS=--listen "+node.Addr+" "+args)
		cmd.Dir, cmd.Env = clone, testcluster.Env(append(env, "PATH="+os.Getenv("PATH"))...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		node.Log = new(testcluster.Log)
		process := testcluster.Spawn(t, cmd, node.Log)
		t.Cleanup(func() {
			if process.Running() {
				_ = syscall.Kill(-process.Pid(), syscall.SIGKILL) // the node too
			}
		})
		node.Process = process
	}
	stop := func() {
		node.Signal(syscall.SIGTERM) // make passes it on, and waits
		node.Wait()
	}
	own, elsewhere := filepath.Join(clone, "incrd-data"), filepath.Join(clone, "elsewhere")

	for args, env := range map[string]string{"--data elsewhere": "", "--data=elsewhere": "", "": "INCRD_DATA=elsewhere"} {
		makeRun(args, strings.Fields(env)...)
		node.AwaitLog("incrd init --data " + elsewhere)
		node.Wait()
		isMissing(t, own)
		isMissing(t, elsewhere)
	}
	for args, env := range map[string]string{"--join " + node.PeerAddr: "", "": "INCRD_JOIN=" + node.PeerAddr} {
		makeRun(args+" --peer-listen "+node.PeerAddr, strings.Fields(env)...)
		node.AwaitLog("msg=listening")
		node.AwaitInfo("raft_role", "waiting")
		stop()
		succeeds(t, os.RemoveAll(own))
	}
	for _, want := range []string{"1", "2"} {
		makeRun("")
		node.AwaitInfo("raft_role", "leader")
		expect(t, node.Client(), "INCR userId", want)
		stop()
	}
}
